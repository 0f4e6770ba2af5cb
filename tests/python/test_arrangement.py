"""flip, reorient, crop, crop_to_mask and stack."""

import itertools
import pickle

import nibabel
import numpy as np
import pytest

import voxmill as vm
from support import assert_same_bits, count, everywhere, noise, sampled

OBLIQUE = np.array([[0.1, -0.2, 2.4, 5], [0.7, 0.05, 0.3, -8], [0.1, -0.8, -0.4, 30], [0, 0, 0, 1]])
LPS_TO_RAS = np.diag([-1, -1, 1, 1])


def scan(shape=(4, 5, 6), dtype="int16", **more):
    return vm.asimage(noise(shape, dtype), affine=OBLIQUE, unit="mm", **more)


def test_flip_reverses_the_axes_and_moves_no_voxel():
    image = scan((2, 4, 5, 6, 3), axes="tzyxc", labels=True)
    flipped = vm.flip(image, "txc")
    assert_same_bits(everywhere(vm.flip, image, "txc"), np.flip(image, (0, 3, 4)))
    np.testing.assert_allclose(flipped.affine @ [5, 1, 2, 1], OBLIQUE @ [0, 1, 2, 1])
    assert flipped.labels
    with pytest.raises(ValueError, match='flip: axes is "z", but must be among'):
        vm.flip(np.ones((3, 3)), "z")


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "int64"])
def test_flip_reverses_long_rows(dtype):
    array = noise((3, 2500), dtype)
    assert_same_bits(vm.flip(array, "x"), array[:, ::-1])


def test_reorient_agrees_with_nibabel():
    image = scan()
    theirs = nibabel.Nifti1Image(image.to_numpy().T, LPS_TO_RAS @ OBLIQUE)
    for pairs in itertools.permutations(["LR", "PA", "IS"]):
        for letters in itertools.product(*pairs):
            turn = nibabel.orientations.ornt_transform(
                nibabel.io_orientation(theirs.affine), nibabel.orientations.axcodes2ornt(letters)
            )
            expected = theirs.as_reoriented(turn)
            result = vm.reorient(image, "".join(letters))
            assert_same_bits(result, np.asarray(expected.dataobj).T)
            np.testing.assert_allclose(LPS_TO_RAS @ result.affine, expected.affine, atol=1e-12)
    everywhere(vm.reorient, image)


def test_reorient_takes_pictures():
    picture = vm.asimage(noise((5, 6), "uint8"), spacing=(2, 3))
    turned = vm.reorient(picture, "al")
    assert_same_bits(turned, np.asarray(picture)[::-1].T)
    assert (turned.axes, turned.spacing) == ("yx", (3, 2))
    assert vm.reorient(picture, "RAS").shape == (5, 6)
    assert vm.reorient(picture, "SLP").shape == (5, 6, 1)
    with pytest.raises(ValueError, match="within the picture's plane"):
        vm.reorient(picture, "LS")


@pytest.mark.parametrize("to", ["", "RA", "RAR", "RAX", "RASI", "RAÉ"])
def test_reorient_refuses_other_letters(to):
    with pytest.raises(ValueError, match="one each of L or R"):
        vm.reorient(scan(), to)


def test_reorient_refuses_an_image_that_faces_nowhere():
    with pytest.raises(ValueError, match="no calibration"):
        vm.reorient(np.ones((2, 3, 4)))


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_swapped_axes_are_copied_in_squares(dtype):
    array = noise((70, 3, 131), dtype)
    image = vm.asimage(array, spacing=1, unit="mm")
    for to, expected in [("IPR", array.T[::-1, :, ::-1]), ("SLP", array.transpose(1, 2, 0))]:
        assert_same_bits(
            everywhere(lambda to=to: vm.reorient(image, to) / 2), vm.divide(expected, 2)
        )


