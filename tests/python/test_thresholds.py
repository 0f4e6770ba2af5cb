"""Li's, the triangle, multi-Otsu and Sauvola's thresholds, against peers and plain sums."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from skimage import filters

import voxmill as vm
from support import BORDERS, PIXEL_TYPES, assert_same_bits, noise

NUMBERS = PIXEL_TYPES[1:]
NUMPY_MODES = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect"}


def mixture(dtype, seed=0, shape=(6, 30, 40)):
    """Three overlapping classes, the darkest the commonest, within 0 to 120 or that less 60."""
    rng = np.random.default_rng(seed)
    values = rng.normal(rng.choice([20, 55, 95], shape, p=[0.7, 0.2, 0.1]), 6).clip(0, 120)
    values -= 60 * (np.dtype(dtype).kind != "u")
    return values.astype(dtype)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_li_is_where_scikit_images_iteration_ends(dtype):
    for seed, sign in itertools.product(range(3), (1, -1)):
        array = mixture(dtype, seed)
        array = array if sign > 0 else array.max() - array
        expected = filters.threshold_li(array, tolerance=1e-5)
        assert vm.li(array) == pytest.approx(expected, abs=5e-3 if "float" in dtype else 1e-4)


def test_li_of_a_wide_range():
    for array in (
        mixture("int64") * 10**15,
        mixture("float64") * 1e306,
        mixture("float32") * 1e-30,
    ):
        scale = float(array.max())
        expected = filters.threshold_li(array / scale, tolerance=1e-7)
        assert vm.li(array) / scale == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_triangle_equals_scikit_images(dtype):
    for seed in range(3):
        array = mixture(dtype, seed)
        for each in (array, array.max() - array):
            assert vm.triangle(each) == pytest.approx(filters.threshold_triangle(each), rel=1e-6)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_multi_otsu_equals_scikit_images(dtype):
    array = mixture(dtype)
    result = vm.multi_otsu(array)
    assert result.dtype == dtype
    np.testing.assert_allclose(result, filters.threshold_multiotsu(array), rtol=1e-6)
    assert vm.multi_otsu(array, 2) == [vm.otsu(array)]


@pytest.mark.parametrize("classes", [3, 4, 5])
def test_multi_otsu_has_the_least_variance_of_all_splits(classes):
    rng = np.random.default_rng(classes)
    values = np.sort(rng.choice(65536, 14, replace=False)).astype("uint16")
    array = np.repeat(values, rng.integers(1, 50, 14))

    def variance(cuts):
        labels = np.digitize(array, cuts, right=True)
        return sum(array[labels == k].var() * np.sum(labels == k) for k in range(classes))

    best = min(itertools.combinations(values[:-1], classes - 1), key=variance)
    assert tuple(vm.multi_otsu(array, classes)) == best


def test_a_hot_pixel_costs_multi_otsu_no_resolution():
    array = np.repeat(np.array([100, 110, 120, 65535], "uint16"), [500, 500, 500, 1])
    assert vm.multi_otsu(array, 4).tolist() == [100, 110, 120]


@pytest.mark.parametrize("name", ["li", "triangle", "multi_otsu"])
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float32"])
def test_thresholds_of_one_value_and_of_two(name, dtype):
    assert np.all(getattr(vm, name)(np.ones((3, 3), dtype)) == 1)
    mask = np.arange(12) % 4 > 0
    assert_same_bits(vm.threshold(mask.astype(dtype), above=name), mask)
    assert_same_bits(vm.threshold(mask.astype(dtype), below=name), ~mask)


@pytest.mark.parametrize("name", ["li", "triangle", "multi_otsu"])
def test_thresholds_are_for_each_group_and_leave_out_what_is_not_finite(name):
    step = getattr(vm, name)
    array = mixture("float32", shape=(2, 3, 20, 21, 2))
    array[0, 0, 0, :3, 0] = np.nan, np.inf, -np.inf
    result = np.asarray(step(vm.asimage(array, axes="tzyxc"), axes="yx"))
    for t, z, c in np.ndindex(2, 3, 2):
        group = array[t, z, ..., c]
        assert_same_bits(result[t, z, ..., c], step(group[np.isfinite(group)]))
    assert np.isnan(step(np.full(5, np.nan))).all()


def test_threshold_takes_the_names():
    array = mixture("uint8")
    for name in ("li", "triangle", "sauvola"):
        assert_same_bits(vm.threshold(array, above=name), array > getattr(vm, name)(array))
        assert_same_bits(vm.threshold(array, below=name), array <= getattr(vm, name)(array))
    classes = np.digitize(array, vm.multi_otsu(array), right=True)
    for k, sides in enumerate([["below"], ["above", "below"], ["above"]]):
        assert_same_bits(vm.threshold(array, **dict.fromkeys(sides, "multi_otsu")), classes == k)


@pytest.mark.parametrize("shape", [(40, 50), (9, 20, 21)])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "float32", "float64"])
def test_sauvola_equals_scikit_images(shape, dtype):
    array = mixture("uint8", shape=shape).astype(dtype)
    expected = filters.threshold_sauvola(array.astype(float), 15, k=0.3, r=100)
    np.testing.assert_allclose(vm.sauvola(array, k=0.3, r=100, mode="mirror"), expected, rtol=1e-6)


@pytest.mark.parametrize("mode", BORDERS)
@pytest.mark.parametrize(
    ("dtype", "level"),
    [("uint8", 250), ("uint16", 65000), ("float32", 1e7), ("int32", 2e9), ("float64", 1e12)],
)
def test_sauvolas_deviation_does_not_cancel_in_bright_windows(dtype, level, mode):
    ripple = (noise((5, 12, 30), "uint8") // 128).astype(float)
    ripple[:, :, :10] = 0
    ripple[:, :, 25:] -= level
    array = (level + ripple).astype(dtype)
    padded = np.pad(ripple, [(1, 1), (2, 2), (3, 3)], NUMPY_MODES.get(mode, mode))
    windows = sliding_window_view(padded, (3, 5, 7))
    mean, deviation = level + windows.mean((3, 4, 5)), windows.std((3, 4, 5))
    result = vm.sauvola(array, (1, 2, 3), k=0.5, r=1, mode=mode, cval=level)
    np.testing.assert_allclose(result, mean * (0.5 + 0.5 * deviation), rtol=2e-4)


def test_sauvola_of_single_voxels_has_no_deviation():
    array = mixture("float64")
    assert_same_bits(vm.sauvola(array, 0, k=0.5), array / 2)


def test_sauvolas_default_r_is_half_the_range_and_its_radius_may_be_physical():
    array = mixture("float32")
    expected = vm.sauvola(array, (1, 4, 4), r=(float(array.max()) - float(array.min())) / 2)
    image = vm.asimage(array, spacing=(2, 0.5, 0.5), unit="mm")
    np.testing.assert_allclose(vm.sauvola(image, "2mm"), expected, rtol=1e-6)
    assert_same_bits(vm.sauvola(np.full((1, 3), 10.0), k=0.5), np.full((1, 3), 5.0))
    assert vm.sauvola(np.zeros((4, 0), "uint8")).shape == (4, 0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_spoils_only_the_windows_that_hold_it(dtype):
    array = mixture(dtype, shape=(21, 21))
    array[10, 10] = np.nan
    spoilt = np.isnan(vm.sauvola(array, 2))
    assert spoilt.sum() == spoilt[8:13, 8:13].sum() == 25


def test_thresholds_of_a_real_image(data):
    nuclei = np.asarray(vm.read(data / "real/nuclei_2d_16bit.tif"))
    assert vm.triangle(nuclei) == filters.threshold_triangle(nuclei)
    assert vm.li(nuclei) == pytest.approx(filters.threshold_li(nuclei, tolerance=1e-4), rel=1e-5)
