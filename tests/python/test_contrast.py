"""CLAHE against OpenCV, scikit-image and plain loops; histogram matching against its peers."""

import itertools

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from skimage import exposure

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, noise


def clouds(shape, seed=0):
    """From 0 to 1, smooth under some noise."""
    rng = np.random.default_rng(seed)
    values = ndimage.gaussian_filter(rng.normal(size=shape), 4)
    values += rng.normal(0, values.std() / 4, shape)
    return (values - values.min()) / np.ptp(values)


def clahe_by_loops(array, tiles, clip_limit, bins):
    low, high = float(np.nanmin(array)), float(np.nanmax(array))
    scaled = (array.astype(float) - low) * (bins * (1 + 2.0**-22) / (high - low))
    bin_of = np.nan_to_num(scaled).astype(int).clip(0, bins - 1)
    places = [
        (i + 0.5) * n / s
        for i, n, s in zip(np.indices(array.shape), tiles, array.shape, strict=True)
    ]
    result = np.where(np.isnan(scaled), np.nan, 0)
    for tile in itertools.product(*map(range, tiles)):
        inside, weight = ~np.isnan(scaled), 1.0
        for place, k, n in zip(places, tile, tiles, strict=True):
            inside = inside & (place.astype(int) == k)
            weight = weight * (1 - np.abs((place - 0.5).clip(0, n - 1) - k)).clip(0)
        counts = np.bincount(bin_of[inside], minlength=bins)
        kept = counts.clip(0, max(int((clip_limit or 1) * counts.sum()), 1))
        result += weight * (np.cumsum(kept + (counts - kept).mean()) / counts.sum())[bin_of]
    return result


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
@pytest.mark.parametrize(
    ("shape", "size", "tiles", "clip_limit", "bins"),
    [
        ((50, 67), None, (8, 8), 0.05, 256),
        ((11, 20, 33), (4, 100, 8), (3, 1, 4), 0.02, 64),
        ((1, 30, 7), 5, (1, 6, 1), 0, 5000),
    ],
)
def test_clahe_equals_plain_loops(dtype, shape, size, tiles, clip_limit, bins):
    array = (clouds(shape) * 120).round() - (0 if dtype[0] == "u" else 60)
    array = array > 0 if dtype == "bool" else array.astype(dtype)
    if "float" in dtype:
        array.flat[::17] = np.nan
    result = vm.clahe(array, size, clip_limit=clip_limit, bins=bins)
    np.testing.assert_allclose(result, clahe_by_loops(array, tiles, clip_limit, bins), atol=2e-6)


@pytest.mark.parametrize("limit", [2, 40])
def test_clahe_is_within_two_levels_of_opencvs(limit):
    cv2 = pytest.importorskip("cv2")
    array = (clouds((512, 768)) * 200).astype("uint8")
    expected = cv2.createCLAHE(limit, (3, 4)).apply(array)
    result = vm.clahe(array, (128, 256), clip_limit=limit / 256, range=(0, 255), dtype="uint8")
    assert np.abs(result.astype(int) - expected).max() <= 2
    wide = vm.clahe(
        array.astype("int16"), (128, 256), clip_limit=limit / 256, range=(0, 255), dtype="uint8"
    )
    assert_same_bits(wide, result)


@pytest.mark.parametrize(("shape", "size"), [((256, 256), 64), ((48, 48, 48), 24)])
def test_clahe_is_near_scikit_images(shape, size):
    array = clouds(shape)
    result = vm.normalize(vm.clahe(array, size, clip_limit=0.03), (0, 100))
    assert np.abs(result - exposure.equalize_adapthist(array, size, 0.03)).mean() < 0.005


def test_clahe_takes_each_group_alone_and_physical_sizes():
    array = noise((2, 3, 16, 20, 2), "uint16")
    image = vm.asimage(array, axes="tzyxc", spacing=(3, 0.5, 0.25), unit="mm")
    slices = np.asarray(vm.clahe(image, "2mm", axes="yx"))
    for t, z, c in np.ndindex(2, 3, 2):
        assert_same_bits(slices[t, z, ..., c], vm.clahe(array[t, z, ..., c], (4, 8)))
    film = vm.asimage(array[:, 0, ..., 0], axes="tyx")
    assert_same_bits(vm.clahe(film, axes="tyx"), vm.clahe(array[:, 0, ..., 0]))