@pytest.mark.parametrize(
    ("options", "part"),
    [
        ({"start": 1, "stop": -1}, np.s_[1:-1, 1:-1, 1:-1]),
        ({"start": (0, 2, 3), "shape": 2}, np.s_[:2, 2:4, 3:5]),
        ({"stop": 4, "shape": 3, "axes": "yx"}, np.s_[:, 1:4, 1:4]),
        ({"shape": 2}, np.s_[1:3, 1:3, 2:4]),
        ({"start": "2mm", "shape": "0.4cm"}, np.s_[1:3, 2:6, 4:12]),
    ],
)
def test_crop_is_slicing(options, part):
    shape = (4, 6, 12) if options.get("start") == "2mm" else (4, 5, 6)
    image = vm.asimage(noise(shape, "int16"), spacing=(2, 1, 0.5), unit="mm")
    result = vm.crop(image, **options)
    assert_same_bits(result, np.asarray(image)[part])
    np.testing.assert_array_equal(result.affine, image[part].affine)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": 5}, "along z the box runs from -1 to 4, but must .* lie within 0 to 4"),
        ({"start": 2, "stop": 2}, "must hold a voxel"),
        ({"start": 1.5}, "start is 1.5, but must be a whole number"),
        ({"start": float("nan")}, "start is nan"),
        ({"start": 0, "stop": 1, "shape": 1}, "at most two"),
    ],
)
def test_crop_refuses_a_box_that_is_not_there(options, message):
    with pytest.raises(ValueError, match=message):
        vm.crop(scan(), **options)


def test_crop_to_mask_holds_every_time_point_and_channel():
    mask = np.zeros((2, 9, 10, 11, 2), "float32")
    mask[0, 2, 7, 3, 1], mask[1, 5, 4, 9, 0] = -0.25, np.nan
    image = vm.asimage(noise((9, 10, 11), "uint8"), spacing=(2, 1, 1), unit="mm")
    mask = vm.asimage(mask, axes="tzyxc")
    assert_same_bits(everywhere(vm.crop_to_mask, image, mask), image[2:6, 4:8, 3:10])
    wider = vm.crop_to_mask(image, mask, margin="3mm")
    assert_same_bits(wider, image[0:8, 1:10, 0:11])
    np.testing.assert_array_equal(wider.affine, image[0:8, 1:10].affine)


def test_crop_to_mask_of_the_image_itself():
    picture = np.pad(np.eye(3, dtype="uint8"), ((2, 900), (1200, 1)))
    with vm.use(memory="1MB"):
        assert_same_bits(vm.crop_to_mask(picture), np.eye(3, dtype="uint8"))
    assert vm.crop_to_mask(np.array([0, 2, 0, 1, 0])).tolist() == [2, 0, 1]
    with pytest.raises(ValueError, match="the mask is empty"):
        vm.crop_to_mask(np.zeros((3, 4)))
    with pytest.raises(ValueError, match="must share a grid"):
        vm.crop_to_mask(picture, np.ones((3, 3)))


