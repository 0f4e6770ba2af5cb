"""The denoising filters against SimpleITK, scikit-image and brute force."""

import functools
import itertools
import pickle
import re

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from skimage import filters, restoration
from skimage.data import camera

import voxmill as vm
from support import BORDERS, PIXEL_TYPES, assert_same_bits, count, everywhere, noise, sampled

PADDING = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect", "wrap": "wrap"}
FILTERS = {
    "bilateral": lambda x, **more: vm.bilateral(x, radius=1, **more),
    "non_local_means": lambda x, **more: vm.non_local_means(x, 80, search_radius=1, **more),
    "gradient": lambda x, **more: vm.diffuse(x, 3, **more),
    "curvature": lambda x, **more: vm.diffuse(x, 2, method="curvature", **more),
    "total_variation": lambda x, **more: vm.total_variation(x, 50, steps=4, **more),
    "unsharp": lambda x, **more: vm.unsharp(x, 1, **more),
    "recursive_gaussian": lambda x, **more: vm.recursive_gaussian(x, 2, **more),
}
each_filter = pytest.mark.parametrize("step", FILTERS.values(), ids=list(FILTERS))


def scene(shape, dtype="float32"):
    """A bright block under noise."""
    pixels = 300 + noise(shape, "float64") / 4
    pixels[tuple(slice(length // 3, None) for length in shape)] += 400
    return pixels.astype(dtype)


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def weighted_mean(image, search, patch, exponent, mode="nearest", cval=0):
    """Channels come last. `exponent` takes an offset and the patches' mean squared difference."""
    reach = [(s + p,) * 2 for s, p in zip(search, patch, strict=True)] + [(0, 0)]
    how = {"mode": PADDING[mode]} if mode in PADDING else {"constant_values": cval}
    padded = np.pad(image.astype(float), reach, **how)

    def around(offset):
        sides = zip(offset, search, patch, image.shape, strict=False)
        return padded[tuple(slice(s + o, s + o + n + 2 * p) for o, s, p, n in sides)]

    inner = tuple(slice(p, p + n) for p, n in zip(patch, image.shape, strict=False))
    total = weights = 0
    for offset in itertools.product(*(range(-s, s + 1) for s in search)):
        squares = ((around(offset) - around([0] * len(search))) ** 2).mean(-1)
        distance = ndimage.uniform_filter(squares, [2 * p + 1 for p in patch])[inner]
        weight = np.exp(-exponent(np.array(offset), distance))[..., None]
        total, weights = total + weight * around(offset)[inner], weights + weight
    return total / weights


def bilateral(image, color, sigma, radius, **border):
    def exponent(offset, distance):
        return ((offset / sigma) ** 2).sum() / 2 + distance * image.shape[-1] / (2 * color**2)

    return weighted_mean(image, radius, [0] * len(radius), exponent, **border)


@pytest.mark.parametrize(
    ("mode", "shape", "dtype"),
    sampled(BORDERS, [(19, 37, 1), (6, 9, 11, 1), (13, 14, 3), (40, 2)], ["float32", "float64"]),
)
def test_bilateral_is_its_definition(mode, shape, dtype):
    image, rank = scene(shape, dtype), len(shape) - 1
    sigma, radius = [1.5, 1, 2][:rank], [2, 1, 3][:rank]
    lazy = vm.asimage(image, axes="zyx"[-rank:] + "c")
    result = vm.bilateral(lazy, sigma, sigma_color=40, radius=radius, mode=mode, cval=280)
    expected = bilateral(image, 40, sigma, radius, mode=mode, cval=280)
    assert_close(result, expected, 5e-4 if dtype == "float32" else 1e-10)


@pytest.mark.parametrize(
    ("window", "holds"),
    [
        ({"radius": 3, "footprint": "ball"}, lambda y, x: y * y + x * x <= 9),
        ({"size": (2, 3)}, lambda y, x: y in (-1, 0) and abs(x) <= 1),
        (
            {"footprint": [[0, 0, 1], [1, 0, 0], [0, 0, 0]]},
            lambda *o: o in [(-1, 1), (0, -1), (0, 0)],
        ),
    ],
)
def test_bilateral_takes_any_window(window, holds):
    image = scene((12, 13, 1))
    expected = weighted_mean(
        image, [3, 3], [0, 0], lambda o, d: o @ o / 8 + d / 3200 + (0 if holds(*o) else np.inf)
    )
    for axes in ("yx", "tx"):
        lazy = vm.asimage(image, axes=axes + "c")
        assert_close(vm.bilateral(lazy, 2, sigma_color=40, axes=axes, **window), expected, 1e-3)


def test_bilateral_agrees_with_simpleitk_up_to_its_table():
    image = scene((9, 20, 24))
    theirs = sitk.GetImageFromArray(image)
    theirs.SetSpacing((0.5, 0.5, 1))
    expected = sitk.GetArrayFromImage(sitk.Bilateral(theirs, 0.8, 50, 100_000))
    result = vm.bilateral(vm.asimage(theirs), "0.8mm", sigma_color=50, radius="2mm")
    assert_close(result, expected, 0.02)


def test_bilateral_defaults_to_three_sigmas_and_the_deviation():
    image = scene((20, 21, 3))
    result = vm.bilateral(vm.asimage(image, axes="yxc"), 1.2)
    assert_close(result, bilateral(image, image.std(dtype=float), 1.2, [4, 4]), 1e-3)


@pytest.mark.parametrize(
    ("mode", "shape", "dtype"),
    sampled(BORDERS, [(19, 37, 1), (6, 9, 11, 1), (13, 14, 3)], ["float32", "float64"]),
)
def test_non_local_means_is_its_definition(mode, shape, dtype):
    image, rank = scene(shape, dtype), len(shape) - 1
    patch, search = [1, 2, 1][:rank], [2, 1, 3][:rank]
    lazy = vm.asimage(image, axes="zyx"[-rank:] + "c")
    options = {"patch_radius": patch, "search_radius": search, "mode": mode, "cval": 280}
    result = vm.non_local_means(lazy, 30, sigma=20, **options)
    expected = weighted_mean(
        image, search, patch, lambda _, d: np.maximum(d - 800, 0) / 900, mode=mode, cval=280
    )
    assert_close(result, expected, 1e-3 if dtype == "float32" else 1e-9)


def test_non_local_means_cleans_as_well_as_scikit_image():
    clean = camera()[100:200, 200:300].astype(float)
    image = clean + noise(clean.shape, "float64") / 4
    theirs = restoration.denoise_nl_means(image, 5, 5, h=20, sigma=25)
    ours = vm.non_local_means(image, 20, patch_radius=2, search_radius=5, sigma=25, mode="mirror")
    assert (ours - clean).std() < 1.05 * (theirs - clean).std() < 15


@pytest.mark.parametrize("name", ["bilateral", "non_local_means", "total_variation"])
def test_what_is_not_finite_stays_where_it_is(name):
    image = scene((15, 16))
    image[3, 3], image[8, 9], image[12, 2] = np.nan, np.inf, -np.inf
    result = FILTERS[name](image)
    assert_same_bits(
        np.where(np.isfinite(image), 0, result), np.where(np.isfinite(image), 0, image)
    )
    assert ((result > 200) & (result < 800))[np.isfinite(image)].all()


@pytest.mark.parametrize("step", [vm.non_local_means, vm.total_variation])
def test_a_huge_marker_of_missing_data_stays_where_it_is(step):
    image = scene((9, 10)) / 1000
    image[4, 4] = np.finfo("float32").min
    result = step(image, 0.02)
    assert result[4, 4] == image[4, 4]
    assert np.count_nonzero((result > 0.2) & (result < 0.8)) == image.size - 1


ITK_DIFFUSION = {
    "gradient": sitk.GradientAnisotropicDiffusion,
    "curvature": sitk.CurvatureAnisotropicDiffusion,
}


@pytest.mark.parametrize(
    ("method", "shape", "dtype"),
    sampled(list(ITK_DIFFUSION), [(35, 41), (18, 9, 50), (5, 20, 7)], ["float32", "float64"]),
)
def test_diffuse_agrees_with_simpleitk(method, shape, dtype):
    image = sitk.GetImageFromArray(scene(shape, dtype))
    image.SetSpacing((0.7, 0.9, 2.5)[: len(shape)])
    expected = ITK_DIFFUSION[method](image, 0.7 / 2 ** (len(shape) + 1), 1.5, 1, 4)
    result = vm.diffuse(vm.asimage(image), 4, conductance=1.5, method=method)
    # The normals of nearly flat places magnify rounding.
    in_float32 = 1e-2 if method == "curvature" else 1e-3
    assert_close(
        result, sitk.GetArrayFromImage(expected), in_float32 if dtype == "float32" else 1e-8
    )


@pytest.mark.parametrize(("method", "longest"), [("gradient", 1 / 6), ("curvature", 0.068)])
def test_diffuse_refuses_the_steps_that_overshoot(method, longest):
    image = np.zeros((5, 5, 5), np.float32)
    image[2, 2, 2] = 1
    step = functools.partial(vm.diffuse, steps=1, conductance=1e4, method=method)
    assert_close(step(image, time_step=longest)[2, 2, 2], 0.001, 0.0011)
    with pytest.raises(ValueError, match=r"diffuse: time_step is 0\.2, but must be at most 0\."):
        step(image, time_step=0.2)
    with pytest.raises(ValueError, match="stable"):
        step(vm.asimage(image, spacing=0.5, unit="mm"), time_step=longest)


def test_nan_spreads_a_voxel_for_each_step_of_diffusion():
    image = scene((21, 21))
    image[10, 10] = np.nan
    distance = np.abs(np.indices(image.shape) - 10).sum(0)
    np.testing.assert_array_equal(np.isnan(vm.diffuse(image, 2)), distance <= 2)


@pytest.mark.parametrize("cval", [1e9, np.nan])
def test_a_border_unlike_everything_has_no_weight(cval):
    image = scene((20, 21))
    result = vm.bilateral(image, 1, sigma_color=40, mode="constant", cval=cval)
    expected = bilateral(image[..., None], 40, (1, 1), (3, 3), mode="constant", cval=1e9)
    assert_close(result, expected[..., 0], 1e-4)


@pytest.mark.parametrize("scale", [2.0**-90, 2.0**90])
@pytest.mark.parametrize("name", ["bilateral", "gradient", "curvature"])
def test_the_scale_of_the_values_does_not_matter(name, scale):
    image = scene((20, 20))
    assert_close(FILTERS[name](image * np.float32(scale)) / scale, FILTERS[name](image), 1e-3)


@pytest.mark.parametrize(
    ("shape", "dtype"), sampled([(60,), (25, 31), (7, 12, 13)], ["float32", "float64"])
)
def test_total_variation_agrees_with_scikit_image(shape, dtype):
    image = scene(shape, dtype)
    expected = restoration.denoise_tv_chambolle(image.astype(float), 40, eps=0, max_num_iter=12)
    result = vm.total_variation(image, 40, steps=12)
    assert_close(result, expected, 1e-3 if dtype == "float32" else 1e-10)


def test_total_variation_weighs_an_edge_by_the_spacing():
    image = vm.asimage(np.repeat([0.0, 100], 4)[:, None] * np.ones(3), spacing=(2, 1), unit="um")
    # Each half moves by weight / (its length in least spacings).
    assert_close(vm.total_variation(image, 8, steps=1500).to_numpy()[[0, -1], 0], [1, 99], 1e-6)
    assert_close(vm.total_variation(image, 8, steps=1500, units="voxels").to_numpy()[0], 2, 1e-6)


def test_unsharp_agrees_with_scikit_image_and_simpleitk():
    image = scene((8, 30, 31))
    expected = filters.unsharp_mask(image, 1.5, 0.7, preserve_range=True)
    assert_close(vm.unsharp(image, 1.5, amount=0.7, mode="reflect"), expected, 1e-3)
    theirs = sitk.UnsharpMask(sitk.GetImageFromArray(image), [1.5] * 3, 0.7, 20)
    assert_close(
        vm.unsharp(image, 1.5, amount=0.7, threshold=20), sitk.GetArrayFromImage(theirs), 2
    )
    assert count(lambda: vm.unsharp(image.astype("uint16"), dtype="uint8")) == 1


@pytest.mark.parametrize(
    ("shape", "sigma", "dtype"),
    sampled([(70, 90), (9, 40, 35)], [0.6, 3, 40, 300], ["float32", "float64"]),
)
def test_recursive_gaussian_agrees_with_simpleitk(shape, sigma, dtype):
    image = sitk.GetImageFromArray(scene(shape, dtype))
    image.SetSpacing((0.7, 0.9, 2.5)[: len(shape)])
    expected = sitk.GetArrayFromImage(sitk.SmoothingRecursiveGaussian(image, sigma))
    assert_close(vm.recursive_gaussian(vm.asimage(image), f"{sigma}mm"), expected, 5e-3)


@pytest.mark.parametrize("mode", BORDERS)
def test_recursive_gaussian_takes_borders_as_if_padded(mode):
    image = scene((5, 45), "float64")
    how = {"mode": PADDING[mode]} if mode in PADDING else {"constant_values": 90}
    expected = vm.recursive_gaussian(np.pad(image, 120, **how), 4)[120:-120, 120:-120]
    assert_close(vm.recursive_gaussian(image, 4, mode=mode, cval=90), expected, 1e-10)


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    sampled(list(FILTERS), [(21, 70, 3), (17, 9, 50, 1)], ["float32", "float64", "uint16"]),
)
def test_devices_give_the_same_bits(name, shape, dtype):
    image = scene(shape, dtype)
    if image.dtype.kind == "f" and name != "recursive_gaussian":
        image.flat[40] = np.nan
    options = {"sigma_color": 40} if name == "bilateral" else {}
    lazy = vm.asimage(image, axes="zyxc"[-len(shape) :])
    assert everywhere(FILTERS[name], lazy, **options).shape == shape


@each_filter
def test_any_tiling_gives_the_same_bits(step):
    image = vm.asimage(scene((40, 70, 90), "uint16"))
    whole = step(image).to_numpy()
    with vm.use(memory="600kB"):
        assert max(map(int, re.findall(r"tiles: (\d+)", step(image).explain()))) > 1
        assert_same_bits(step(image), whole)
    assert_same_bits(step(image)[17:30, 33:, 5:70], whole[17:30, 33:, 5:70])


@each_filter
def test_results_pickle_and_keep_their_grid(step):
    image = vm.asimage(scene((6, 9, 10)), spacing=(2, 1, 1), unit="um", labels=False)
    result = pickle.loads(pickle.dumps(step(image)))
    assert_same_bits(result, step(image))
    assert (result.spacing, result.unit, result.axes) == (image.spacing, "um", "zyx")


@pytest.mark.parametrize("name", FILTERS)
def test_time_points_channels_and_slices_are_apart(name):
    step, image = FILTERS[name], scene((2, 3, 8, 9, 2))
    apart = {"joint": False} if name in ("bilateral", "non_local_means") else {}
    lazy = vm.asimage(image, axes="tzyxc")
    assert_same_bits(step(lazy, **apart).to_numpy()[1, ..., 0], step(image[1, ..., 0]))
    slices = step(lazy, axes="yx", **apart).to_numpy()
    assert_same_bits(slices[1, 2, ..., 1], step(image[1, 2, ..., 1]))


@each_filter
def test_time_can_be_an_axis(step):
    image = scene((7, 8, 9))
    assert_close(step(vm.asimage(image, axes="tyx"), axes="tyx"), step(image), 1e-3)


@each_filter
def test_every_type_is_taken_as_its_values(step):
    for dtype in PIXEL_TYPES:
        image = (scene((6, 7)) / 8).astype(dtype)
        result = step(image)
        assert result.dtype == ("float64" if dtype == "float64" else "float32")
        assert_close(result, step(image.astype(float)), 1e-3)
    assert_same_bits(step(image, dtype="uint8"), np.rint(result).astype("uint8"))


@each_filter
def test_flat_tiny_and_empty_images(step):
    assert_close(step(np.full((4, 5, 6), 7, np.int16)), 7, 1e-5)
    assert_close(step(np.full((1, 1), 2.0)), 2, 1e-12)
    assert step(np.zeros((40, 0, 0), np.uint8)).shape == (40, 0, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: vm.bilateral(x, sigma_color=-1), "sigma_color is -1, but must be at least 0"),
        (lambda x: vm.bilateral(x, 200), "sigma_spatial gives a box of 1201x1201x1201"),
        (lambda x: vm.bilateral(x, 1, radius=60), "radius gives a box of 121x121x121, but"),
        (lambda x: vm.bilateral(x, 1, axes="tzyx"), "must be at most three"),
        (lambda x: vm.bilateral(x, 1), "joint is true for 17 channels"),
        (
            lambda x: vm.non_local_means(x, 1, patch_radius=11),
            "patch_radius is 11, but must be at most 10",
        ),
        (
            lambda x: vm.non_local_means(x, 1, patch_radius="1mm"),
            "patch_radius is 1mm, but the image has no",
        ),
        (lambda x: vm.diffuse(x, conductance=0), "conductance is 0, but must be from"),
        (lambda x: vm.total_variation(x, 1, steps=0), "steps is 0, but must be from 1 to 10000"),
        (lambda x: vm.total_variation(x, 1e300), "weight is 1e.300, but must be 0, or from"),
        (lambda x: vm.unsharp(x, amount=np.nan), "amount is nan, but must be from"),
        (lambda x: vm.recursive_gaussian(x, 1e5), "must be at most 10000 voxels"),
    ],
)
def test_bad_arguments_are_refused_when_the_step_is_built(call, message):
    with pytest.raises(ValueError, match=message):
        call(vm.asimage(np.zeros((2, 2, 2, 2, 17)), axes="tzyxc"))


def test_a_real_scan_diffuses_as_in_simpleitk(data):
    scan = vm.read(data / "real" / "mri_t1_head.nii.gz")[20:36, 40:90, 40:90]
    step = min(scan.spacing) / 16
    expected = sitk.GradientAnisotropicDiffusion(scan.astype("float32").to_sitk(), step, 3, 1, 5)
    assert_close(vm.diffuse(scan), sitk.GetArrayFromImage(expected), 1e-3)
