"""Statistics against exact fractions, histograms against NumPy, and Otsu against scikit-image."""

from fractions import Fraction

import numpy as np
import pytest
from skimage.filters import threshold_otsu

import voxmill as vm
from support import INTEGER_TYPES, PIXEL_TYPES, assert_same_bits, count, everywhere, noise

FLOAT_TYPES = ["float32", "float64"]


def two_classes(shape, dtype, seed=0, spread=20.0):
    rng = np.random.default_rng(seed)
    values = rng.normal(np.where(rng.random(shape) < 0.3, 7, 3), 1) * spread
    if np.dtype(dtype).kind != "u":
        values -= 5 * spread
    return vm.astype(values.ravel(), dtype).reshape(shape)


def assert_statistics(array):
    result = vm.statistics(array)
    values = [Fraction(v) for v in array.ravel().tolist() if v == v]
    total, n = sum(values), len(values)
    size = max(map(abs, values)) or 1
    variance = sum((v - total / n) ** 2 for v in values) / n
    tolerance = 1e-12 if array.dtype == "float32" else 1e-15
    assert (result["min"], result["max"], result["count"]) == (min(values), max(values), n)
    assert abs(Fraction(result["mean"]) - total / n) <= tolerance * size
    assert abs(Fraction(result["std"]) ** 2 - variance) <= 2 * Fraction(tolerance) * variance
    if array.dtype.kind != "f":
        limits = np.iinfo("uint64" if array.dtype.kind == "u" else "int64")
        assert result["sum"] == min(max(total, limits.min), limits.max)
    elif abs(total) < np.finfo("float64").max:
        assert abs(Fraction(result["sum"]) - total) <= Fraction(tolerance) * max(size, abs(total))


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_statistics_of_every_type(dtype):
    assert_statistics(noise((3, 11, 37), dtype))
    assert_statistics(two_classes((3, 11, 37), dtype))
    assert_statistics(noise(1, dtype))
    assert_statistics(np.full((9, 33), noise(1, dtype)[0]))


@pytest.mark.parametrize(
    ("dtype", "offset", "step"),
    [
        ("uint16", 65533, 1),
        ("int16", -32768, 1),
        ("uint32", 2**32 - 3, 1),
        ("int64", -(2**62), 1),
        ("uint64", 2**64 - 3, 1),
        ("float32", 2**23, 1),
        ("float32", 0, 1e-44),
        ("float32", -3e38, 1e38),
        ("float64", 2**52, 1),
        ("float64", 0, 1e-300),
        ("float64", -1.7e308, 8e307),
    ],
)
def test_std_neither_cancels_nor_overflows(dtype, offset, step, rng):
    for steps in (rng.integers(0, 3, 1000), np.arange(1000) == 7):
        assert_statistics(np.array([offset + step * int(k) for k in steps], dtype))


def test_integer_sums_cancel_exactly():
    result = vm.statistics(np.array([2**63 - 1, 2**63 - 1, -(2**63), -(2**63), 7]))
    assert (result["sum"], result["mean"]) == (5, 1)


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_statistics_leave_out_nan_but_not_infinities(dtype):
    def statistics(*values):
        return list(vm.statistics(np.array(values, dtype)).values())

    nan, inf = np.nan, np.inf
    np.testing.assert_equal(statistics(1, nan, -nan, 3), [1, 3, 2, 1, 4, 2])
    np.testing.assert_equal(statistics(nan, nan), [nan, nan, nan, nan, 0, 0])
    np.testing.assert_equal(statistics(1, -inf, nan), [-inf, 1, -inf, nan, -inf, 2])
    np.testing.assert_equal(statistics(inf, -inf), [-inf, inf, nan, nan, nan, 2])


def test_float_sums_do_not_depend_on_order(rng):
    array = (rng.normal(size=50_000) * 10 ** rng.uniform(-8, 8, 50_000)).astype("float32")
    assert vm.statistics(array) == vm.statistics(rng.permutation(array).reshape(20, 50, 50))


