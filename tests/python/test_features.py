"""Derivatives, tensors and ridges against peers and closed forms."""

import pickle
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy import ndimage
from skimage import feature, filters

import voxmill as vm
from support import BORDERS, PIXEL_TYPES, assert_same_bits, count, everywhere, noise, sampled

SHAPES = [(23, 31), (9, 14, 19)]
SPACING = (2.5, 0.7, 0.5)
STEPS = {
    "gradient": vm.gradient,
    "smooth_gradient": partial(vm.gradient, sigma=1),
    "sobel": vm.sobel,
    "laplacian_of_gaussian": vm.laplacian_of_gaussian,
    "difference_of_gaussians": partial(vm.difference_of_gaussians, low_sigma=0.8),
    "hessian_eigenvalues": vm.hessian_eigenvalues,
    "structure_tensor": vm.structure_tensor,
    "frangi": partial(vm.vesselness, sigmas=[1, 1.2]),
    "sato": partial(vm.vesselness, sigmas=[1, 1.2], method="sato"),
}


def assert_close(actual, expected, tolerance=2e-5):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def of_padded(function, array, mode="nearest", cval=0, margin=24):
    """SciPy applies a border afresh along each axis; this extends the image once."""
    names = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect"}
    extra = {"constant_values": cval} if mode == "constant" else {}
    padded = np.pad(array.astype(float), margin, names.get(mode, mode), **extra)
    return function(padded)[(slice(margin, -margin),) * array.ndim]


def eigenvalues(triangle):
    rank = {3: 2, 6: 3}[len(triangle)]
    matrix = np.zeros((*triangle[0].shape, rank, rank))
    matrix[(..., *np.triu_indices(rank))] = np.stack(triangle, -1)
    return np.linalg.eigvalsh(matrix, "U")[..., ::-1]


def hessian(array, sigma):
    pairs = combinations_with_replacement(np.eye(array.ndim, dtype=int), 2)
    return [ndimage.gaussian_filter(array, sigma, a + b, truncate=7) for a, b in pairs]


