"""The neighbourhood filters against SciPy and SimpleITK, and every device against the CPU."""

import numpy as np
import pytest
from scipy import ndimage

import voxmill as vm
from support import BORDERS, PIXEL_TYPES, assert_same_bits, everywhere, noise, sampled

# Odd sizes, sizes of 1, axes shorter than the windows, and rows longer than a vector or a tile.
SHAPES = [(37,), (1,), (19, 70), (1, 9), (2, 3), (7, 35, 67), (5, 1, 3), (1, 1, 1)]
CVAL = 1


def on_cpu(function, *args, **kwargs):
    """In place of `everywhere`, where one more kernel to compile would show little."""
    return np.asarray(function(*args, **kwargs))


def windows(array, radius, mode):
    """Every voxel's window, flattened along a last axis; exact for any type."""
    names = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect"}
    radius = np.broadcast_to(radius, array.ndim)
    fill = {"constant_values": CVAL} if mode == "constant" else {}
    padded = np.pad(array, [(r, r) for r in radius], names.get(mode, mode), **fill)
    view = np.lib.stride_tricks.sliding_window_view(padded, 2 * radius + 1)
    return view.reshape(*array.shape, -1)


def central_gradient(array, spacing=1.0, **border):
    spacing = np.broadcast_to(spacing, array.ndim)
    parts = [
        ndimage.correlate1d(array, np.array([-0.5, 0, 0.5]) / step, axis, **border)
        for axis, step in enumerate(spacing)
    ]
    return np.linalg.norm(parts, axis=0)


def assert_close(actual, expected, source):
    """Within the rounding of the result's type, at the scale of the input."""
    scale = max(np.abs(source.astype(float)).max(), 1)
    np.testing.assert_allclose(actual, expected, 0, 32 * np.finfo(actual.dtype).eps * scale)


LINEAR = {
    "gaussian": (
        lambda a, **border: vm.gaussian(a, 1.3, **border),
        lambda a, **border: ndimage.gaussian_filter(a, 1.3, **border),
    ),
    "derivative": (
        lambda a, **border: vm.gaussian(a, 1, order=(2, 0, 1)[-a.ndim :], **border),
        lambda a, **border: gaussian_of_padded(a, 1, (2, 0, 1)[-a.ndim :], **border),
    ),
    "mean": (
        lambda a, **border: vm.mean(a, 2, **border),
        lambda a, **border: ndimage.uniform_filter(a, 5, **border),
    ),
    "laplace": (vm.laplace, ndimage.laplace),
    "gradient": (vm.gradient_magnitude, central_gradient),
    "gaussian_gradient": (
        lambda a, **border: vm.gradient_magnitude(a, 1, **border),
        lambda a, **border: np.linalg.norm(
            [gaussian_of_padded(a, 1, order, **border) for order in np.eye(a.ndim, dtype=int)],
            axis=0,
        ),
    ),
}


def gaussian_of_padded(array, sigma, order, mode, cval):
    """SciPy pads with `cval` again before each axis, which is wrong once one has differentiated."""
    if mode != "constant":
        return ndimage.gaussian_filter(array, sigma, order, mode=mode)
    reach = int(4 * sigma + 0.5)
    padded = np.pad(array, reach, constant_values=cval)
    return ndimage.gaussian_filter(padded, sigma, order)[(slice(reach, -reach),) * array.ndim]


@pytest.mark.parametrize(("name", "dtype", "mode"), sampled(list(LINEAR), PIXEL_TYPES, BORDERS))
def test_linear_filters_match_scipy(name, dtype, mode):
    ours, scipys = LINEAR[name]
    for shape in SHAPES:
        array = noise(shape, dtype)
        result = (everywhere if len(shape) == 3 else on_cpu)(ours, array, mode=mode, cval=CVAL)
        assert result.dtype == ("float64" if dtype == "float64" else "float32")
        assert_close(result, scipys(array.astype(float), mode=mode, cval=CVAL), array)