@pytest.mark.exhaustive
@pytest.mark.parametrize("dtype", ["uint16", "uint32", "float32"])
def test_more_than_2_to_the_32_voxels(dtype):
    row = np.tile(np.array([65535, 65533], dtype), 2**13)
    image = vm.asimage(np.broadcast_to(row, (17, 2**14, 2**14)), copy=False)
    n = 17 * 2**28
    assert list(vm.statistics(image).values()) == [65533, 65535, 65534, 1, 65534 * n, n]
    assert 65533 <= np.asarray(vm.otsu(image)) < 65534


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32"])
@pytest.mark.parametrize(
    ("axes", "over"), [(None, (1, 2, 3)), ("yx", (2, 3)), ("tz", (0, 1, 2, 3)), ("c", (2, 3, 4))]
)
def test_each_time_point_and_channel_is_reduced_alone(dtype, axes, over):
    array = two_classes((2, 3, 9, 10, 2), dtype, spread=5) + noise((2, 3, 1, 1, 2), "uint8") // 4
    image = vm.asimage(array, axes="tzyxc")
    groups = np.moveaxis(array, over, range(-len(over), 0))
    groups = groups.reshape(*groups.shape[: -len(over)], -1)

    result = vm.statistics(image, axes=axes)
    for name in ("min", "max", "mean", "std", "sum"):
        expected = getattr(groups.astype("float64"), name)(-1)
        np.testing.assert_allclose(result[name], expected, rtol=1e-12, strict=False)
    thresholds = np.apply_along_axis(threshold_otsu, -1, groups)
    np.testing.assert_array_equal(vm.otsu(image, axes=axes), thresholds)
    for k, table in enumerate(vm.histogram(image, bins=7, axes=axes)):
        expected = np.apply_along_axis(lambda group, k=k: np.histogram(group, 7)[k], -1, groups)
        assert_same_bits(table, expected if 4 in over else np.swapaxes(expected, -1, -2))


@pytest.mark.parametrize("dtype", [*INTEGER_TYPES, *FLOAT_TYPES])
@pytest.mark.parametrize("limits", [None, (0, 100), (-0.3, 77.7), (50, 50)])
def test_histogram_equals_numpys(dtype, limits):
    for bins in (1, 10, 256, 1000):
        for array in (noise((31, 67), dtype), two_classes((31, 67), dtype), np.full(5, 3, dtype)):
            if dtype in FLOAT_TYPES:  # Values on the edges and next to them are the hard ones.
                edges = np.histogram_bin_edges(array, bins, limits)[1:-1]
                array = np.concatenate([array.ravel(), edges, np.nextafter(edges, -np.inf)])
            expected = np.histogram(array, bins, limits)
            assert_same_bits(vm.histogram(array, bins=bins, range=limits), expected)


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_histogram_of_awkward_floats(dtype):
    values = noise(100, dtype)
    spoilt = np.concatenate([values, np.array([np.nan, np.inf, -np.inf], dtype)])
    assert_same_bits(vm.histogram(spoilt), np.histogram(values, 256))
    assert_same_bits(vm.histogram(spoilt, range=(0, 1)), np.histogram(values, 256, (0, 1)))
    assert_same_bits(vm.histogram(spoilt[100:]), np.histogram(values[:0], 256, (0, 1)))

    # NumPy refuses these: the width of the range overflows, or is too small for the bins.
    limits = np.finfo(dtype)
    counts, edges = vm.histogram(np.array([limits.min, -1, 1, 1, limits.max], dtype), bins=2)
    assert (counts.tolist(), edges.tolist()) == ([2, 3], [limits.min, 0, limits.max])
    for values in ([1, 1 + limits.eps], [1e30, 1e30], [0, limits.smallest_subnormal]):
        assert vm.histogram(np.array(values, dtype))[0].sum() == 2


@pytest.mark.parametrize("dtype", [*INTEGER_TYPES, *FLOAT_TYPES])
def test_otsu_equals_scikit_images(dtype):
    for seed, spread in enumerate([1, 5, 20, 300, 3000]):
        array = two_classes((9, 40, 50), dtype, seed, spread)
        signed = array.astype("int64") if dtype == "uint64" else array
        assert_same_bits(vm.otsu(array), np.array(threshold_otsu(signed), dtype))
    if dtype in FLOAT_TYPES:
        assert vm.otsu(array, bins=37) == threshold_otsu(array, nbins=37)