def positions(shape, spacing=(1, 1, 1)):
    axes = [(np.arange(n) - n // 2) * step for n, step in zip(shape, spacing, strict=False)]
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).astype(float)


def tube(shape, direction, width, spacing=(1, 1, 1)):
    at, direction = positions(shape, spacing), np.divide(direction, np.linalg.norm(direction))
    return np.exp(-((at**2).sum(-1) - (at @ direction) ** 2) / (2 * width**2))


@pytest.mark.parametrize(("shape", "mode", "dtype"), sampled(SHAPES, BORDERS, PIXEL_TYPES))
def test_linear_features_match_scipy(shape, mode, dtype):
    array, border = noise(shape, dtype), {"mode": mode, "cval": 3}
    axes, orders = range(len(shape)), np.eye(len(shape), dtype=int)
    gauss = ndimage.gaussian_filter
    for result, peer in [
        (vm.gradient(array, **border), lambda a: np.stack(np.gradient(a), -1)),
        (
            vm.gradient(array, 1.5, **border),
            lambda a: np.stack([gauss(a, 1.5, order) for order in orders], -1),
        ),
        (vm.sobel(array, axis="y", **border), lambda a: ndimage.sobel(a, -2)),
        (
            vm.sobel(array, **border),
            lambda a: np.linalg.norm([ndimage.sobel(a, k) for k in axes], axis=0),
        ),
        (
            vm.laplacian_of_gaussian(array, 1.5, **border),
            lambda a: ndimage.gaussian_laplace(a, 1.5),
        ),
        (vm.difference_of_gaussians(array, 1, **border), lambda a: gauss(a, 1) - gauss(a, 1.6)),
    ]:
        assert result.dtype == ("float64" if dtype == "float64" else "float32")
        assert_close(result, of_padded(peer, array, margin=7, **border))


@pytest.mark.parametrize(("shape", "mode", "sigma"), sampled(SHAPES, BORDERS, [1, 1.5, 3]))
def test_hessian_eigenvalues_match_those_of_gaussian_derivatives(shape, mode, sigma):
    array, border = noise(shape, "float32"), {"mode": mode, "cval": 30}
    result = vm.hessian_eigenvalues(array, sigma, **border)
    expected = of_padded(lambda a: np.stack(hessian(a, sigma), -1), array, margin=16, **border)
    expected = eigenvalues(np.moveaxis(expected, -1, 0))
    # Noise has detail that no sampled Gaussian of sigma 1 resolves.
    assert_close(result, expected, 0.1 if sigma == 1 else 0.01)


@pytest.mark.parametrize(("sigma", "tolerance"), [(0.5, 0.01), (1, 0.003), (2, 0.002), (20, 0.002)])
def test_a_blob_has_the_eigenvalues_of_the_closed_form(sigma, tolerance):
    squares, total = (positions((61, 61)) ** 2).sum(-1), 4 + sigma**2
    across = -4 / total**2 * np.exp(-squares / (2 * total))
    result = vm.hessian_eigenvalues(np.exp(-squares / 8).astype("float32"), sigma)
    assert_close(result, np.stack([across * (1 - squares / total), across], -1), tolerance)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("scale", [1, 1e-25, 1e25])
def test_close_eigenvalues_keep_their_digits(dtype, scale, rng):
    gaps = [0, *10.0 ** -np.arange(1, 13)]
    wanted = [(1 + gap, 1, other) for gap in gaps for other in (-2, 0, 0.999, 1 - gap, 3)]
    turns = np.linalg.qr(rng.normal(size=(len(wanted), 3, 3)))[0]
    at = positions((5, 5, 5))
    bowls = np.einsum("zyxi,tik,tk,tjk,zyxj->tzyx", at, turns, wanted, turns, at) / 2
    image = vm.asimage((bowls * scale).astype(dtype), axes="tzyx")
    result = np.asarray(vm.hessian_eigenvalues(image, 0))[:, 2, 2, 2]
    assert_close(result / scale, np.sort(wanted)[:, ::-1], 8 * np.finfo(dtype).eps)


def test_derivatives_are_right_on_slices_thicker_than_sigma():
    at = positions((9, 31, 31), SPACING)
    curvatures = np.array([3.0, -1.0, 0.5])
    image = vm.asimage(100 + at**2 @ curvatures / 2 + 7 * at[..., 0], spacing=SPACING, unit="mm")
    middle = (4, 15, 15)
    np.testing.assert_allclose(np.asarray(vm.gradient(image))[middle], [7, 0, 0], atol=1e-9)
    np.testing.assert_allclose(np.asarray(vm.gradient(image, "1mm"))[middle], [7, 0, 0], atol=1e-9)
    assert np.asarray(vm.sobel(image))[middle] == pytest.approx(7 * 32)
    assert np.asarray(vm.laplacian_of_gaussian(image, "1mm"))[middle] == pytest.approx(2.5, 0.03)
    np.testing.assert_allclose(
        np.asarray(vm.hessian_eigenvalues(image, "1mm"))[middle], [3, 0.5, -1]
    )
    tensor = vm.structure_tensor(image, "0mm", eigenvalues=True)
    np.testing.assert_allclose(np.asarray(tensor)[middle], [49, 0, 0], atol=1e-9)
    assert (tensor.axes, tensor.spacing) == ("zyxc", SPACING)


def test_a_bright_unsigned_ball_has_a_negative_laplacian():
    ball = (np.linalg.norm(positions((41, 41, 41)), axis=-1) < 15).astype("uint32")
    assert vm.laplacian_of_gaussian(ball * np.uint32(4e9), 10)[20, 20, 20] < 0


@pytest.mark.parametrize("shape", SHAPES)
def test_structure_tensor_matches_scikit_image(shape):
    array = noise(shape, "float32")
    gain = 4 ** (2 * len(shape) - 1)
    expected = [a / gain for a in feature.structure_tensor(array.astype(float), 1.5, "nearest")]
    assert_close(vm.structure_tensor(array, 1.5), np.stack(expected, -1))
    assert_close(vm.structure_tensor(array, 1.5, eigenvalues=True), eigenvalues(expected))
    slope = ndimage.gaussian_filter1d(array, 1, order=1, mode="nearest")
    expected = ndimage.gaussian_filter1d(slope**2, 2, mode="nearest")
    assert_close(vm.structure_tensor(array, 2, gradient_sigma=1, axes="x")[..., 0], expected)


@pytest.mark.parametrize("shape", [(40, 50), (20, 24, 28)])
@pytest.mark.parametrize("dark", [False, True])
def test_vesselness_matches_scikit_image(shape, dark):
    array = noise(shape, "float32")
    ours = partial(vm.vesselness, array, mode="wrap", black_ridges=dark)
    options = {"mode": "wrap", "black_ridges": dark}
    scales = [filters.frangi(array, [s], alpha=0.4, gamma=6 / s**2, **options) for s in (2, 3)]
    for result, expected in [
        (ours([2, 3], method="sato"), filters.sato(array, [2, 3], **options)),
        (ours([2]), filters.frangi(array, [2], **options)),
        (ours([2, 3], alpha=0.4, gamma=6), np.max(scales, axis=0)),
    ]:
        # Both measures rise steeply from where they are zero.
        assert np.quantile(np.abs(result - expected), 0.995) < 0.005 * expected.max()


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 1, 1), (1, 2, 3)])
def test_a_tube_has_the_response_of_the_closed_form(direction):
    spacing = (1, 0.5, 0.5)
    array = tube((29, 57, 57), direction, 2, spacing).astype("float32")
    image = vm.asimage(array, spacing=spacing, unit="mm")
    middle, sigmas = (14, 28, 28), ["1mm", "2mm", "3mm"]
    assert np.asarray(vm.vesselness(image, sigmas, method="sato"))[middle] == pytest.approx(
        0.25, 0.003
    )
    expected = (1 - np.exp(-2)) * (1 - np.exp(-1))
    assert np.asarray(vm.vesselness(image, sigmas, gamma=0.25))[middle] == pytest.approx(
        expected, 0.003
    )
    assert np.asarray(vm.vesselness(image, sigmas, black_ridges=True))[middle] == 0