def test_clahe_of_one_value_and_of_none():
    assert np.ptp(vm.clahe(np.full((16, 16), 7.0))) == 0
    assert np.isnan(vm.clahe(np.full((3, 3), np.nan))).all()
    assert vm.clahe(np.array([-np.inf, 1, 2, np.inf]), 4, clip_limit=0).tolist() == [0.5, 0.5, 1, 1]


@pytest.mark.parametrize("dtype", PIXEL_TYPES[1:])
@pytest.mark.parametrize("other", ["uint8", "int16", "int64", "float32"])
def test_matching_whole_numbers_equals_scikit_images(dtype, other):
    array = ((clouds((30, 40)) * 120).round() - (0 if dtype[0] == "u" else 60)).astype(dtype)
    reference = (noise((3, 9, 11), "uint8") // 7 * 3.0 - (0 if other[0] == "u" else 50)).astype(
        other
    )
    expected = exposure.match_histograms(array.ravel().astype(float), reference.ravel())
    np.testing.assert_allclose(vm.match_histogram(array, reference).ravel(), expected, atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_outliers_cost_matching_little_resolution(dtype):
    rng = np.random.default_rng(0)
    array = rng.normal(1e6, 3e3, 200_000).astype(dtype)
    array[:50_000], array[-2:] = 0, (-1e8, 1e8)
    reference = np.append(rng.uniform(5e5, 6e5, 100_000), -1e8).astype(dtype)
    result = vm.match_histogram(array, reference)
    error = result - exposure.match_histograms(array.astype(float), reference.astype(float))
    assert np.abs(np.delete(error, -2)).max() < 5e-4 * 1e5
    assert np.all(np.diff(result[np.argsort(array)]) >= 0)


def test_matching_is_near_simpleitks():
    array, reference = (clouds((40, 50, 20), 1) * 100).astype("float32"), clouds((30, 60, 20)) ** 2
    images = map(sitk.GetImageFromArray, (array, reference.astype("float32")))
    expected = sitk.GetArrayFromImage(sitk.HistogramMatching(*images, 1024, 200, False))
    assert np.abs(vm.match_histogram(array, reference) - expected).mean() < 1e-3


def test_matching_takes_each_channel_to_its_own_or_the_only_one():
    array, reference = noise((2, 9, 11, 3), "uint8"), noise((7, 5, 3), "uint16")
    image = vm.asimage(array, axes="tyxc")
    own = np.asarray(vm.match_histogram(image, vm.asimage(reference, axes="yxc"), dtype="uint16"))
    only = np.asarray(vm.match_histogram(image, vm.asimage(reference[..., 0])))
    for t, c in np.ndindex(2, 3):
        expected = exposure.match_histograms(array[t, ..., c], reference[..., c])
        assert np.abs(own[t, ..., c] - expected).max() <= 0.5001
        assert_same_bits(only[t, ..., c], vm.match_histogram(array[t, ..., c], reference[..., 0]))
    with pytest.raises(
        ValueError, match=r"reference has length 2 along c, but must have 1 or .* 3"
    ):
        vm.match_histogram(image, vm.asimage(reference[..., :2], axes="yxc"))


def test_matching_counts_only_what_is_finite():
    array, reference = np.array([np.nan, -np.inf, 1, 2, np.inf]), np.array([np.inf, 10, 20, np.nan])
    np.testing.assert_array_equal(vm.match_histogram(array, reference), [np.nan, 10, 10, 20, 20])
    assert np.isnan(vm.match_histogram(array, np.full(3, np.nan))).all()


def test_matching_keeps_rare_float64_values_and_both_extremes():
    values = noise((200, 200), "float64")
    values[0, :2] = 0
    result = vm.match_histogram(values, values)
    np.testing.assert_allclose(result, values, rtol=2e-3)
    assert (result.min(), result.max()) == (values.min(), values.max())


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_range_wider_than_the_largest_float(dtype):
    small = np.array([[-1, 0.5, 1, 1]], dtype)
    large = np.ldexp(small * 1.5, np.finfo(dtype).maxexp - 1)
    for step in (vm.normalize, lambda x: vm.normalize(x, (0, 100)), lambda x: vm.clahe(x, 4)):
        np.testing.assert_allclose(step(large), step(small), rtol=1e-6)
