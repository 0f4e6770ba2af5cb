"""Renumbering, outlining and comparing labels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

import voxmill as vm
from row import Row, Shape, at_corners
from rows.objects import blobs, on_masks


def labelled(shape: Shape, dtype: str) -> Any:
    return vm.label(blobs(shape), dtype=dtype)


def scattered(shape: Shape, dtype: str) -> Any:
    return labelled(shape, dtype) * np.array(1_000_003, dtype)


def with_gaps(mask: Any) -> Any:
    return vm.label(mask) * 2


def is_renumbered(source: Any, result: Any) -> None:
    step = source[source > 0].min(initial=source.max() + 1)
    assert np.array_equal(result, source // step), "is not the labels in their order"


def relabel(key: str, title: str, **more: Any) -> Row:
    def sequential(segmentation: Any, x: Any) -> Callable[[], Any]:
        return partial(segmentation.relabel_sequential, x)

    return Row(
        key,
        title,
        "int32",
        vm.relabel,
        is_renumbered,
        itk={"": lambda sitk, x: sitk.RelabelComponent(x, sortByObjectSize=False)},
        cpu={"skimage.segmentation": sequential},
        gpu={"cucim.skimage.segmentation": sequential},
        **more,
    )


def boundaries(mode: Any) -> Row:
    def agree(source: Any, result: Any) -> Any:
        """The blobs do not touch by faces, so the outer boundary holds the background's side."""
        faces = ndimage.generate_binary_structure(3, 1)
        thick = ndimage.morphological_gradient(source, footprint=faces) > 0
        if mode == "outer":
            return np.where(source > 0, result <= thick, result == thick)
        return result == thick & (source > 0)

    def find(segmentation: Any, x: Any) -> Callable[[], Any]:
        return partial(segmentation.find_boundaries, x, mode=mode)

    return Row(
        f"boundaries_{mode}",
        f"boundaries, {mode}",
        "int32",
        lambda x: vm.boundaries(x, mode),
        at_corners(1, agree),
        itk={"": lambda sitk, x: sitk.LabelContour(x)} if mode == "inner" else {},
        cpu={"skimage.segmentation": find},
        gpu={"cucim.skimage.segmentation": find},
        source=labelled,
    )


ROWS = [
    *on_masks(relabel("relabel", "relabel"), with_gaps),
    relabel("relabel_sparse", "relabel, blobs with values up to 2e9", source=scattered),
    *on_masks(boundaries("inner"), vm.label),
    boundaries("outer"),
]
