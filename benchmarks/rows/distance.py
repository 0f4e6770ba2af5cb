"""Distance transforms."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

import voxmill as vm
from row import Row, Shape, at_corners
from rows.objects import FRAME, blobs, on_masks

SPACING = (2.5, 0.68359375, 0.68359375)


def few_holes(shape: Shape, dtype: str) -> Any:
    mask = np.ones(shape, dtype)
    mask[tuple(np.random.default_rng(0).integers(0, shape, (20, len(shape))).T)] = False
    return mask


def one_ball(shape: Shape, dtype: str) -> Any:
    """The ellipsoid that fills the image."""
    grids = np.ix_(*(np.linspace(-1, 1, length, dtype=np.float32) for length in shape))
    return np.asarray(sum(grid**2 for grid in grids) < 1, dtype)


def is_nearest(spacing: Any = 1, signed: bool = False) -> Callable[[Any, Any], None]:
    """Checks some voxels, each against all that lie within its distance."""

    def check(source: Any, result: Any) -> None:
        steps = np.ones(source.ndim) * spacing
        for at in np.random.default_rng(0).integers(0, source.shape, (24, source.ndim)):
            own, length = source[tuple(at)], float(result[tuple(at)])
            reach = np.minimum(abs(length) / steps + 1, source.shape).astype(int)
            start = np.maximum(at - reach, 0)
            part = source[tuple(map(slice, start, at + reach + 1))]
            offsets = (np.argwhere(part != own) + start - at) * steps
            least = np.sqrt((offsets**2).sum(1).min(initial=np.inf))
            assert np.isclose(length, least if own else -least if signed else 0), "is not the least"

    return check


def maurer(sitk: Any, x: Any) -> Any:
    return sitk.SignedMaurerDistanceMap(x, squaredDistance=False, useImageSpacing=True)


def with_edt(function: str, **options: Any) -> dict[str, Any]:
    return {"edt": lambda edt, x: partial(getattr(edt, function), x, parallel=0, **options)}


def with_cucim(**options: Any) -> dict[str, Any]:
    return {
        "cucim.core.operations.morphology": lambda cucim, x: partial(
            cucim.distance_transform_edt, x, **options
        )
    }


def expansion(distance: int) -> Row:
    def peer(segmentation: Any, x: Any) -> Callable[[], Any]:
        return partial(segmentation.expand_labels, x, distance)

    def agree(source: Any, result: Any) -> Any:
        reached = source.any() & (ndimage.distance_transform_edt(source == 0) <= distance)
        return ((result != 0) == reached) & ((source == 0) | (result == source))

    return Row(
        f"expand_labels{distance}",
        f"expand_labels by {distance}, int32",
        "int32",
        lambda x: vm.expand_labels(x, distance),
        at_corners(distance, agree),
        cpu={"skimage.segmentation": peer},
        gpu={"cucim.skimage.segmentation": peer},
        source=labelled,
    )


def labelled(shape: Shape, dtype: str) -> Any:
    return vm.label(blobs(shape), dtype=dtype)


def as_bytes(source: Callable[[Shape, str], Any]) -> Callable[[Shape, str], Any]:
    return lambda shape, dtype: source(shape, "bool").view(dtype)


# The masks are bytes, as SimpleITK has no bool.
DISTANCE = Row(
    "distance",
    "distance",
    "uint8",
    vm.distance,
    is_nearest(),
    itk={"Maurer": maurer},
    cpu=with_edt("edt"),
    gpu=with_cucim(),
    source=as_bytes(blobs),
)


def variant(key: str, title: str, **changes: Any) -> Row:
    return replace(DISTANCE, key=f"distance_{key}", title=f"distance, {title}", **changes)


ROWS = [
    *on_masks(DISTANCE, lambda mask: mask.view("uint8")),
    variant("few", "20 voxels of background", source=few_holes),
    variant("ball", "one large ball", source=one_ball),
    variant("2d", "one large disc, 2160x3840", source=one_ball, shape=FRAME),
    variant(
        "spaced",
        "blobs, unequal spacing",
        voxmill=lambda x: vm.distance(x, spacing=SPACING),
        check=is_nearest(SPACING),
        itk={},
        cpu=with_edt("edt", anisotropy=SPACING),
        gpu=with_cucim(sampling=SPACING),
    ),
    variant(
        "signed",
        "blobs, signed",
        voxmill=lambda x: vm.distance(x, signed=True),
        check=is_nearest(signed=True),
        cpu=with_edt("sdf"),
        gpu={},
    ),
    variant(
        "labels",
        "labelled blobs",
        dtype="int32",
        source=labelled,
        image={"labels": True},
        itk={},
        gpu={},
    ),
    expansion(5),
    expansion(40),
]
