"""`correlate` and `convolve` against SciPy."""

import pickle
import subprocess

import numpy as np
import pytest
from scipy import ndimage

import voxmill as vm
from support import BORDERS, PIXEL_TYPES, assert_same_bits, everywhere, noise, sampled

SHAPES = [(3, 3, 3), (2, 5, 4), (1, 1, 6), (7, 1, 2), (3, 20, 35)]


@pytest.mark.parametrize(("size", "mode", "dtype"), sampled(SHAPES, BORDERS, PIXEL_TYPES))
@pytest.mark.parametrize("name", ["correlate", "convolve"])
def test_any_kernel_matches_scipy(name, size, mode, dtype):
    array, weights = noise((7, 13, 21), dtype), noise(size, "float64", 1) / 100
    options = {"mode": mode, "cval": 3, "origin": [-(n // 3) for n in size]}
    expected = getattr(ndimage, name)(array.astype(float), weights, **options)
    result = getattr(vm, name)(array, weights, **options)
    assert result.dtype == ("float64" if dtype == "float64" else "float32")
    np.testing.assert_allclose(result, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("size", [(3, 3, 3), (4, 9, 18)])
def test_devices_tiles_and_pickles_give_the_same_bits(size):
    array, weights = noise((9, 70, 75), "uint16"), noise(size, "float32")
    whole = everywhere(vm.convolve, array, weights, mode="reflect")
    lazy = vm.convolve(vm.asimage(array), weights, mode="reflect")
    with vm.use(memory=150_000):
        assert_same_bits(pickle.loads(pickle.dumps(lazy)), whole)


def test_an_outer_product_runs_as_lines_and_whole_numbers_stay_exact():
    array = noise((20, 30), "uint8")
    weights = np.outer([1, 4, 6, 4, 1], [-3, -6, 0, 9])
    result = vm.convolve(vm.asimage(array), weights, mode="constant", cval=5)
    assert "dense" not in result.explain()
    expected = ndimage.convolve(array.astype(float), weights, mode="constant", cval=5)
    np.testing.assert_array_equal(result, expected)

    bell = np.exp(-(np.linspace(-6, 6, 25) ** 2) / 2)
    weights = np.outer(bell, bell).astype("float32")
    assert "dense" not in vm.correlate(vm.asimage(array), weights).explain()
    weights[0, 3] *= 1.001
    assert "dense" in vm.correlate(vm.asimage(array), weights).explain()


@pytest.mark.parametrize(
    "weights", [[[1, 0, 1], [0, 0, 0], [1, 0, 1]], [[0, 1, 0], [1, 0, 1], [0, 1, 1]], [[0, 0, 0]]]
)
def test_zero_weights_spread_no_nan(weights):
    array = np.ones((9, 9), "float32")
    array[4, 4] = np.nan
    expected = ndimage.correlate(array, np.array(weights), mode="nearest")
    np.testing.assert_array_equal(vm.correlate(array, weights), expected)


def test_a_kernel_lies_along_its_own_axes_or_the_last():
    array, weights = noise((4, 5, 6, 7, 2), "float64"), noise((2, 3), "float64")
    image = vm.asimage(array, axes="tzyxc")
    for result, axes in [
        (vm.correlate(image, weights), (2, 3)),
        (vm.correlate(image, weights, axes="ty"), (0, 2)),
        (vm.correlate(image, vm.asimage(weights, axes="tz")), (0, 1)),
    ]:
        expected = ndimage.correlate(array, weights, mode="nearest", axes=axes)
        np.testing.assert_allclose(result, expected, atol=1e-8)


def test_the_command_line_takes_numbers_or_a_file(cli, tmp_path):
    array, weights = noise((9, 11), "uint8"), np.array([[0, 1, 2], [1, -4, 1]], "float32")
    vm.write(array, tmp_path / "in.tif")
    vm.write(weights, tmp_path / "kernel.tif")
    for given in ("0,1,2/1,-4,1", "kernel.tif"):
        words = f"--device cpu read in.tif ! convolve --weights {given} ! write out.tif"
        subprocess.run([cli, *words.split()], cwd=tmp_path, check=True)
        assert_same_bits(vm.read(tmp_path / "out.tif"), vm.convolve(array, weights))


def test_an_empty_image_gives_an_empty_result():
    assert vm.convolve(np.zeros((40, 0, 0)), noise((3, 3, 3), "float32")).shape == (40, 0, 0)


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        (np.ones((2, 2, 2)), {}, "weights is an array of 2x2x2, but must be of rank 2"),
        (np.ones((0, 2)), {}, "weights is an array of 0x2, but must be of 1 to"),
        ([[1, np.nan]], {}, "a weight is nan, but must be finite"),
        (np.ones((3, 3)), {"origin": 2}, "origin is 2 along y"),
        ("1,2/3", {}, 'weights is "1,2/3", but must be an array'),
    ],
)
def test_bad_kernels_are_refused(weights, options, message):
    with pytest.raises(ValueError, match=f"convolve: {message}"):
        vm.convolve(np.ones((5, 5)), weights, **options)
