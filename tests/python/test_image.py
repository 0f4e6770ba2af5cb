"""The class `Image`: description, slicing, operators and conversions."""

import copy
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as strategies

import voxmill as vm
from support import assert_same_bits, everywhere, noise

ARRAY = noise((4, 5, 6), "int16")
# Rotated, flipped and sheared.
AFFINE = np.array([[0, -2, 0.1, 10], [0.5, 0, 0, -20], [0, 0.2, -3, 30], [0, 0, 0, 1]])


def test_a_bare_array_is_spatial_and_uncalibrated():
    image = vm.asimage(ARRAY)
    assert (image.shape, image.ndim, image.size, len(image)) == ((4, 5, 6), 3, 120, 4)
    assert (image.dtype, image.axes, image.labels) == (np.dtype("int16"), "zyx", False)
    assert (image.spacing, image.unit, image.time_step) == ((1, 1, 1), None, None)
    np.testing.assert_array_equal(image.affine, np.eye(4))
    assert [vm.asimage(np.zeros(shape)).axes for shape in [(), (3,), (8, 3)]] == ["", "x", "yx"]
    assert repr(image) == str(image) == "<voxmill.Image int16 4x5x6 zyx>"
    assert copy.deepcopy(image) is image


def test_axes_are_given_in_the_order_of_the_data():
    image = vm.asimage(ARRAY, axes="cxy")
    assert (image.axes, image.shape) == ("yxc", (6, 5, 4))
    assert_same_bits(image, ARRAY.T)
    assert_same_bits(image.to_numpy(axes="cxy"), ARRAY)
    assert_same_bits(image.to_numpy("tcxzy"), ARRAY[None, :, :, None])
    with pytest.raises(ValueError, match="must have c"):
        image.to_numpy("yx")


@pytest.mark.parametrize("axes", ["tyx", "xyz", "yxz", "cyx", "zxc", "ctz"])
def test_an_image_can_have_its_axes_renamed(axes):
    renamed = vm.asimage(vm.asimage(ARRAY), axes=axes)
    assert_same_bits(renamed, vm.asimage(ARRAY, axes=axes))
    assert_same_bits(renamed.to_numpy(axes), ARRAY)


def test_renamed_voxels_keep_their_place():
    renamed = vm.asimage(vm.asimage(ARRAY, affine=AFFINE), axes="xzy")
    np.testing.assert_array_equal(renamed.affine, AFFINE[:, [2, 0, 1, 3]])


def test_spacing_and_unit():
    image = vm.asimage(ARRAY, spacing=(3, 2, 1))
    assert (image.spacing, image.unit) == ((3, 2, 1), "mm")
    assert repr(image) == "<voxmill.Image int16 4x5x6 zyx, spacing 3x2x1 mm>"
    np.testing.assert_array_equal(image.affine, np.diag([1, 2, 3, 1]))
    mixed = vm.asimage(ARRAY, spacing=["2um", "500nm", 0.25])
    assert (mixed.spacing, mixed.unit) == (pytest.approx((2, 0.5, 0.25)), "um")
    assert vm.asimage(mixed, spacing=4).unit == "um"
    assert vm.asimage(ARRAY, spacing="1mm", unit="µm").spacing == (1000,) * 3


def test_a_new_spacing_keeps_directions_and_origin():
    affine = vm.asimage(ARRAY, affine=AFFINE, spacing=1).affine
    np.testing.assert_allclose(
        affine[:3, :3], AFFINE[:3, :3] / np.linalg.norm(AFFINE[:3, :3], axis=0)
    )
    np.testing.assert_array_equal(affine[:, 3], AFFINE[:, 3])


def test_like_gives_the_geometry():
    model = vm.asimage(ARRAY, affine=AFFINE, unit="um")
    image = vm.asimage(np.zeros((2, 4, 5, 6), "uint8"), axes="tzyx", like=model, labels=True)
    np.testing.assert_array_equal(image.affine, AFFINE)
    assert (image.unit, image.labels) == ("um", True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": "yx"}, 'axes is "yx", but must be 3 different letters'),
        ({"axes": "zyy"}, 'axes is "zyy"'),
        ({"spacing": (1, 2)}, 'one for each of "zyx"'),
        ({"spacing": 0}, "spacing is 0.*positive"),
        ({"spacing": (1, np.nan, 1)}, "positive and finite"),
        ({"spacing": "wide"}, "spacing is.*wide"),
        ({"unit": "inch"}, "unit is.*inch.*mm"),
        ({"affine": np.eye(3)}, "4x4"),
        ({"affine": np.diag([1, 0, 1, 1])}, "invertible"),
        ({"affine": np.diag([1, 1, 1, 2])}, "last row"),
        ({"affine": np.diag([1, np.inf, 1, 1])}, "finite"),
        ({"like": vm.asimage(ARRAY[1:])}, "like is an image of 3x5x6, but must be one of 4x5x6"),
    ],
)
def test_a_bad_description_is_refused(options, message):
    with pytest.raises(ValueError, match=f"^asimage: .*{message}"):
        vm.asimage(ARRAY, **options)


