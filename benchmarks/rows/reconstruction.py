"""Grey reconstruction."""

from functools import partial
from typing import Any

import numpy as np
from skimage.morphology import h_maxima, reconstruction

import voxmill as vm
from row import Row
from rows.objects import on_a_corner, on_masks

DEPTH = 200


def lowered(x: Any, depth: int) -> Any:
    return vm.reconstruct(x - depth, x)


def with_skimage(module: Any, x: Any, depth: int) -> Any:
    return partial(module.reconstruction, x - depth, x)


def with_diplib(dip: Any, x: Any, depth: int) -> Any:
    return partial(dip.MorphologicalReconstruction, x - depth, x, x.ndim)


def reconstruct(key: str, title: str, depth: int) -> Row:
    work = partial(lowered, depth=depth)
    return Row(
        key,
        title,
        "float32",
        work,
        on_a_corner(work, lambda x: reconstruction(x - depth, x)),
        itk={"": lambda sitk, x: sitk.ReconstructionByDilation(x - depth, x, True)},
        lazy=True,
        cpu={
            "diplib": partial(with_diplib, depth=depth),
            "skimage.morphology": partial(with_skimage, depth=depth),
        },
    )


def hills(mask: Any) -> Any:
    """The distance map, with one higher voxel whose level spreads along the longest path."""
    heights = np.minimum(vm.distance(mask), 50)
    heights.flat[np.argmax(mask)] += 1
    return heights


def peaks(dtype: str) -> Row:
    work = partial(vm.h_maxima, h=DEPTH)
    return Row(
        f"h_maxima_{dtype}",
        f"h_maxima {DEPTH}, {dtype}",
        dtype,
        work,
        on_a_corner(work, lambda x: h_maxima(x, DEPTH)),
        itk={"": lambda sitk, x: sitk.HConvex(x, DEPTH, True) >= DEPTH},
        cpu={
            "diplib": lambda dip, x: partial(dip.HMaxima, x, DEPTH, x.ndim),
            "skimage.morphology": lambda module, x: partial(module.h_maxima, x, DEPTH),
        },
    )


ROWS = [
    reconstruct("reconstruct", "reconstruct, float32", DEPTH),
    *on_masks(reconstruct("reconstruct_hills", "reconstruct of distances", 1), hills),
    peaks("float32"),
    peaks("uint16"),
]