@pytest.mark.parametrize("dtype", ["uint32", "int32", "uint64", "int64"])
def test_otsu_over_the_whole_range_of_wide_integers(dtype):
    narrow = two_classes(5000, "uint8")
    factor, lowest = 2 ** (np.iinfo(dtype).bits - 8), np.iinfo(dtype).min
    array = (narrow.astype(object) * factor + lowest + 12345).astype(dtype)
    assert_same_bits(vm.threshold(array, above="otsu"), narrow > threshold_otsu(narrow))


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_otsu_of_one_value_and_of_two(dtype):
    value = noise(1, dtype)[0]
    assert vm.otsu(np.full((4, 5), value)) == value
    mask = noise((4, 5), "bool")
    assert_same_bits(vm.threshold(mask.astype(dtype), above="otsu"), mask)
    assert_same_bits(vm.threshold(mask.astype(dtype), below="otsu"), ~mask)


def test_otsu_of_a_tiny_range():
    array = np.zeros((3, 3), "float32")
    array[1, 1] = 0.003
    assert_same_bits(vm.threshold(array, above="otsu"), array > 0)


def test_otsu_leaves_out_what_is_not_finite():
    values = two_classes(1000, "float32")
    spoilt = np.concatenate([values, np.array([np.nan, np.inf, -np.inf], "float32")])
    assert vm.otsu(spoilt) == threshold_otsu(values)
    assert vm.threshold(spoilt, below="otsu")[-3:].tolist() == [False, False, True]
    assert np.isnan(vm.otsu(spoilt[-3:]))


def test_otsu_of_a_real_scan(data):
    image = vm.read(data / "real" / "mri_t1_head.nii.gz")
    assert np.asarray(vm.otsu(image)) == threshold_otsu(np.asarray(image))


def test_otsu_is_lazy_and_reads_16_bits_once():
    array = two_classes((16, 256, 256), "uint16")
    image = vm.asimage(array)
    assert count(lambda: vm.threshold(image, above="otsu")) == 0
    assert count(lambda: vm.otsu(image).compute()) == 3
    assert count(lambda: vm.otsu(image).compute(), "samples") < 1.5 * array.size


def test_threshold_takes_numbers_and_images():
    array, other = noise((6, 7), "uint8"), noise((6, 7), "float32")
    assert_same_bits(vm.threshold(array, above=99.5), array > 99.5)
    assert_same_bits(vm.threshold(array, below=other), array < other)
    assert_same_bits(vm.threshold(array, above=50, below=200), (array > 50) & (array < 200))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("threshold", {}, "give above, below or both"),
        ("threshold", {"above": "yen"}, 'above is "yen", but must be a number, .* otsu, li'),
        ("threshold", {"above": np.nan}, "above is nan"),
        ("threshold", {"above": 5, "below": 2}, "above is 5, but must be less than below"),
        ("threshold", {"below": np.ones((3, 2))}, "the images must share a grid"),
        ("histogram", {"bins": 0}, "bins is 0, but must be from 1 to"),
        ("histogram", {"range": (2, 1)}, "range is .*, but must be two finite numbers"),
        ("histogram", {"range": (0, np.nan)}, "range is .*, but must be two finite numbers"),
        ("histogram", {"range": 5}, "range is 5, but must be two numbers"),
        ("otsu", {"bins": 1}, "bins is 1"),
        ("statistics", {"axes": "t"}, 'axes is "t", but must be among the image\'s, "yx"'),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises((ValueError, TypeError), match=f"{name}: {message}"):
        getattr(vm, name)(np.ones((2, 3)), **options)


@pytest.mark.parametrize("name", ["statistics", "histogram", "otsu"])
def test_an_empty_image_is_refused(name):
    with pytest.raises(ValueError, match="40x0x0"):
        getattr(vm, name)(np.zeros((40, 0, 0), "uint8"))


QUICK = [("statistics", "float32"), ("histogram", "int8"), ("otsu", "uint16"), ("otsu", "float64")]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        pytest.param(name, dtype, marks=() if (name, dtype) in QUICK else pytest.mark.exhaustive)
        for name in ("statistics", "histogram", "otsu")
        for dtype in PIXEL_TYPES
    ],
)
def test_devices_agree(name, dtype):
    array = noise((2, 5, 33, 47, 3), dtype)
    if dtype in FLOAT_TYPES:
        array[0, 1, 2] = np.nan
    everywhere(getattr(vm, name), vm.asimage(array, axes="tzyxc"))