ORDER = {
    "median": lambda window: np.sort(window)[..., window.shape[-1] // 2],
    "dilate": lambda window: window.max(-1),
    "erode": lambda window: window.min(-1),
}


@pytest.mark.parametrize(("name", "dtype", "mode"), sampled(list(ORDER), PIXEL_TYPES, BORDERS))
def test_order_filters_match_their_definition(name, dtype, mode):
    for shape in [(7, 35, 67), (5, 1, 3)]:
        array = noise(shape, dtype)
        result = everywhere(getattr(vm, name), array, 1, mode=mode, cval=CVAL)
        assert_same_bits(result, ORDER[name](windows(array, 1, mode)))


@pytest.mark.parametrize("name", ORDER)
@pytest.mark.parametrize("mode", BORDERS)
def test_order_filters_on_the_cpu_for_every_type_and_shape(name, mode):
    for dtype in PIXEL_TYPES:
        for shape in SHAPES:
            array = noise(shape, dtype)
            radius = (0, 3, 2)[-len(shape) :]
            result = getattr(vm, name)(array, radius, mode=mode, cval=CVAL)
            assert_same_bits(result, ORDER[name](windows(array, radius, mode)), f"{dtype} {shape}")


@pytest.mark.parametrize(("shape", "radius"), [((301,), 2), ((45, 133), 1), ((45, 133), 2)])
def test_low_ranks_match_scipy_on_every_device(shape, radius):
    array = noise(shape, "uint16")
    size = 2 * radius + 1
    assert_same_bits(
        everywhere(vm.median, array, radius), ndimage.median_filter(array, size, mode="nearest")
    )
    assert_close(
        everywhere(vm.gaussian, array, radius),
        ndimage.gaussian_filter(array.astype(float), radius, mode="nearest"),
        array,
    )


@pytest.mark.parametrize(("radius", "mode"), sampled([5, 25, (40, 0, 9)], BORDERS))
def test_long_windows(radius, mode):
    array = noise((33, 70, 141), "uint16") // noise((33, 70, 141), "uint8", seed=1).clip(1)
    size = 2 * np.broadcast_to(radius, 3) + 1
    border = {"mode": mode, "cval": 500}
    dilated = everywhere(vm.dilate, array, radius, **border)
    assert_same_bits(dilated, ndimage.maximum_filter(array, size, **border))
    assert_same_bits(
        vm.erode(array, radius, **border), ndimage.minimum_filter(array, size, **border)
    )
    expected = ndimage.uniform_filter(array.astype(float), size, **border)
    assert_close(vm.mean(array, radius, **border), expected, array)


@pytest.mark.parametrize(("sigma", "mode"), sampled([8, (0, 0.4, 20), (3, 0, 0)], BORDERS[:3]))
def test_wide_and_anisotropic_gaussians(sigma, mode):
    array = noise((21, 50, 131), "float32")
    expected = ndimage.gaussian_filter(array.astype(float), sigma, mode=mode)
    assert_close(everywhere(vm.gaussian, array, sigma, mode=mode), expected, array)


def test_time_points_and_channels_are_filtered_apart():
    array = noise((2, 5, 11, 13, 3), "uint8")
    image = vm.asimage(array, axes="tzyxc")
    expected = ndimage.gaussian_filter(array.astype(float), (0, 1, 1, 1, 0), mode="nearest")
    assert_close(everywhere(vm.gaussian, image, 1), expected, array)
    box = (0, 1, 1, 1, 0)
    for name, definition in ORDER.items():
        result = everywhere(getattr(vm, name), image, 1)
        assert_same_bits(result, definition(windows(array, box, "nearest")))
    second = np.stack([ndimage.laplace(v.astype(float), mode="nearest") for v in array[..., 1]])
    assert_close(everywhere(vm.laplace, image)[..., 1], second, array)


@pytest.mark.parametrize("axes", ["yx", "t", "z", "tx", "tzyx"])
def test_axes_choose_the_directions(axes):
    array = noise((4, 5, 9, 11, 2), "int16")
    image = vm.asimage(array, axes="tzyxc")
    chosen = [int(letter in axes) for letter in "tzyxc"]
    run = everywhere if axes in ("yx", "t") else on_cpu
    expected = ndimage.gaussian_filter(array.astype(float), chosen, mode="nearest")
    assert_close(run(vm.gaussian, image, 1, axes=axes), expected, array)
    for name in ("median", "dilate"):
        result = run(getattr(vm, name), image, 1, axes=axes)
        assert_same_bits(result, ORDER[name](windows(array, chosen, "nearest")))


def test_channels_first_in_memory_give_the_same_bits():
    array = noise((3, 6, 17, 19), "float32")
    first = vm.asimage(array, axes="czyx", copy=False)
    last = vm.asimage(np.moveaxis(array, 0, -1).copy(), axes="zyxc")
    assert_same_bits(everywhere(vm.gaussian, first, 1), vm.gaussian(last, 1))


SPACING = (2.0, 0.5, 0.25)


@pytest.fixture
def calibrated():
    array = noise((9, 21, 33), "float64")
    return array, vm.asimage(array, spacing=SPACING, unit="mm")


def test_physical_lengths_follow_the_spacing(calibrated):
    array, image = calibrated
    assert_same_bits(vm.gaussian(image, "1mm"), vm.gaussian(array, (0.5, 2, 4)))
    assert_same_bits(vm.gaussian(image, "1000um"), vm.gaussian(image, "1mm"))
    assert_same_bits(vm.gaussian(image, ["4mm", 1, "0.5mm"]), vm.gaussian(array, (2, 1, 2)))
    assert_same_bits(vm.gaussian(image, 1), vm.gaussian(array, 1))
    assert_same_bits(vm.dilate(image, "0.8mm"), vm.dilate(array, (0, 1, 3)))


def test_derivatives_come_in_the_right_units(calibrated):
    array, image = calibrated
    per_voxel = vm.gaussian(array, (0.5, 2, 4), order=(0, 1, 2))
    per_mm = np.asarray(vm.gaussian(image, "1mm", order=(0, 1, 2)))
    np.testing.assert_allclose(per_mm, per_voxel / (0.5 * 0.25**2), atol=1e-9)
    assert_same_bits(vm.gaussian(image, (0.5, 2, 4), order=(0, 1, 2)), per_voxel)
    assert_same_bits(vm.gaussian(image, "1mm", order=(0, 1, 2), units="voxels"), per_voxel)
    assert_same_bits(vm.laplace(image, units="voxels"), vm.laplace(array))
    expected = central_gradient(array, SPACING, mode="nearest")
    np.testing.assert_allclose(vm.gradient_magnitude(image), expected, atol=1e-9)


def test_filters_match_simpleitk(calibrated):
    sitk = pytest.importorskip("SimpleITK")
    _, image = calibrated
    theirs = image.to_sitk()
    for ours, expected in [
        (vm.mean(image, (1, 2, 3)), sitk.Mean(theirs, [3, 2, 1])),
        (vm.median(image, (1, 1, 2)), sitk.Median(theirs, [2, 1, 1])),
        (vm.dilate(image, 2), sitk.GrayscaleDilate(theirs, [2] * 3, sitk.sitkBox)),
        (vm.erode(image, 2), sitk.GrayscaleErode(theirs, [2] * 3, sitk.sitkBox)),
        (vm.laplace(image), sitk.Laplacian(theirs, useImageSpacing=True)),
        (vm.gradient_magnitude(image), sitk.GradientMagnitude(theirs, useImageSpacing=True)),
    ]:
        np.testing.assert_allclose(ours, sitk.GetArrayFromImage(expected), atol=1e-9)
        assert ours.spacing == SPACING


def test_an_integer_result_is_rounded_and_saturated_once():
    array = noise((9, 20, 31), "int16")
    expected = np.clip(np.rint(vm.gaussian(array, 1)), 0, 255).astype("uint8")
    assert_same_bits(everywhere(vm.gaussian, array, 1, dtype=np.uint8), expected)


def test_order_filters_place_nan_and_zeros():
    line = np.array([1, np.nan, 2, 3, -0.0, 0.0, -np.inf], "float32")
    nan = np.nan
    for name, expected in [
        ("median", [1, 2, 3, 2, 0.0, -0.0, -np.inf]),
        ("dilate", [nan, nan, nan, 3, 3, 0.0, 0.0]),
        ("erode", [nan, nan, nan, -0.0, -0.0, -np.inf, -np.inf]),
    ]:
        assert_same_bits(everywhere(getattr(vm, name), line, 1), np.array(expected, "float32"))


# Faults that users of other libraries have met.


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_a_mean_of_ones_is_one(dtype):
    line = np.repeat([0, 1, 0], 9).astype(dtype)
    assert (everywhere(vm.mean, line, 2, dtype=dtype)[11:16] == 1).all()
    assert (vm.mean(line, 2)[11:16] == 1).all()


def test_a_result_may_be_written_over_its_input():
    array = noise((9, 30), "float32")
    expected = vm.gaussian(array.copy(), 1)
    array[...] = vm.gaussian(vm.asimage(array, copy=False), 1)
    assert_same_bits(array, expected)


def test_the_laplacian_of_a_bright_unsigned_ball_is_negative():
    z, y, x = np.ogrid[-30:31, -30:31, -30:31]
    ball = np.uint32(1000) * (z * z + y * y + x * x < 15**2)
    assert vm.laplace(vm.gaussian(ball, 10))[30, 30, 30] < 0
    assert (
        sum(vm.gaussian(ball, 10, order=2 * axis)[30, 30, 30] for axis in np.eye(3, dtype=int)) < 0
    )


def test_a_nan_spreads_no_further_than_the_window():
    array = np.ones((51, 51), "float32")
    array[25, 25] = np.nan
    expected = np.zeros_like(array, bool)
    expected[23:28, 23:28] = True
    np.testing.assert_array_equal(np.isnan(everywhere(vm.mean, array, 2)), expected)


@pytest.mark.parametrize("mode", BORDERS[:4])
def test_one_pixel_is_its_own_median(mode):
    assert everywhere(vm.median, np.full((1, 1), 2, "uint8"), 2, mode=mode) == 2


@pytest.mark.parametrize(
    "name", ["gaussian", "mean", "median", "dilate", "erode", "gradient_magnitude"]
)
def test_an_empty_image_gives_an_empty_result(name):
    assert everywhere(getattr(vm, name), np.zeros((40, 0, 0), "uint8"), 1).shape == (40, 0, 0)


def test_a_large_sigma_is_not_capped():
    impulse = np.zeros(401, "float32")
    impulse[200] = 1
    response = everywhere(vm.gaussian, impulse, 40)
    assert response.sum() == pytest.approx(1, abs=1e-5)
    assert np.sqrt((response * np.arange(-200, 201) ** 2).sum()) == pytest.approx(40, rel=1e-3)


@pytest.mark.exhaustive
def test_a_mask_of_more_than_2_to_the_32_voxels():
    if vm.devices()[0].memory < 7e9:
        pytest.skip("needs 7 GB of memory")
    mask = np.zeros((1025, 2048, 2048), bool)
    mask[-1, -2, -3] = True
    grown = vm.dilate(mask, 1)
    assert grown[-2:, -3:, -4:-1].all()
    assert np.count_nonzero(grown) == 18


def test_separable_takes_one_list_or_one_for_each_axis():
    array = noise((9, 12), "float64")
    expected = ndimage.correlate(array, np.outer([1, 2], [-1, 0, 3]), mode="nearest", origin=(0, 1))
    for weights in ([[1, 2], [-1, 0, 3]], "1,2/-1,0,3"):
        np.testing.assert_allclose(vm.separable(array, weights, origin=(0, 1)), expected)
    expected = ndimage.correlate(array, np.outer([1, 2], [1, 2]), mode="nearest")
    np.testing.assert_allclose(vm.separable(array, [1, 2]), expected)


@pytest.mark.parametrize("rank", [0, 4, 5, -6, -1])
def test_rank_counts_the_repeats_along_an_axis_of_one_voxel(rank):
    array = noise((1, 12), "int16")
    expected = ndimage.rank_filter(array, rank, 5, mode="nearest")
    np.testing.assert_array_equal(vm.rank(array, rank, radius=2), expected)


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        ("mean", {"size": 0}, "size is 0, but must be from 1 to"),
        ("dilate", {"size": 4, "origin": 2}, "origin is 2 along y, but must be from -2 to 1"),
        ("rank", {"rank": 9}, "rank is 9, but must be from -9 to 8"),
        ("separable", {"weights": []}, "weights is"),
    ],
)
def test_bad_windows_are_refused(step, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(vm, step)(np.ones((5, 5)), **options)
