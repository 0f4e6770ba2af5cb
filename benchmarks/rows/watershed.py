"""The watershed of a distance map, and the splitting of a mask."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

import voxmill as vm
from row import Row
from rows.objects import on_masks


def landscape(mask: Any) -> Any:
    """The negated distance and a marker on each of its peaks, stacked."""
    with vm.use(device="cpu"):
        distance = vm.distance(mask)
        markers = vm.label(vm.local_maxima(distance, 2, threshold=0), 3)
    return np.stack([-distance, markers], dtype=np.float32)


def flooded(both: Any) -> Any:
    heights = both.select(t=0)
    return vm.watershed(heights, both.select(t=1).astype("int32"), mask=heights < 0)


def with_skimage(segmentation: Any, both: Any) -> Callable[[], Any]:
    return partial(segmentation.watershed, both[0], both[1].astype("int32"), mask=both[0] < 0)


def with_itk(sitk: Any, both: Any) -> Callable[[], Any]:
    heights, markers = map(sitk.GetImageFromArray, (both[0], both[1].astype("uint32")))
    return partial(sitk.MorphologicalWatershedFromMarkers, heights, markers, False)


def keeps_its_markers(both: Any, result: Any) -> None:
    """On a corner, every label is that of a marker or of a neighbour, and the mask is kept to."""
    heights, markers, labels = (x[:24, :200, :200] for x in (*both, result))
    assert np.array_equal(labels[markers > 0], markers[markers > 0]), "changes markers"
    assert not labels[heights == 0].any(), "leaves the mask"
    near = np.stack([np.roll(labels, step, axis) for axis in range(3) for step in (-1, 1)])
    follows = np.where(labels > 0, (near == labels).any(0), ~near.any(0))
    assert (follows | (markers > 0) | (heights == 0))[1:-1, 1:-1, 1:-1].all(), "has gaps"


def refines_the_objects(mask: Any, result: Any) -> None:
    assert np.array_equal(result > 0, mask), "loses voxels"
    objects = ndimage.label(mask)[0]
    owners = np.zeros(result.max() + 1, objects.dtype)
    owners[result] = objects
    assert np.array_equal(owners[result], objects), "joins objects"


def split_with_skimage(segmentation: Any, mask: Any) -> Callable[[], Any]:
    return lambda: segmentation.watershed(-ndimage.distance_transform_edt(mask), mask=mask)


ROWS = [
    *on_masks(
        Row(
            "watershed",
            "watershed of the distance map",
            "float32",
            flooded,
            keeps_its_markers,
            cpu={"skimage.segmentation": with_skimage, "SimpleITK": with_itk},
            image={"axes": "tzyx"},
        ),
        landscape,
    ),
    *on_masks(
        Row(
            "split_touching",
            "split_touching",
            "bool",
            vm.split_touching,
            refines_the_objects,
            cpu={"skimage.segmentation": split_with_skimage},
        )
    ),
]