def test_asimage_takes_a_snapshot_unless_it_may_borrow(tmp_path):
    array = np.zeros(5)
    mapped = np.memmap(tmp_path / "mapped", float, "w+", shape=5)
    snapshot, borrowed, of_map = (
        vm.asimage(array),
        vm.asimage(array, copy=False),
        vm.asimage(mapped),
    )
    beside = snapshot + array
    array += 1
    assert not np.any([snapshot.to_numpy(), beside.to_numpy()])
    assert np.shares_memory(borrowed.__array__(copy=False), array)
    mapped += 1
    assert of_map.to_numpy().all()
    in_memory = mapped.copy()
    assert not np.shares_memory(vm.asimage(in_memory).__array__(copy=False), in_memory)


def test_an_image_cannot_be_changed_through_its_pixels():
    image = vm.asimage(ARRAY).compute()
    for pixels in (np.asarray(image), image.to_numpy(), np.from_dlpack(image)):
        assert not np.shares_memory(pixels, image.__array__(copy=False))
    assert not image.__array__(copy=False).flags.writeable
    with pytest.raises(TypeError, match="immutable"):
        np.add(ARRAY, 1, out=image)
    assert_same_bits(np.from_dlpack(image[::-1]), ARRAY[::-1])
    assert_same_bits(np.asarray(image, "float32"), ARRAY.astype("float32"))


@settings(deadline=None, derandomize=True, max_examples=300)
@given(strategies.basic_indices(ARRAY.shape))
def test_slicing_is_numpys_and_voxels_keep_their_place(key):
    part = vm.asimage(ARRAY, affine=AFFINE)[key]
    assert_same_bits(part, ARRAY[key])
    for corner in (0, -1) if part.size else ():
        before = [np.ravel(index[key])[corner] for index in np.indices(ARRAY.shape)]
        lengths = dict(zip(part.axes, part.shape, strict=True))
        after = [corner % lengths.get(axis, 1) for axis in "xyz"]
        np.testing.assert_allclose(part.affine @ [*after, 1], AFFINE @ [*before[::-1], 1])


def test_slices_past_the_ends_are_clipped():
    image = vm.asimage(ARRAY)
    for key in np.s_[-99:99, 99:, 99:-99:-1, 2:2, :: 10**30, :: -(10**30), np.int8(1) :]:
        assert_same_bits(everywhere(operator.getitem, image, key), ARRAY[key])


def test_select_and_integers_drop_axes():
    image = vm.asimage(ARRAY, axes="tyc")
    assert (image[1].axes, image[..., 0].axes, image[0, 0, 0].axes) == ("yc", "ty", "")
    assert_same_bits(image.select(c=2, t=-1), ARRAY[-1, :, 2])
    assert_same_bits(vm.select(ARRAY, z=1), ARRAY[1])
    assert [row.shape for row in image] == [(5, 6)] * 4
    with pytest.raises(ValueError, match=r'select: z is 0, but .* "tyc"'):
        image.select(z=0)
    with pytest.raises(ValueError, match="select: c is 6, but must be from -6 to 5"):
        image.select(c=6)


@pytest.mark.parametrize(
    ("key", "error"),
    [
        (4, IndexError),
        ((0, -6), IndexError),
        ((0, 0, 0, 0), IndexError),
        ((..., 0, 0, 0, 0), IndexError),
        ((..., ...), IndexError),
        (slice(None, None, 0), ValueError),
        *((key, TypeError) for key in (None, 1.0, True, [0, 1], ARRAY > 0, vm.asimage(ARRAY))),
    ],
)
def test_bad_subscripts_are_refused(key, error):
    with pytest.raises(error):
        vm.asimage(ARRAY)[key]


@pytest.mark.parametrize(
    "name", "add sub mul truediv floordiv mod pow and_ or_ xor lt le gt ge eq ne".split()
)
def test_operators_take_anything_on_either_side(name, rng):
    apply = getattr(operator, name)
    a, b = rng.integers(1, 6, (2, 3, 4), dtype="int32")
    for other in (vm.asimage(b), b, b.tolist(), 3, np.int32(3), np.array(3, "int32")):
        for order in (1, -1):
            result = apply(*(vm.asimage(a), other)[::order])
            assert isinstance(result, vm.Image)
            np.testing.assert_allclose(result, apply(*(a, np.asarray(other))[::order]), 1e-6)


