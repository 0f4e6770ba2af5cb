"""project, bin and pad, against NumPy."""

import pickle
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk

import voxmill as vm
from support import BORDERS, PIXEL_TYPES, assert_same_bits, everywhere, noise, sampled

METHODS = ["max", "min", "mean", "sum", "argmax"]
NUMPY_MODES = dict(zip(BORDERS, ["edge", "symmetric", "reflect", "wrap", "constant"], strict=True))


def assert_reduces(result, array, method, axis):
    if method in ("max", "min"):
        assert_same_bits(result, getattr(array, method)(axis))
    elif method == "argmax":
        assert_same_bits(result, array.argmax(axis).astype("int32"))
    elif method == "sum" and array.dtype.kind != "f":
        limits = np.iinfo(array.sum().dtype)
        exact = np.clip(array.astype(object).sum(axis), limits.min, limits.max)
        assert_same_bits(result, np.array(exact, limits.dtype))
    else:
        result = np.asarray(result)
        assert result.dtype == ("float64" if array.dtype == "float64" else "float32")
        expected = getattr(array, method)(axis, np.longdouble)
        np.testing.assert_allclose(result, expected, rtol=1e-9 if result.itemsize == 8 else 1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_projects_every_type_along_every_axis(method, dtype):
    array = noise((3, 4, 5, 70, 2), dtype)
    for axis, letter in enumerate("tzyxc"):
        result = vm.project(vm.asimage(array, axes="tzyxc"), method, letter)
        assert result.axes == "tzyxc".replace(letter, "")
        assert_reduces(result, array, method, axis)


@pytest.mark.parametrize(
    ("method", "shape", "axis"),
    [
        ("sum", (9000, 3), "y"),
        ("argmax", (2, 20000), "x"),
        ("mean", (70000,), "x"),
        ("min", (1, 5), "y"),
    ],
)
def test_projects_long_and_short_axes(method, shape, axis):
    array = noise(shape, "float32")
    assert_reduces(everywhere(vm.project, array, method, axis), array, method, -"_xy".index(axis))


@pytest.mark.parametrize("method", METHODS)
def test_nan_ties_and_zeros_project_as_in_numpy(method):
    array = np.float32(
        [[1, np.nan, -0.0, np.inf, 2], [3, 5, 0.0, 1, np.nan], [3, np.nan, -1, 2, 0]]
    )
    np.testing.assert_allclose(vm.project(array, method, "y"), getattr(array, method)(0), rtol=1e-6)


@pytest.mark.parametrize(("method", "dtype"), sampled(METHODS, ["float32", "float64", "int16"]))
def test_a_file_is_projected_a_slab_at_a_time(tmp_path, method, dtype):
    array = noise((48, 180, 190), dtype)
    vm.write(array, tmp_path / "stack.nii.gz")

    def work():
        return vm.project(vm.read(tmp_path / "stack.nii.gz") + 0, method) + 0

    expected = np.asarray(work())
    assert_reduces(vm.project(array, method), array, method, 0)
    with vm.use(memory="2500kB"):
        assert "sweep 2 of" in work().explain()
        assert_same_bits(everywhere(work) if method == "sum" else work(), expected)
        assert_same_bits(work()[5:50, 7:], expected[5:50, 7:])
    assert_same_bits(pickle.loads(pickle.dumps(work())), expected)


def test_an_axis_longer_than_the_budget_is_projected():
    array = noise((30000, 4, 8), "float32")
    image = vm.asimage(array)
    expected = np.asarray(vm.project(vm.gaussian(image, 1), "sum"))
    with vm.use(memory="400kB"):
        assert_same_bits(vm.project(vm.gaussian(image, 1), "sum"), expected)


def test_projections_keep_the_geometry_and_what_labels_mean():
    image = vm.asimage(noise((4, 5, 6), "uint8"), spacing=(3, 2, 1), labels=True)
    assert (vm.project(image).spacing, vm.project(image).labels) == ((2, 1), True)
    assert (vm.project(image, "sum", "y").spacing, vm.project(image, "sum").labels) == (
        (3, 1),
        False,
    )


def test_empty_axes():
    empty = np.zeros((4, 0, 3), "uint8")
    assert vm.project(empty).shape == (0, 3)
    assert_same_bits(vm.project(empty, "sum", "y"), np.zeros((4, 3), "uint64"))
    assert vm.bin(empty).shape == vm.bin(empty, method="max").shape == (2, 0, 1)
    assert_same_bits(vm.pad(empty, 1, cval=3), np.full((6, 2, 5), 3, "uint8"))


@pytest.mark.parametrize(
    ("method", "dtype", "factor"),
    sampled(
        METHODS[:4], ["uint8", "int16", "float32", "float64"], [(2, 2, 2), (1, 3, 4), (10, 2, 35)]
    ),
)
def test_bins_blocks(method, dtype, factor):
    array = noise((21, 13, 75), dtype)
    if dtype == "float32":
        array = abs(array)
    counts = np.array(array.shape) // factor
    blocks = array[tuple(map(slice, counts * factor))].reshape(np.ravel([counts, factor], "F"))
    result = everywhere(vm.bin, array, factor, method=method)
    assert_reduces(result, blocks, method, (1, 3, 5))
    with vm.use(memory="60kB"):
        assert_same_bits(
            vm.bin(vm.asimage(array, copy=False) + 0, factor, method=method, dtype=result.dtype),
            result,
        )


def test_bins_lie_where_simpleitk_puts_them():
    image = sitk.GetImageFromArray(noise((9, 10, 11), "float32"))
    image.SetSpacing((0.5, 1, 2))
    expected = sitk.BinShrink(image, (3, 2, 4))
    result = vm.bin(vm.asimage(image), (4, 2, 3))
    np.testing.assert_allclose(result, sitk.GetArrayFromImage(expected), atol=1e-4)
    np.testing.assert_allclose(result.affine, vm.asimage(expected).affine)


def test_bins_of_labels_take_the_most_common():
    labels = np.uint8([[5, 5, 0, 9], [5, 0, 9, 9]])
    assert_same_bits(vm.bin(vm.asimage(labels, labels=True)), np.uint8([[5, 9]]))
    assert_same_bits(vm.bin(labels == 5), np.array([[True, False]]))
    assert_same_bits(vm.bin(labels == 5, method="mean"), np.float32([[0.75, 0]]))


def test_bins_and_pads_time():
    array = noise((6, 4, 5), "float32")
    image = vm.asimage(array, axes="tyx")
    assert_same_bits(vm.bin(image, 3, axes="t"), vm.bin(array, (3, 1, 1)))
    assert_same_bits(
        vm.pad(image, 2, "wrap", axes="tx"), np.pad(array, [(2, 2), (0, 0), (2, 2)], "wrap")
    )


@pytest.mark.parametrize("mode", BORDERS)
def test_pads_every_type_further_than_the_image_is_long(mode):
    width = ((2, 3), (11, 0), (1, 25))
    for dtype in PIXEL_TYPES:
        array = noise((1, 4, 7), dtype)
        assert_same_bits(vm.pad(array, width, mode), np.pad(array, width, NUMPY_MODES[mode]))


@pytest.mark.parametrize("mode", BORDERS)
def test_pads_in_tiles(mode):
    array = noise((40, 50, 60), "int16")
    expected = np.pad(array // 2, (5, 17), NUMPY_MODES[mode])

    def work():
        return vm.pad(vm.asimage(array, copy=False) // 2, [(5, 17)], mode)

    assert_same_bits(everywhere(work), expected)
    with vm.use(memory="100kB"):
        assert_same_bits(work(), expected)
    assert_same_bits(work()[:4, 52:, 70:], expected[:4, 52:, 70:])


def test_padding_moves_the_origin_and_not_the_voxels():
    image = vm.asimage(noise((3, 4, 5), "uint8"), spacing=(2, 0.7, 0.7), labels=True)
    padded = vm.pad(image, "2.1mm", cval=9)
    assert (padded.shape, padded.labels, np.asarray(padded)[0, 0, 0]) == ((7, 10, 11), True, 9)
    assert np.all(padded[2:-2, 3:-3, 3:-3] == image)
    assert np.all(vm.pad(image, shape=(2, 7, 7))[:, 1:-2, 1:-1] == image)


def test_the_command_line(cli, tmp_path):
    array = noise((4, 6, 8), "uint8")
    vm.write(array, tmp_path / "in.nii")
    steps = (
        "read in.nii ! pad --width 0,1:3,2 ! bin ! resample --shape 2,10,12 ! project --method min"
    )
    subprocess.run(
        [cli, "--device", "cpu", *steps.split(), "!", "write", "out.nii"], cwd=tmp_path, check=True
    )
    binned = vm.bin(np.pad(array, [(0, 0), (1, 3), (2, 2)]))
    assert_same_bits(vm.read(tmp_path / "out.nii"), vm.resample(binned, shape=(2, 10, 12)).min(0))


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        (vm.project, {}, 'axis is "z", but must be one of the image\'s, "yx"'),
        (vm.project, {"axis": "yx"}, 'axis is "yx"'),
        (vm.bin, {"factor": 0}, "factor is 0"),
        (vm.bin, {"method": "argmax"}, "method is argmax"),
        (vm.pad, {}, "none of width and shape"),
        (vm.pad, {"width": -1}, "width is -1"),
        (vm.pad, {"width": 1.5}, "width is 1.5"),
        (vm.pad, {"width": 1, "cval": -1}, "cval is -1, but must be a value that uint8 holds"),
    ],
)
def test_refuses(step, options, message):
    with pytest.raises(ValueError, match=message):
        step(np.zeros((4, 5), "uint8"), **options)


@pytest.mark.parametrize("method", METHODS)
def test_no_time_points_and_one_slice(method):
    empty = vm.asimage(np.zeros((0, 1, 3, 3), "uint8"), axes="tzyx")
    assert np.asarray(vm.project(empty, method)).shape == (0, 3, 3)


def test_the_mean_of_a_long_block_does_not_drift():
    line = np.full(40_000, 1000.1, "float32")
    assert_same_bits(vm.bin(line, 20_000), line[:2])


def test_labels_held_as_floats_stay_labels():
    labels = vm.asimage(np.ones((2, 2, 2), "float32"), labels=True)
    assert vm.project(labels).labels
    assert vm.bin(labels, method="max").labels
