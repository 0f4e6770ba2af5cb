"""`distance`, `expand_labels` and `ndimage.distance_transform_edt`."""

import pickle
import re
import subprocess

import numpy as np
import pytest
from scipy import ndimage as scipy_ndimage
from scipy.spatial.distance import cdist

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, count, everywhere, noise, sampled
from voxmill.ndimage import distance_transform_edt

edt = scipy_ndimage.distance_transform_edt
IRREGULAR = (2.5, 0.68359375, 0.7123)


def holed(shape, share, seed=0):
    mask = np.random.default_rng(seed).random(shape) >= share
    mask.flat[mask.size // 3] = False
    return mask


def cells(shape, dtype="int32", side=5, names=4):
    """Blocks of a few labels, which touch."""
    values = np.concatenate([np.zeros(1, dtype), noise(names, dtype)])
    coarse = np.random.default_rng(1).choice(values, [n // side + 1 for n in shape])
    return coarse[np.ix_(*(np.arange(n) // side for n in shape))]


def seeds(shape, dtype="int32", share=0.01):
    return np.where(holed(shape, share), np.zeros((), dtype), noise(shape, dtype))


def to_other_values(labels, spacing=None):
    return sum(edt(labels == value, spacing) for value in np.unique(labels))


def expanded(labels, distance, spacing=1):
    """By brute force."""
    sites = np.argwhere(labels)
    voxels = np.argwhere(np.ones_like(labels))
    squares = cdist(voxels, sites, "sqeuclidean", w=np.ones(labels.ndim) * np.square(spacing))
    nearest = labels[tuple(sites[squares.argmin(1)].T)]
    nearest[squares.min(1) > distance**2] = 0
    return nearest.reshape(labels.shape)


@pytest.mark.parametrize("share", [0.5, 0.02, 0.0002])
@pytest.mark.parametrize("shape", [(3000,), (150, 131), (70, 45, 53), (1, 90, 1), (90, 1, 2)])
def test_distances_are_scipys(shape, share):
    mask = holed(shape, share)
    assert_same_bits(vm.distance(mask), edt(mask).astype("float32"))
    assert_same_bits(vm.distance(mask, dtype="float64"), edt(mask))


def test_long_axes_are_exact():
    mask = holed((1200, 1200), 0.0002)
    assert_same_bits(vm.distance(mask, dtype="float64"), edt(mask))
    for shape in [(70_000, 2), (2, 70_000)]:
        mask = np.ones(shape, bool)
        mask[0, 0] = False
        assert_same_bits(
            vm.distance(mask, dtype="float64"), np.sqrt((np.indices(shape) ** 2).sum(0))
        )


@pytest.mark.parametrize("spacing", [(3, 2, 2), (2.5, 0.7, 0.7), (0.1, 1, 30), IRREGULAR])
@pytest.mark.parametrize("share", [0.1, 0.0002])
def test_distances_are_in_the_images_unit(spacing, share):
    mask = holed((40, 75, 60), share)
    image = vm.asimage(mask, spacing=spacing, unit="mm")
    result = vm.distance(image)
    assert (result.spacing, result.unit) == (image.spacing, "mm")
    np.testing.assert_allclose(result, edt(mask, spacing), rtol=3e-7)
    np.testing.assert_allclose(vm.distance(image, dtype="float64"), edt(mask, spacing), rtol=1e-11)
    assert_same_bits(vm.distance(mask, spacing=spacing), result)
    assert_same_bits(vm.distance(image, units="voxels"), vm.distance(mask))


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_any_value_but_zero_is_foreground(dtype):
    array = cells((9, 20, 33), dtype)
    if array.dtype.kind == "f":
        array[array > 0] = np.nan
        array[:4][array[:4] == 0] = -0.0
    inside, outside = edt(array != 0), edt(array == 0)
    assert_same_bits(vm.distance(array), inside.astype("float32"))
    assert_same_bits(vm.distance(array, signed=True), (inside - outside).astype("float32"))


@pytest.mark.parametrize(
    ("dtype", "spacing", "side"),
    sampled(["uint8", "int32", "uint64", "float32"], [(1, 1, 1), IRREGULAR], [3, 80]),
)
def test_labels_that_touch_stay_apart(dtype, spacing, side):
    labels = cells((6, 170, 90), dtype, side)
    labels[3, 5, 7] = 0
    image = vm.asimage(labels, labels=True, spacing=spacing, unit="um")
    lengths = to_other_values(labels, spacing)
    assert not vm.distance(image).labels
    np.testing.assert_allclose(vm.distance(image), np.where(labels, lengths, 0), rtol=3e-7)
    signed = vm.distance(image, signed=True)
    np.testing.assert_allclose(signed, np.where(labels, lengths, -lengths), rtol=3e-7)


@pytest.mark.parametrize("shape", [(1,), (5,), (1, 1), (7, 1), (3, 80, 9), (40, 0, 0), (0, 3)])
def test_without_background_the_distance_is_infinite(shape):
    ones, infinite = np.ones(shape, "uint8"), np.full(shape, np.inf, "float32")
    assert_same_bits(vm.distance(ones), infinite)
    assert_same_bits(vm.distance(vm.asimage(ones, labels=True)), infinite)
    assert_same_bits(vm.distance(ones, signed=True), infinite)
    assert_same_bits(vm.distance(0 * ones, signed=True), -infinite)
    assert_same_bits(vm.distance(0 * ones), np.zeros(shape, "float32"))
    assert_same_bits(vm.expand_labels(0 * ones, np.inf), 0 * ones)
    assert_same_bits(vm.expand_labels(ones, 3), ones)


@pytest.mark.parametrize("axes", [None, "yx", "zy", "z", "x", "t", "tzyx"])
def test_frames_are_taken_on_their_own(axes):
    labels = cells((3, 6, 40, 9, 2), side=2, names=2)
    image = vm.asimage(labels, axes="tzyxc", labels=True)
    # A step across frames is farther than any within one.
    spacing = [1 if letter in (axes or "zyx") else 1000 for letter in "tzyxc"]

    def within_frames(lengths):
        return np.where(lengths < 1000, lengths, np.inf).astype("float32")

    assert_same_bits(vm.distance(image != 0, axes=axes), within_frames(edt(labels, spacing)))
    lengths = within_frames(to_other_values(labels, spacing))
    assert_same_bits(vm.distance(image, axes=axes), np.where(labels, lengths, 0))
    sparse = seeds(labels.shape, share=0.05)
    grown = vm.expand_labels(vm.asimage(sparse, axes="tzyxc"), 3, axes=axes)
    assert_same_bits(grown, expanded(sparse, 3, np.array(spacing)))


@pytest.mark.parametrize(("dtype", "distance"), sampled(PIXEL_TYPES, [0, 1, 2.5, 5, 40, np.inf]))
def test_labels_expand_to_the_first_of_the_nearest(dtype, distance):
    labels = seeds((5, 90, 31), dtype, 0.002)
    assert_same_bits(vm.expand_labels(labels, distance), expanded(labels, distance))


def test_labels_expand_by_physical_lengths_and_ellipsoids():
    labels = seeds((12, 50, 45), share=0.002)
    image = vm.asimage(labels, spacing=np.float32([2.1, 0.7, 0.7]), unit="um")
    grown = vm.expand_labels(image, "4200nm")
    assert grown.labels
    assert_same_bits(grown, expanded(labels, 6, np.array([3, 1, 1])))
    assert_same_bits(vm.expand_labels(image, 4), expanded(labels, 4))
    assert_same_bits(vm.expand_labels(labels, (3, 5, 7)), expanded(labels, 105, [35, 21, 15]))
    assert_same_bits(vm.expand_labels(labels, (0, 4, 4)), vm.expand_labels(labels, 4, axes="yx"))
    assert_same_bits(
        vm.expand_labels(labels, 9, spacing=IRREGULAR), expanded(labels, 9, np.array(IRREGULAR))
    )


def test_labels_expand_as_in_scikit_image():
    segmentation = pytest.importorskip("skimage.segmentation")
    labels = np.zeros((40, 50), "uint16")
    labels[10, 10], labels[15, 20], labels[30:33, 40] = 7, 2, 5
    for options in [{}, {"distance": 9}, {"distance": 12, "spacing": (1.3, 0.9)}]:
        assert_same_bits(
            vm.expand_labels(labels, **options), segmentation.expand_labels(labels, **options)
        )


@pytest.mark.parametrize("mode", ["wrap", "constant", "reflect"])
def test_a_ball_dilates_labels_from_past_the_edges(mode):
    labels = seeds((30, 41), share=0.01)
    options = {"constant_values": 7} if mode == "constant" else {}
    padded = np.pad(labels, 6, {"reflect": "symmetric"}.get(mode, mode), **options)
    result = vm.dilate(vm.asimage(labels, labels=True), 6, footprint="ball", mode=mode, cval=7)
    assert_same_bits(result, expanded(padded, 6)[6:-6, 6:-6])


STEPS = {
    "mask": lambda x: vm.distance(x == 0),
    "spaced": lambda x: vm.distance(x == 0, spacing=IRREGULAR[-x.ndim :], dtype="float64"),
    "signed": lambda x: vm.distance(x, signed=True),
    "near": lambda x: vm.expand_labels(x, 4),
    "far": lambda x: vm.expand_labels(x, np.inf),
}


@pytest.mark.parametrize(
    "name",
    ["mask", *(pytest.param(name, marks=pytest.mark.exhaustive) for name in list(STEPS)[1:])],
)
def test_all_devices_give_the_same_bits(name):
    image = vm.asimage(seeds((20, 150, 100), share=0.0001), labels=True)
    assert everywhere(STEPS[name], image).any()


@pytest.mark.parametrize("name", STEPS)
def test_tiles_and_pickles_give_the_same_bits(name):
    image = vm.asimage(seeds((40, 150, 200), "uint16", 0.0001), labels=True)
    whole = np.asarray(STEPS[name](image))
    tiled = np.empty_like(whole)
    with vm.use(memory="2MB"):
        assert count(lambda: vm.write(STEPS[name](image), tiled)) > 6
    assert_same_bits(tiled, whole)
    assert_same_bits(pickle.loads(pickle.dumps(STEPS[name](image))), whole)
    assert_same_bits(STEPS[name](image)[3:9, 70:, 5:190:2], whole[3:9, 70:, 5:190:2])


def test_a_large_volume_is_done_in_slices_and_then_in_whole_rows():
    image = vm.asimage(np.broadcast_to(True, (600, 1000, 900)), copy=False)
    with vm.use(memory="200MB"):
        tiles = re.findall(r"tiles: \d+ of (\d+)x(\d+)x(\d+)", vm.distance(image).explain())
    (_, *slices), (depth, _, width) = tiles
    assert (slices, depth, width) == (["1000", "900"], "600", "900")


@pytest.mark.parametrize("name", ["mask", "far"])
def test_dask_gives_the_same_bits(name):
    pytest.importorskip("dask.array")
    image = STEPS[name](vm.asimage(seeds((20, 60, 70), share=0.0005)))
    assert_same_bits(image.to_dask((8, 25, 32)).compute(scheduler="threads"), image)


@pytest.mark.exhaustive
def test_an_object_in_the_last_slices_of_more_than_2_to_the_32_voxels():
    array = np.zeros((1030, 2048, 2048), "uint8")
    array[-14:, -19:, -19:] = 200
    corner = (slice(-32, None),) * 3
    image = vm.asimage(array, copy=False)
    for step in (vm.distance, lambda x: vm.expand_labels(x, np.inf)):
        assert_same_bits(step(image)[corner], step(array[corner]))


def test_each_axis_is_one_pass():
    image = vm.asimage(noise((9, 20, 31), "float32"))
    assert count(lambda: (vm.distance(image > -90) > 2).to_numpy()) == 3


def test_a_sheared_grid_has_distances_only_in_voxels():
    mask = holed((6, 7, 8), 0.1)
    affine = np.eye(4)
    affine[1, 2] = 0.5
    image = vm.asimage(mask, affine=affine, unit="mm")
    for step in (vm.distance, lambda x: vm.expand_labels(x, "2mm")):
        with pytest.raises(ValueError, match=r"angle between z and y is 63\.435 degrees, but must"):
            step(image)
    assert_same_bits(vm.distance(image, units="voxels"), vm.distance(mask))
    assert_same_bits(vm.distance(image, axes="yx"), vm.distance(mask, axes="yx"))
    affine[1, 2] = 0.0005  # As from positions that a scanner has rounded.
    rounded = vm.distance(vm.asimage(mask, affine=affine, unit="mm"))
    np.testing.assert_allclose(rounded, vm.distance(mask), rtol=1e-6)
    affine[:3, :3] = [[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 2]]
    turned = vm.distance(vm.asimage(mask, affine=affine, unit="mm"))
    assert_same_bits(turned, vm.distance(mask, spacing=(2, 1, 1)))


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        ("distance", {"dtype": "uint8"}, "dtype is uint8, but must be float32 or float64"),
        ("distance", {"spacing": (1, 0)}, "spacing is 0, but must be finite and above 0"),
        ("distance", {"spacing": (1, 2, 3)}, "spacing has 3 values"),
        ("distance", {"spacing": 1, "units": "voxels"}, "give spacing or units, not both"),
        ("distance", {"spacing": (1e-9, 1e9)}, "the image's diagonal is .* but must be at most"),
        ("distance", {"axes": "tyx"}, 'axes is "tyx", but must be time or space alone'),
        ("expand_labels", {"distance": -1}, "distance is -1, but must be at least 0"),
        ("expand_labels", {"distance": np.nan}, "distance is nan, but must be"),
        ("expand_labels", {"distance": "1mm", "spacing": 2}, "distance is 1mm, but must be a bare"),
    ],
)
def test_wrong_arguments_are_refused(step, options, message):
    image = vm.asimage(np.ones((2, 4, 5), "uint8"), axes="tyx", spacing=(1, 1), unit="mm")
    with pytest.raises(ValueError, match=f"{step}: {message}"):
        getattr(vm, step)(image, **options)


def test_the_command_line_has_both_steps(cli, tmp_path):
    labels = seeds((20, 30), "uint8", 0.02)
    vm.write(labels, tmp_path / "in.tif")
    words = "read in.tif ! expand_labels --distance 3 ! distance --signed ! write out.tif"
    subprocess.run([cli, "--device", "cpu", *words.split()], cwd=tmp_path, check=True)
    expected = vm.distance(vm.expand_labels(vm.asimage(labels), 3), signed=True)
    assert_same_bits(vm.read(tmp_path / "out.tif"), expected)


@pytest.mark.parametrize("shape", [(256,), (16, 16), (9, 10, 11), (3, 4, 5, 6)])
@pytest.mark.parametrize("is_sampled", [False, True])
def test_the_twin_of_scipy_gives_distances_and_indices(shape, is_sampled):
    mask = holed(shape, 0.03)
    sampling = np.array((1.9, *IRREGULAR)[-len(shape) :] if is_sampled else [1] * len(shape))
    lengths, indices = distance_transform_edt(mask, sampling, return_indices=True)
    np.testing.assert_allclose(lengths, edt(mask, sampling), rtol=1e-12)
    assert (lengths.dtype, indices.dtype) == ("float64", "int32")
    assert not mask[tuple(indices)].any()
    offsets = np.moveaxis(indices - np.indices(shape), 0, -1) * sampling
    np.testing.assert_allclose(np.linalg.norm(offsets, axis=-1), lengths, rtol=1e-12)
    given = {"distances": np.empty_like(lengths), "indices": np.empty_like(indices)}
    assert distance_transform_edt(mask, sampling, return_indices=True, **given) is None
    assert_same_bits(given, {"distances": lengths, "indices": indices})


def test_the_twin_of_scipy_invents_no_background():
    lengths, indices = distance_transform_edt(np.ones((2, 3)), return_indices=True)
    assert np.isinf(lengths).all()
    assert (indices == -1).all()
    assert distance_transform_edt(np.ones((0, 3)), None, False, True).shape == (2, 0, 3)