def test_unary_operators_and_astype():
    image = vm.asimage(ARRAY)
    np.testing.assert_array_equal(-image, -ARRAY.astype(int))
    np.testing.assert_array_equal(abs(+image), abs(ARRAY.astype(int)))
    assert_same_bits(~(image > 0), ARRAY <= 0)
    for dtype in ("float64", "f8", float, np.float64, np.dtype("float64")):
        assert_same_bits(image.astype(dtype), ARRAY.astype(float))


def test_other_objects_are_left_to_python():
    image = vm.asimage(ARRAY)
    assert (image == None) is False  # noqa: E711
    with pytest.raises(TypeError, match="unsupported operand"):
        image + "1"


def test_numpys_functions_take_images():
    image = vm.asimage(ARRAY)
    assert isinstance(np.abs(image), vm.Image)
    assert np.max(image) == ARRAY.max()
    total = np.zeros(ARRAY.shape)
    total += image
    assert_same_bits(total, ARRAY.astype(float))


def test_a_bare_array_takes_the_axes_of_an_image_of_its_shape():
    array = noise((2, 3, 4, 3), "uint8")
    colour = vm.asimage(array[0], axes="yxc", spacing=2)
    assert ((colour + array[1]).axes, (colour + array[1]).spacing) == ("yxc", (2, 2))
    assert (vm.asimage(array, axes="tyxc") == array).to_numpy().all()
    np.testing.assert_array_equal(colour * np.ones((3, 4)), array[0])


def test_one_sample_acts_as_a_number():
    tenth = vm.asimage(np.full((2, 2), 0.1, "float32"))[0, 0]
    assert (str(tenth), f"{tenth}", f"{tenth:.3f}") == ("0.1", "0.1", "0.100")
    assert (float(tenth), int(tenth), bool(tenth)) == (float(np.float32(0.1)), 0, True)
    assert int(vm.asimage(np.array([2**63 + 1], "uint64"))) == 2**63 + 1
    assert not tenth > 1
    assert_same_bits(vm.gaussian(ARRAY, tenth * 10), vm.gaussian(ARRAY, 1))
    with pytest.raises(ValueError, match="4x5x6, but must have one sample"):
        bool(vm.asimage(ARRAY) > 0)
    with pytest.raises(TypeError, match="one sample"):
        float(vm.asimage(ARRAY))


def test_compute_and_explain():
    image = vm.asimage(ARRAY, spacing=2)
    smooth, grown = vm.gaussian(image, 1), vm.dilate(image)
    assert "cpu" in smooth.explain()
    smooth, grown = vm.compute(smooth, grown)
    vm.synchronize()
    assert smooth.spacing == (2, 2, 2)
    assert_same_bits((smooth, grown), (vm.gaussian(ARRAY, 1), vm.dilate(ARRAY)))


@pytest.mark.parametrize("axes", ["yx", "yxc", "zyx", "zyxc", "tzyx"])
def test_simpleitk_images_go_in_and_out_with_their_geometry(axes):
    sitk = pytest.importorskip("SimpleITK")
    array = noise((2, 3, 4, 5)[: len(axes)], "int64")
    theirs = sitk.GetImageFromArray(array, isVector="c" in axes)
    rank = theirs.GetDimension()
    direction = np.eye(rank)
    direction[:2, :2] = [[0.6, -0.8], [0.8, 0.6]]
    theirs.SetDirection(direction.ravel().tolist())
    theirs.SetSpacing((0.5, 2, 3, 1)[:rank])
    theirs.SetOrigin((7, -8, 9, 0)[:rank])

    image = vm.asimage(theirs)
    assert (image.axes, image.unit) == (axes, "mm")
    assert_same_bits(image, array)
    point = theirs.TransformIndexToPhysicalPoint((1, 1, 1, 0)[:rank])[:3]
    np.testing.assert_allclose((image.affine @ np.ones(4))[: len(point)], point)

    back = image.to_sitk()
    assert_same_bits(sitk.GetArrayFromImage(back), array)
    for getter in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection"):
        np.testing.assert_allclose(getattr(back, getter)(), getattr(theirs, getter)())


def test_to_sitk_gives_millimetres_and_keeps_a_leaning_slice_in_place():
    pytest.importorskip("SimpleITK")
    assert (vm.asimage(ARRAY, spacing="500um") > 0).to_sitk().GetSpacing() == (0.5,) * 3
    leaning = vm.asimage(ARRAY, affine=AFFINE)[2].to_sitk()
    point = leaning.TransformIndexToPhysicalPoint((3, 4, 0))
    np.testing.assert_allclose(point, (AFFINE @ [3, 4, 2, 1])[:3])