@pytest.mark.parametrize(
    ("axis", "dtype"), sampled(list("tzyxc"), ["bool", "uint8", "int16", "float32", "float64"])
)
def test_stack_is_concatenation_along_an_axis_that_is_there(axis, dtype):
    place = "tzyxc".index(axis)
    shapes = [[n if k == place else [2, 3, 5, 70, 2][k] for k in range(5)] for n in (3, 1, 0, 4)]
    arrays = [noise(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    images = [vm.asimage(array, axes="tzyxc") for array in arrays]
    expected = np.concatenate(arrays, place)
    assert_same_bits(everywhere(vm.stack, images, axis), expected)
    part = (slice(None),) * place + (slice(3, 6),)
    assert_same_bits(everywhere(lambda: vm.stack(images, axis)[part]), expected[part])


@pytest.mark.parametrize("number", [1, 3, 5, 11])
def test_stack_makes_a_new_axis(number):
    arrays = [noise((4, 70), "uint8", seed) for seed in range(number)]
    assert_same_bits(everywhere(vm.stack, arrays), np.stack(arrays))
    assert_same_bits(everywhere(vm.stack, arrays, "c"), np.stack(arrays, -1))
    volumes = [vm.asimage(array[None]) for array in arrays]
    assert vm.stack(volumes).axes == "tzyx"
    for axis in "tc":
        assert_same_bits(
            pickle.loads(pickle.dumps(vm.stack(volumes, axis))), vm.stack(volumes, axis)
        )


def test_stack_widens_and_broadcasts():
    colour = vm.asimage(noise((2, 4, 5, 3), "uint8"), axes="tyxc")
    grey = noise((4, 5), "int8")
    expected = np.concatenate([colour, np.broadcast_to(grey[..., None], (2, 4, 5, 1))], -1)
    assert_same_bits(everywhere(vm.stack, [colour, grey], "c"), expected)


def test_stacked_channels_fuse_with_the_maps_before_them():
    image = vm.asimage(noise((4, 5, 6), "float32"))
    both = vm.stack([image + 1, image * 2], "c")
    assert count(both.to_numpy) == 1
    assert_same_bits(everywhere(both.select, c=1), np.asarray(image) * 2)


def test_stack_computes_only_the_parts_that_are_wanted():
    image = vm.asimage(noise((40, 50), "float32"))
    slices = vm.stack([vm.gaussian(image, sigma) for sigma in range(1, 9)])
    with vm.use(device="cpu"):
        assert count(slices[2].to_numpy, "samples") <= 3 * 40 * 50


def test_stack_streams(tmp_path):
    arrays = [noise((300, 400), "float32", seed) for seed in range(40)]
    with vm.use(memory="6MB"):
        smooth = vm.gaussian(vm.stack([vm.asimage(array) for array in arrays]), 1)
        assert "tiles: 1\n" not in smooth.explain()
        assert_same_bits(everywhere(smooth.to_numpy), vm.gaussian(np.stack(arrays), 1))


def test_stacked_slices_find_their_places():
    image = scan((7, 5, 6))
    again = vm.stack([image[z] for z in (6, 4, 2)])
    np.testing.assert_allclose(again.affine, image[6::-2].affine)
    np.testing.assert_allclose(vm.stack([image[:3], image[3:]], "z").affine, OBLIQUE)
    np.testing.assert_allclose(vm.stack([image[0], image[0]]).affine, OBLIQUE)
    with pytest.raises(ValueError, match="picture 2 does not lie one even step on"):
        vm.stack([image[z] for z in (0, 1, 3)])
    with pytest.raises(ValueError, match="must share a grid"):
        vm.stack([image[:3], image[3::2]], "z")


def test_stack_on_the_command_line(cli, spawn):
    arrays = [noise((4, 5), "uint8", seed) for seed in range(3)]
    for name, array in zip("abc", arrays, strict=True):
        vm.write(vm.asimage(array), f"{name}.tif")
    for start in ("read a.tif ! stack", "stack a.tif"):
        assert spawn([cli, *f"{start} b.tif c.tif --axis c ! write all.tif".split()]).wait() == 0
        assert_same_bits(vm.read("all.tif"), np.stack(arrays, -1))


def test_stack_refuses_what_does_not_fit():
    with pytest.raises(ValueError, match="must share a grid"):
        vm.stack([np.ones((3, 4)), np.ones((3, 5))])
    with pytest.raises(ValueError, match="images is empty"):
        vm.stack([])
    with pytest.raises(TypeError, match="must be a list of images"):
        vm.stack(np.ones((3, 4)))
    with pytest.raises(TypeError, match="must be a list of images"):
        vm.stack([np.ones((3, 4)), None])
    with pytest.raises(ValueError, match='axis is "yx"'):
        vm.stack([np.ones((3, 4))], "yx")


@pytest.mark.parametrize("axis", "yx")
def test_slices_across_the_planes_find_their_places(axis):
    volume = vm.asimage(noise((4, 6, 6), "uint8"), spacing=(2.5, 0.7, 0.9), unit="mm")
    expected = volume[:, ::-2] if axis == "y" else volume[:, :, ::-2]
    result = vm.stack([volume.select(**{axis: k}) for k in (5, 3, 1)], axis)
    assert_same_bits(result, expected)
    np.testing.assert_allclose(result.affine, expected.affine)
