"""Morphology over boxes and balls."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

import voxmill as vm
from row import Peer, Row, Shape, Work, at_corners, scan

FRAME = (2160, 3840)


def ball(radius: int, ndim: int = 3) -> NDArray[np.bool_]:
    squares = (np.indices((2 * radius + 1,) * ndim) - radius) ** 2
    return np.asarray(squares.sum(0) <= radius**2)


def like(x: Any, array: NDArray[Any]) -> Any:
    """`array` in the library of `x`."""
    copy = np.empty_like(x, array.dtype, shape=array.shape)
    copy.set(array) if hasattr(copy, "set") else np.copyto(copy, array)
    return copy


def equals(reach: int, expected: Callable[[Any], Any]) -> Callable[[Any, Any], None]:
    return at_corners(reach, lambda source, result: result == expected(source))


def diplib(name: str, radius: int, shape: str) -> Peer:
    def prepare(dip: Any, x: Any) -> Work:
        image, element = dip.Image(x, None), dip.SE(2 * radius + 1, shape)
        if name.endswith("hat"):
            return partial(dip.Tophat, image, element, polarity=name.removesuffix(" hat"))
        return partial(getattr(dip, name), image, element)

    return prepare


def opencv(name: str, footprint: NDArray[np.bool_]) -> Peer:
    return lambda cv, x: partial(cv.morphologyEx, x, getattr(cv, name), footprint.astype("uint8"))


def over_ball(step: str, radius: int, scipys: str, itks: str, dips: str) -> Row:
    """SciPy would take minutes, so it only checks."""
    footprint = ball(radius)

    def work(nd: Any, x: Any) -> Any:
        return getattr(nd, scipys)(x, footprint=like(x, footprint), mode="nearest")

    return Row(
        f"{step}_ball",
        f"{step} ball radius {radius}, uint16",
        "uint16",
        lambda x: getattr(vm, step)(x, radius, footprint="ball"),
        equals(radius if step in ("dilate", "erode") else 2 * radius, partial(work, ndimage)),
        itk={"": lambda sitk, x: getattr(sitk, itks)(x, [radius] * 3)},
        cpu={"diplib": diplib(dips, radius, "elliptic")},
        gpu={"cupyx.scipy.ndimage": lambda nd, x: partial(work, nd, x)},
    )


def dilate_mask(nd: Any, x: Any) -> Any:
    return nd.binary_dilation(x, like(x, ball(5)))


def frame(dtype: str, footprint: str, radius: int) -> Row:
    array = ball(radius, 2) if footprint == "ball" else np.ones((2 * radius + 1,) * 2, bool)

    def work(nd: Any, x: Any) -> Any:
        return nd.grey_dilation(x, footprint=like(x, array), mode="nearest")

    return Row(
        f"frame_dilate_{footprint}{radius}_{dtype}",
        f"2160x3840, dilate {footprint} radius {radius}, {dtype}",
        dtype,
        lambda x: vm.dilate(x, radius, footprint=footprint),
        equals(radius, partial(work, ndimage)),
        shape=FRAME,
        cpu={"cv2": opencv("MORPH_DILATE", array)},
        gpu={"cupyx.scipy.ndimage": lambda nd, x: partial(work, nd, x)},
    )


def without_background(nd: Any, x: Any) -> Any:
    smooth = nd.uniform_filter(x.astype("float32"), 3, mode="nearest").round().astype(x.dtype)
    return x - np.minimum(x, nd.grey_opening(smooth, 101, mode="nearest"))


def check_background(source: Any, result: Any) -> None:
    corner = (slice(130),) * source.ndim
    trusted = (slice(29),) * source.ndim
    assert (result[trusted] == without_background(ndimage, source[corner])[trusted]).all()


def background(key: str, title: str, shape: Shape | None, **peers: Peer) -> Row:
    return Row(
        key,
        f"{title}subtract_background radius 50, uint16",
        "uint16",
        lambda x: vm.subtract_background(x, 50),
        check_background,
        without_background,
        shape=shape,
        cpu={"diplib": diplib("white hat", 50, "rectangular"), **peers},
    )


def peaks(nd: Any, x: Any) -> Any:
    return (x == nd.maximum_filter(x, 5, mode="nearest")) & (x > x.min())


def cells(shape: Shape, dtype: str) -> NDArray[Any]:
    return np.asarray(ndimage.label(scan(shape, "bool"))[0], dtype)


def check_labels(source: Any, result: Any) -> Any:
    """Distances to the source's objects say which voxels must have a label, and which one."""
    nearest = ndimage.distance_transform_edt(source == 0) if source.any() else np.inf
    agrees = (result == 0) & (nearest > 5)
    for label in np.unique(source[source > 0]):
        agrees |= (result == label) & (ndimage.distance_transform_edt(source != label) == nearest)
    return agrees & ((result == 0) == (nearest > 5))


def expand_labels(segmentation: Any, x: Any) -> Work:
    return partial(segmentation.expand_labels, x, 5)


ROWS = [
    over_ball("dilate", 5, "grey_dilation", "GrayscaleDilate", "Dilation"),
    Row(
        "dilate_mask",
        "dilate ball radius 5, mask",
        "bool",
        lambda x: vm.dilate(x, 5, footprint="ball"),
        equals(5, partial(dilate_mask, ndimage)),
        cpu={
            "diplib": diplib("Dilation", 5, "elliptic"),
            "SimpleITK": lambda sitk, x: partial(
                sitk.BinaryDilate, sitk.GetImageFromArray(x.view("uint8")), [5] * 3
            ),
        },
        gpu={"cupyx.scipy.ndimage": lambda nd, x: partial(dilate_mask, nd, x)},
    ),
    Row(
        "dilate_labels",
        "dilate ball radius 5, int32 labels",
        "int32",
        lambda x: vm.dilate(x, 5, footprint="ball"),
        at_corners(5, check_labels),
        cpu={"skimage.segmentation": expand_labels},
        gpu={"cucim.skimage.segmentation": expand_labels},
        source=cells,
        image={"labels": True},
    ),
    over_ball("erode", 2, "grey_erosion", "GrayscaleErode", "Erosion"),
    over_ball("opening", 2, "grey_opening", "GrayscaleMorphologicalOpening", "Opening"),
    over_ball("closing", 2, "grey_closing", "GrayscaleMorphologicalClosing", "Closing"),
    over_ball("top_hat", 2, "white_tophat", "WhiteTopHat", "white hat"),
    over_ball("black_hat", 2, "black_tophat", "BlackTopHat", "black hat"),
    over_ball(
        "morphological_gradient",
        2,
        "morphological_gradient",
        "MorphologicalGradient",
        "MorphologicalGradientMagnitude",
    ),
    background("background", "", None),
    background(
        "frame_background",
        "2160x3840, ",
        FRAME,
        cv2=opencv("MORPH_TOPHAT", np.ones((101, 101), bool)),
    ),
    Row(
        "local_maxima",
        "local_maxima radius 2, float32",
        "float32",
        lambda x: vm.local_maxima(x, 2),
        equals(2, partial(peaks, ndimage)),
        peaks,
        cpu={"diplib": diplib("Dilation", 2, "rectangular")},
    ),
    *(frame(dtype, shape, 5) for dtype in ("uint8", "float32") for shape in ("box", "ball")),
]
