"""The patterns that most other filters are built on."""

from typing import Any

import numpy as np
from scipy import ndimage

import voxmill as vm
from row import Row, Shape, at_corners, local


def gaussian(sigma: int, key: str = "", title: str = "", shape: Shape | None = None) -> Row:
    return local(
        key or f"gaussian{sigma}",
        f"{title}gaussian sigma {sigma}",
        "float32",
        4 * sigma,
        lambda x: vm.gaussian(x, sigma),
        lambda nd, x, **options: nd.gaussian_filter(x, sigma, mode="nearest", **options),
        itk={
            "recursive": lambda sitk, x: sitk.SmoothingRecursiveGaussian(x, sigma),
            "discrete": lambda sitk, x: sitk.DiscreteGaussian(x, sigma**2),
        },
        separable=True,
        shape=shape,
    )


def dilate(radius: int) -> Row:
    return local(
        f"dilate{radius}",
        f"dilate box radius {radius}",
        "uint16",
        radius,
        lambda x: vm.dilate(x, radius),
        lambda nd, x: nd.maximum_filter(x, 2 * radius + 1, mode="nearest"),
        itk={"": lambda sitk, x: sitk.GrayscaleDilate(x, [radius] * 3, sitk.sitkBox)},
    )


def difference_of_gaussians(nd: Any, x: Any, **options: Any) -> Any:
    x = x.astype(np.float32)
    narrow, wide = (nd.gaussian_filter(x, sigma, mode="nearest", **options) for sigma in (1, 2))
    return narrow - wide


def marks_the_blobs(source: Any, result: Any) -> Any:
    difference = difference_of_gaussians(ndimage, source)
    return (result == (difference > 10)) | np.isclose(difference, 10, rtol=0, atol=0.01)


def check_otsu(source: Any, threshold: Any) -> None:
    """No other threshold separates the two classes better."""
    counts = np.bincount(source.ravel()).astype(float)
    below, moment = np.cumsum(counts), np.cumsum(counts * np.arange(counts.size))
    pairs = below * (below[-1] - below)
    between = (moment[-1] * below - moment * below[-1]) ** 2 / np.where(pairs > 0, pairs, np.inf)
    assert between[int(threshold)] >= between.max() * (1 - 1e-9), "is not Otsu's threshold"


ROWS = [
    gaussian(1),
    gaussian(2),
    gaussian(8),
    local(
        "mean",
        "mean radius 3",
        "float32",
        3,
        lambda x: vm.mean(x, 3),
        lambda nd, x, **options: nd.uniform_filter(x, 7, mode="nearest", **options),
        itk={"": lambda sitk, x: sitk.BoxMean(x, [3] * 3)},
        separable=True,
    ),
    Row(
        "fused",
        "gaussian(1) - gaussian(2) > 10, a uint16 `Image`",
        "uint16",
        lambda x: vm.gaussian(x, 1) - vm.gaussian(x, 2) > 10,
        at_corners(8, marks_the_blobs),
        lambda nd, x, **options: difference_of_gaussians(nd, x, **options) > 10,
        itk={
            "": lambda sitk, x: (
                sitk.SmoothingRecursiveGaussian(x, 1) - sitk.SmoothingRecursiveGaussian(x, 2) > 10
            )
        },
        separable=True,
        lazy=True,
    ),
    local(
        "median",
        "median radius 1",
        "uint16",
        1,
        lambda x: vm.median(x, 1),
        lambda nd, x: nd.median_filter(x, 3, mode="nearest"),
        itk={"": lambda sitk, x: sitk.Median(x, [1] * 3)},
    ),
    dilate(5),
    dilate(25),
    local(
        "gradient",
        "gradient_magnitude sigma 2",
        "float32",
        8,
        lambda x: vm.gradient_magnitude(x, 2),
        lambda nd, x, **options: nd.gaussian_gradient_magnitude(x, 2, mode="nearest", **options),
        itk={"": lambda sitk, x: sitk.GradientMagnitudeRecursiveGaussian(x, 2)},
        separable=True,
    ),
    Row(
        "otsu",
        "otsu, uint16",
        "uint16",
        vm.otsu,
        check_otsu,
        itk={"": lambda sitk, x: sitk.OtsuThreshold(x)},
        skimage=lambda filters, x: filters.threshold_otsu(x),
    ),
    gaussian(2, "small", "one call on 256x256, ", (256, 256)),
]
