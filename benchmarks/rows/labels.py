"""Renumbering, outlining and comparing labels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

import voxmill as vm
from row import Row, Shape, at_corners
from rows.measure import Table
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


def scores(x: Any, hausdorff: bool = True) -> Table:
    """Against the same objects, a voxel further along y."""
    return Table(vm.overlap(x[:, 1:], x[:, :-1], hausdorff))


def has_dice(source: Any, result: Any) -> None:
    a, b = source[:, 1:], source[:, :-1]
    counts = [np.count_nonzero(each) for each in (a, b, (a == b) & (a > 0))]
    assert result[1:4].sum(1).tolist() == counts, "has wrong counts"
    total = result[1] + result[2]
    assert np.allclose(result[4] * total, 2 * result[3]), "has a wrong Dice coefficient"


def with_itk(sitk: Any, x: Any, hausdorff: bool = True) -> Callable[[], Any]:
    pair = [sitk.GetImageFromArray(part.astype("uint16")) for part in (x[:, 1:], x[:, :-1])]
    filters = [sitk.LabelOverlapMeasuresImageFilter()]
    filters += [sitk.HausdorffDistanceImageFilter()] * hausdorff
    return lambda: [each.Execute(*pair) for each in filters]


ROWS = [
    *on_masks(relabel("relabel", "relabel"), with_gaps),
    relabel("relabel_sparse", "relabel, blobs with values up to 2e9", source=scattered),
    *on_masks(boundaries("inner"), vm.label),
    boundaries("outer"),
    *on_masks(Row("overlap", "overlap", "bool", scores, has_dice, cpu={"SimpleITK": with_itk})),
    Row(
        "overlap_labels",
        "overlap without hausdorff, labels",
        "int32",
        partial(scores, hausdorff=False),
        has_dice,
        cpu={"SimpleITK": partial(with_itk, hausdorff=False)},
        source=labelled,
    ),
]
