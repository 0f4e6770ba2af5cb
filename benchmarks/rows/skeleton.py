"""Centre lines."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

import voxmill as vm
from row import Row, Shape, scan
from rows.objects import FRAME, blobs, on_masks


def is_thin(source: Any, result: Any) -> None:
    """The lines lie in the objects. A part is thinned again to see that it keeps its topology."""
    assert not result[source == 0].any(), "leaves the objects"
    assert result.any() == source.any(), "is empty"
    if source.dtype == bool:
        assert np.array_equal(vm.skeletonize(result), result), "is thick"
    part = np.pad(source[(slice(0, 48 if source.ndim == 3 else 500),) * source.ndim] > 0, 1)
    lines, box = vm.skeletonize(part), np.ones((3,) * part.ndim)
    assert ndimage.label(lines, box)[1] == ndimage.label(part, box)[1], "has other objects"
    assert ndimage.label(~lines)[1] == ndimage.label(~part)[1], "has other cavities"


def with_skimage(morphology: Any, x: Any) -> Callable[[], Any]:
    return partial(morphology.skeletonize, x)


def with_diplib(dip: Any, x: Any) -> Callable[[], Any]:
    # It does not thin from the image's edge.
    return partial(dip.EuclideanSkeleton, dip.Image(np.pad(x, 4), None), "one neighbor")


def with_simpleitk(sitk: Any, x: Any) -> Callable[[], Any]:
    return partial(sitk.BinaryThinning, sitk.GetImageFromArray(x.view(np.uint8)))


def touching_labels(shape: Shape, dtype: str) -> Any:
    return (blobs(shape) * (1 + np.arange(shape[-1], dtype=dtype) // 40)).astype(dtype)


PEERS = {"skimage.morphology": with_skimage, "diplib": with_diplib}

ROWS = [
    *on_masks(Row("skeletonize", "skeletonize", "bool", vm.skeletonize, is_thin, cpu=PEERS)),
    Row(
        "skeletonize_labels",
        "skeletonize, touching labels",
        "int32",
        vm.skeletonize,
        is_thin,
        source=touching_labels,
        image={"labels": True},
    ),
    Row(
        "skeletonize2d",
        "skeletonize, 2160x3840 mask",
        "bool",
        vm.skeletonize,
        is_thin,
        shape=FRAME,
        source=scan,
        cpu={**PEERS, "SimpleITK": with_simpleitk},
        gpu={"cucim.skimage.morphology": lambda morphology, x: partial(morphology.thin, x)},
    ),
]
