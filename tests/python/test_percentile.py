"""Percentiles against NumPy, and the steps that scale by measurements or by a window."""

import numpy as np
import pytest
import SimpleITK as sitk

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, count, noise

Q = [0, 0.1, 25, 50, 50, 99.8, 100]


def tame(shape, dtype):
    """Values whose differences NumPy can take."""
    array = noise(shape, dtype)
    return array // 2 if array.dtype.kind == "i" else array


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
@pytest.mark.parametrize("size", [1, 2, 1000, 70001])
def test_percentiles_equal_numpys(dtype, size):
    array = tame(size, dtype)
    numbers = array.astype("uint8") if dtype == "bool" else array
    for q in (33.3, 50, 100, [7.5], [99, 1], Q, np.linspace(0, 100, 101)[::-1].tolist()):
        assert_same_bits(vm.percentile(array, q), np.percentile(numbers, q), f"q={q}")


@pytest.mark.parametrize("dtype", ["int32", "uint64", "float32", "float64"])
def test_percentiles_of_values_that_differ_in_their_last_digits(dtype):
    array = (2.0**22 + noise(5000, "uint8") // 3).astype(dtype)
    for q in (Q[:3], Q, np.linspace(49, 51, 300)):
        assert_same_bits(vm.percentile(array, q), np.percentile(array, q))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "int64"])
def test_percentiles_of_each_time_point_and_channel_under_a_mask(dtype):
    array, mask = tame((2, 3, 9, 11, 3), dtype), noise((3, 9, 11), "uint8") // 100
    image = vm.asimage(array, axes="tzyxc")
    result = vm.percentile(image, Q, mask=vm.asimage(mask))
    assert result.axes == "txc"
    expected = np.percentile(array[:, mask != 0], Q, axis=1).transpose(1, 0, 2)
    assert_same_bits(result, expected)
    slices = vm.percentile(image, [10], axes="yxc")
    assert_same_bits(np.asarray(slices)[..., 0], np.percentile(array, [10], axis=(2, 3, 4))[0])


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_few_percentiles_of_a_large_image_take_two_trips(dtype):
    array = tame(2**22, dtype)
    if dtype == "float32":
        array[::7] = np.nan
    assert_same_bits(vm.percentile(array, [1, 99.8]), np.nanpercentile(array, [1, 99.8]))
    assert count(lambda: vm.percentile(array, 50), "samples") < 2.5 * array.size


def test_percentiles_leave_out_nan_and_keep_infinities():
    array = noise(999, "float32")
    array[::3] = np.nan
    assert_same_bits(vm.percentile(array, Q), np.nanpercentile(array, Q))
    assert np.isnan(vm.percentile(np.full(4, np.nan), 50))
    assert np.isnan(vm.percentile(np.ones(4, "uint8"), 50, mask=np.zeros(4)))
    ends = np.array([-np.inf, 1, 2, np.inf, np.inf])
    assert vm.percentile(ends, [0, 10, 25, 50, 60, 90]).tolist() == [
        *(-np.inf, -np.inf, 1, 2, np.inf, np.inf)
    ]


def test_a_percentile_between_distant_values_does_not_overflow():
    assert vm.percentile(np.array([-100, 100], "int8"), 25) == -50
    assert vm.percentile(np.array([-1.5e308, 1.5e308]), 50) == 0


@pytest.mark.parametrize(("dtype", "trips"), [("uint16", 1), ("float32", 3)])
def test_percentiles_are_lazy_and_share_their_trips(dtype, trips):
    image = vm.asimage(noise((2000, 1000), dtype))
    assert count(lambda: vm.percentile(image, Q)) == 0
    samples = count(lambda: np.asarray(vm.percentile(image, Q)), "samples")
    assert trips <= samples / 2e6 < trips + 0.5


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_z_scores(dtype):
    array, mask = noise((3, 140, 9), dtype), noise((3, 140, 9), "bool", 1)
    exact = array.astype(np.longdouble)
    for given, part in ((None, exact), (mask, exact[mask])):
        result = vm.normalize(array, mask=given)
        assert result.dtype == ("float64" if dtype == "float64" else "float32")
        np.testing.assert_allclose(result, (exact - part.mean()) / part.std(), atol=1e-6)


@pytest.mark.parametrize("shape", [(1000,), (300, 400)])
@pytest.mark.parametrize("odd", [1e7, 0, -3e37, np.nan])
@pytest.mark.parametrize("scale", [1, 1e-30])
def test_z_scores_of_a_bright_image_keep_their_digits(shape, odd, scale):
    array = 1e7 + noise(shape, "uint8") // 64
    array.flat[5] = odd
    array = (array * scale).astype("float32")
    exact = array.astype(float)
    expected = (exact - np.nanmean(exact)) / np.nanstd(exact)
    np.testing.assert_allclose(vm.normalize(array), expected, atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("rows", [2, 200])
def test_z_scores_of_flat_empty_and_infinite_channels(rows):
    array = np.full((rows, 5, 4), 0.1, "float32")
    array[..., 1], array[0, 0, 2], array[:, 0, 3] = np.nan, np.inf, np.nan
    result = np.asarray(vm.normalize(vm.asimage(array, axes="yxc")))
    np.testing.assert_array_equal(result[1, 1], [0, np.nan, np.nan, 0])


def test_normalize_by_percentiles_for_each_channel():
    array = noise((20, 30, 3), "uint16") // np.array([1, 10, 100], "uint16")
    low, high = np.percentile(array, [1, 99.8], axis=(0, 1))
    image, expected = vm.asimage(array, axes="yxc"), (array - low) / (high - low)
    np.testing.assert_allclose(vm.normalize(image, (1, 99.8)), expected, atol=1e-6)
    clipped = vm.normalize(image, (1, 99.8), clip=True)
    np.testing.assert_allclose(clipped, expected.clip(0, 1), atol=1e-6)
    ends = np.asarray(vm.normalize(image, (0, 100)))
    assert (ends.min(), ends.max()) == (0, 1)


@pytest.mark.parametrize("percentiles", [None, (1, 99)])
def test_normalize_without_spread_gives_zeros_and_keeps_nan(percentiles):
    array = np.array([0.1, 0.1, np.nan], "float32")
    np.testing.assert_array_equal(vm.normalize(array, percentiles), [0, 0, np.nan])


def test_window_equals_simpleitks():
    ct = noise((4, 20, 30), "int16") // 32
    floats = sitk.GetImageFromArray(ct.astype("float32"))
    expected = sitk.GetArrayFromImage(sitk.IntensityWindowing(floats, -160, 240, 0, 1))
    result = vm.window(ct, level=40, width=400)
    np.testing.assert_allclose(result, expected, atol=1e-6)
    assert_same_bits(vm.window(ct, low=-160, high=240), result)
    for dtype in ("uint8", "int16", "uint32"):
        exact = ((ct + 160.0) / 400).clip(0, 1) * np.iinfo(dtype).max
        assert np.abs(vm.window(ct, level=40, width=400, dtype=dtype) - exact).max() <= 0.51


def test_window_of_odd_values():
    odd = np.array([-np.inf, np.nan, np.inf, 1], "float32")
    np.testing.assert_array_equal(vm.window(odd, low=0, high=4), [0, np.nan, 1, 0.25])
    np.testing.assert_array_equal(vm.window(odd, level=0, width=1e300), [0, np.nan, 1, 0.5])
    assert vm.window(np.array([2**40 + 1]), low=2**40, high=2**40 + 4) == 0.25
    assert vm.window(np.zeros((4, 0)), low=0, high=1).shape == (4, 0)
