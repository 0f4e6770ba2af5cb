"""The work that is timed: what Voxmill does, what its peers do, and how a result is checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

import voxmill as vm

Shape = tuple[int, ...]


@cache
def scan(shape: Shape, dtype: str) -> NDArray[Any]:
    """Bright blobs with sharp edges on a dark ground, under noise."""
    if dtype != "float32":
        return scan(shape, "float32").round().astype(dtype)
    waves = np.ones((), np.float32)
    for axis, length in enumerate(shape):
        waves = waves[..., None] * np.sin(np.arange(length, dtype=np.float32) / (9 + 4 * axis) + 1)
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    pixels: NDArray[Any] = 800 + 200 * waves + np.float32(1200) * (waves > 0.2) + 60 * noise
    return pixels


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    dtype: str
    #: Takes an array or an image.
    voxmill: Callable[[Any], Any]
    #: Asserts that the second array is the right result for the first.
    check: Callable[[Any, Any], None]
    #: The work in SciPy's API, which CuPy and cuCIM share. Takes the module, an array and options.
    ndimage: Callable[..., Any] | None = None
    #: The work in SimpleITK, by each method that may be the fastest. Takes the module and an image.
    itk: Mapping[str, Callable[[Any, Any], Any]] = field(default_factory=dict)
    #: The work in scikit-image's filters, which cuCIM also has. Takes the module and an array.
    skimage: Callable[[Any, Any], Any] | None = None
    #: Whether cuCIM offers a choice of algorithm.
    separable: bool = False
    #: Whether Voxmill is given an `Image`, so that steps fuse.
    lazy: bool = False
    #: None for the volume that the run chooses.
    shape: Shape | None = None


def at_corners(reach: int, agree: Callable[[Any, Any], Any]) -> Callable[[Any, Any], None]:
    """Checks blocks at the two ends of the diagonal and its middle; SciPy is slow on the whole."""

    def check(source: Any, result: Any) -> None:
        side = 48 + 2 * reach
        for part in (0, 0.5, 1):
            starts = [int(max(length - side, 0) * part) for length in source.shape]
            block = tuple(slice(start, start + side) for start in starts)
            trusted = tuple(
                slice(reach if start > 0 else 0, side - reach if start + side < length else None)
                for start, length in zip(starts, source.shape, strict=True)
            )
            assert agree(source[block], result[block])[trusted].all(), "differs from SciPy"

    return check


def local(
    key: str,
    title: str,
    dtype: str,
    reach: int,
    voxmill: Callable[[Any], Any],
    scipy: Callable[..., Any],
    **more: Any,
) -> Row:
    def agree(source: Any, result: Any) -> Any:
        return np.isclose(result, scipy(ndimage, source), rtol=0, atol=0.01)

    return Row(key, f"{title}, {dtype}", dtype, voxmill, at_corners(reach, agree), scipy, **more)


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