def test_frangi_does_not_depend_on_brightness():
    array = tube((21, 21, 21), (1, 0, 0), 2).astype("float32")
    expected = vm.vesselness(array, [1, 2])
    assert expected[10, 10, 10] == pytest.approx((1 - np.exp(-2)) ** 2, 0.001)
    for scale in (2.0**-80, 2.0**80):
        assert_close(vm.vesselness(array * scale, [1, 2]), expected, 1e-4)


@pytest.mark.parametrize("level", [0, 1234.567])
def test_a_flat_image_has_no_vessels(level):
    assert vm.vesselness(np.full((9, 20, 20), level, "float32"), [1, 4]).max() < 0.002


def test_a_nan_stays_local():
    array = noise((41, 41), "float32")
    array[20, 20] = np.nan
    result = vm.vesselness(array, [1])
    assert np.isnan(result).sum() == np.isnan(result[15:26, 15:26]).sum() == 121
    assert np.nanmax(result) > 0.1


def test_a_scale_takes_one_pass_to_smooth_and_one_for_the_rest():
    image = vm.asimage(noise((20, 30, 40), "float32"))
    passes = [count(vm.vesselness(image, [2] * n, gamma=9).to_numpy) for n in (1, 2)]
    assert passes[1] - passes[0] == 2


@pytest.mark.parametrize("name", STEPS)
def test_time_points_and_channels_are_apart(name):
    array = noise((2, 11, 13, 3), "int16") // np.array([1, 10, 100], "int16")
    result = np.asarray(STEPS[name](vm.asimage(array, axes="tyxc")))
    apart = [[np.atleast_3d(STEPS[name](frame[..., c])) for c in range(3)] for frame in array]
    assert_same_bits(result, np.stack([np.concatenate(frame, -1) for frame in apart]))


@pytest.mark.parametrize(("name", "mode"), sampled(list(STEPS), BORDERS))
def test_tiles_and_pickles_give_the_same_bits(name, mode):
    image = vm.asimage(noise((20, 60, 70), "uint8"))
    whole = np.asarray(STEPS[name](image, mode=mode, cval=0.5))
    with vm.use(memory=300_000):
        assert_same_bits(pickle.loads(pickle.dumps(STEPS[name](image, mode=mode, cval=0.5))), whole)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", STEPS)
def test_devices_give_the_same_bits(name):
    everywhere(STEPS[name], noise((9, 20, 70), "float32"))


def test_devices_give_the_same_eigenvalues():
    everywhere(vm.vesselness, noise((20, 70), "float32"), [0.6], gamma=30, mode="reflect")


@pytest.mark.parametrize("name", STEPS)
def test_empty_and_single_voxel_images(name):
    assert STEPS[name](np.zeros((40, 0, 0), "uint8")).shape[:3] == (40, 0, 0)
    assert np.asarray(STEPS[name](vm.asimage(np.zeros((2, 3, 4, 0)), axes="zyxc"))).size == 0
    assert np.abs(STEPS[name](np.ones((1, 1, 1), "float32"))).max() < 2e-3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (partial(vm.sobel, axis="z"), 'sobel: axis is "z", but must be one letter of "yx"'),
        (partial(vm.difference_of_gaussians, low_sigma=2, high_sigma=1), "at least low_sigma, 2"),
        (partial(vm.vesselness, sigmas=[]), "sigmas is empty"),
        (partial(vm.vesselness, sigmas=[1, 0]), "one of sigmas is 0, but must be positive"),
        (partial(vm.vesselness, sigmas="1mm"), "has no spacing"),
        (partial(vm.vesselness, gamma=0), "gamma is 0"),
        (partial(vm.vesselness, axes="x"), 'axes is "x", but must be from 2 to 3 axes'),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones((5, 5)))
