"""Kernels, derivatives and ridges."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import ndimage

import voxmill as vm
from row import Peer, Row, Shape, Work, at_corners, local

PICTURE = (2160, 3840)


def call(name: str, *args: Any, **options: Any) -> Peer:
    return lambda library, x: partial(getattr(library, name), x, *args, **options)


def near(reach: int, expected: Callable[[Any], Any], tolerance: float) -> Callable[..., None]:
    """`tolerance` is a fraction of the largest value."""

    def agree(source: Any, result: Any) -> Any:
        right = expected(source.astype(float))
        return np.abs(result - right) <= tolerance * np.abs(right).max()

    return at_corners(reach, agree)


def correlate(size: Shape, shape: Shape | None = None) -> Row:
    weights = np.random.default_rng(0).random(size, np.float32)
    weights /= weights.sum()
    name = "x".join(map(str, size))

    def opencv(cv2: Any, x: Any) -> Work:
        return partial(cv2.filter2D, x, -1, weights, borderType=cv2.BORDER_REPLICATE)

    def diplib(dip: Any, x: Any) -> Work:
        return partial(dip.Convolution, x, dip.Image(np.flip(weights).copy(), None))

    def on_device(nd: Any, x: Any) -> Work:
        return partial(nd.correlate, x, import_module("cupy").asarray(weights), mode="nearest")

    cpu: dict[str, Peer] = {"diplib": diplib}
    if shape:
        cpu["cv2"] = opencv
    if weights.size < 200:
        cpu["scipy.ndimage"] = call("correlate", weights, mode="nearest")
    return Row(
        f"correlate{name}",
        f"{'2160x3840 ' if shape else ''}correlate {name}, float32",
        "float32",
        lambda x: vm.correlate(x, weights),
        near(size[0] // 2, lambda x: ndimage.correlate(x, weights, mode="nearest"), 1e-5),
        shape=shape,
        cpu=cpu,
        gpu={"cupyx.scipy.ndimage": on_device},
    )


def picture_gaussian(dtype: str) -> Row:
    def agree(source: Any, result: Any) -> Any:
        exact = ndimage.gaussian_filter(source.astype(float), 2, mode="nearest")
        return np.abs(result - exact) < (0.501 if dtype == "uint8" else 0.01)

    def opencv(cv2: Any, x: Any) -> Work:
        return partial(cv2.GaussianBlur, x, (0, 0), 2, borderType=cv2.BORDER_REPLICATE)

    return Row(
        f"grey_gaussian_{dtype}",
        f"2160x3840 gaussian sigma 2, {dtype}",
        dtype,
        lambda x: vm.gaussian(x, 2, dtype=dtype),
        at_corners(8, agree),
        lambda nd, x, **options: nd.gaussian_filter(x, 2, mode="nearest", **options),
        separable=True,
        shape=PICTURE,
        cpu={"cv2": opencv},
    )


def slopes(nd: Any, x: Any, **options: Any) -> list[Any]:
    orders = np.eye(3, dtype=int).tolist()
    return [nd.gaussian_filter(x, 2, order, mode="nearest", **options) for order in orders]


def sobel(nd: Any, x: Any) -> Any:
    return sum(nd.sobel(x, axis, mode="nearest") ** 2 for axis in range(3)) ** 0.5


def difference(nd: Any, x: Any, **options: Any) -> Any:
    narrow, wide = (nd.gaussian_filter(x, sigma, mode="nearest", **options) for sigma in (1, 1.6))
    return narrow - wide


def eigenvalues(x: Any, sigma: float) -> Any:
    """Those of the Hessian, greatest first."""
    matrix, unit = np.zeros((*x.shape, 3, 3)), np.eye(3, dtype=int)
    for i, j in zip(*np.tril_indices(3), strict=True):
        order = unit[i] + unit[j]
        matrix[..., i, j] = ndimage.gaussian_filter(x, sigma, order, mode="nearest", truncate=6)
    return np.linalg.eigvalsh(matrix)[..., ::-1]


def skimage_eigenvalues(feature: Any, x: Any) -> Work:
    hessian = partial(feature.hessian_matrix, x, 2, "nearest", use_gaussian_derivatives=False)
    return lambda: feature.hessian_matrix_eigvals(hessian())


def tensor(x: Any) -> Any:
    d = [ndimage.sobel(x, axis, mode="nearest") / 32 for axis in range(3)]
    products = [d[i] * d[j] for i, j in zip(*np.triu_indices(3), strict=True)]
    return np.stack([ndimage.gaussian_filter(p, 2, mode="nearest") for p in products], -1)


def check_frangi(source: Any, result: Any) -> None:
    """Gamma comes from the whole image, so the one that fits a corner best stands in for it."""
    terms = []
    for sigma in (1, 2, 4):
        low, middle, high = -eigenvalues(source[:48, :48, :48].astype(float), sigma).T * sigma**2
        tube = -np.expm1(-2 * (middle / high) ** 2) * np.exp(-2 * low**2 / np.abs(middle * high))
        squares = low**2 + middle**2 + high**2
        terms.append(((tube * (middle + low > 0))[:32, :32, :32], squares[:32, :32, :32]))

    def error(gamma: float) -> float:
        scales = [tube * -np.expm1(-squares / (2 * gamma**2)) for tube, squares in terms]
        return float(np.abs(np.max(scales, axis=0).T - result[:32, :32, :32]).mean())

    least = min(map(error, np.geomspace(100, 1000, 200)))
    assert least < 0.02 * result[:32, :32, :32].mean(), "is not Frangi's measure"


def diplib_frangi(dip: Any, x: Any) -> Work:
    return lambda: dip.Supremum([dip.FrangiVesselness(x, [sigma]) for sigma in (1, 2, 4)])


def itk_frangi(sitk: Any, x: Any) -> Any:
    scales = (sitk.SmoothingRecursiveGaussian(x, sigma) for sigma in (1, 2, 4))
    return sitk.NaryMaximum([sitk.ObjectnessMeasure(scale) for scale in scales])


ROWS = [
    correlate((3, 3, 3)),
    correlate((9, 9, 9)),
    correlate((3, 3), PICTURE),
    correlate((11, 11), PICTURE),
    picture_gaussian("float32"),
    picture_gaussian("uint8"),
    Row(
        "gradient_vector",
        "gradient sigma 2, float32",
        "float32",
        lambda x: vm.gradient(x, 2),
        near(8, lambda x: np.stack(slopes(ndimage, x), -1), 1e-4),
        slopes,
        itk={"": lambda sitk, x: sitk.GradientRecursiveGaussian(x, 2)},
        separable=True,
        cpu={"diplib": call("Gradient", [2])},
    ),
    Row(
        "sobel",
        "sobel, float32",
        "float32",
        vm.sobel,
        near(1, partial(sobel, ndimage), 1e-5),
        sobel,
        itk={"": lambda sitk, x: sitk.SobelEdgeDetection(x)},
    ),
    local(
        "laplacian_of_gaussian",
        "laplacian_of_gaussian sigma 2",
        "float32",
        8,
        lambda x: vm.laplacian_of_gaussian(x, 2),
        lambda nd, x, **options: nd.gaussian_laplace(x, 2, mode="nearest", **options),
        itk={"": lambda sitk, x: sitk.LaplacianRecursiveGaussian(x, 2)},
        separable=True,
        cpu={"diplib": call("Laplace", [2])},
    ),
    local(
        "difference_of_gaussians",
        "difference_of_gaussians sigma 1",
        "float32",
        6,
        lambda x: vm.difference_of_gaussians(x, 1),
        difference,
        separable=True,
        cpu={"diplib": lambda dip, x: lambda: dip.Gauss(x, [1]) - dip.Gauss(x, [1.6])},
    ),
    Row(
        "hessian_eigenvalues",
        "hessian_eigenvalues sigma 2, float32",
        "float32",
        lambda x: vm.hessian_eigenvalues(x, 2),
        near(12, partial(eigenvalues, sigma=2), 0.005),
        cpu={"diplib": lambda dip, x: lambda: dip.Eigenvalues(dip.Hessian(x, [2]))},
        gpu={"cucim.skimage.feature": skimage_eigenvalues},
    ),
    Row(
        "structure_tensor",
        "structure_tensor sigma 2, float32",
        "float32",
        lambda x: vm.structure_tensor(x, 2),
        near(9, tensor, 1e-4),
        cpu={"diplib": call("StructureTensor", tensorSigmas=[2])},
        gpu={"cucim.skimage.feature": call("structure_tensor", 2, "nearest")},
    ),
    Row(
        "vesselness",
        "vesselness sigmas 1, 2, 4, float32",
        "float32",
        lambda x: vm.vesselness(x, [1, 2, 4]),
        check_frangi,
        itk={"": itk_frangi},
        cpu={"diplib": diplib_frangi},
        gpu={
            "cucim.skimage.filters": call("frangi", [1, 2, 4], black_ridges=False, mode="nearest")
        },
    ),
]
