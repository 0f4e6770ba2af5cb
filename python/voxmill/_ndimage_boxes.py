"""SciPy's sizes, footprints and origins as boxes, and the extremes over those."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import voxmill as vm
from voxmill._ndimage_call import Call, PerAxis

# How many samples a box takes before its own and after it, along the axes where it takes any.
Box: TypeAlias = dict[int, tuple[int, int]]


def box_of(call: Call, sizes: Mapping[int, int], origins: Mapping[int, Any]) -> Box:
    befores = {axis: call.before(size, origins[axis]) for axis, size in sizes.items()}
    return {axis: (own, sizes[axis] - 1 - own) for axis, own in befores.items() if sizes[axis] > 1}


def options_of(box: Box) -> PerAxis:
    return {
        axis: {"size": before + 1 + after, "origin": before - (before + 1 + after) // 2}
        for axis, (before, after) in box.items()
    }


def mirrored(boxes: list[Box]) -> list[Box]:
    return [{axis: (after, before) for axis, (before, after) in box.items()} for box in boxes]


def placed(call: Call, name: str, shape: tuple[int, ...], axes: list[int], origin: Any) -> Box:
    """The box around a footprint. As in SciPy, its axes are in the array's order."""
    if len(shape) != len(axes):
        raise RuntimeError(
            f"{call.name}: {name}.ndim ({len(shape)}) must match len(axes) ({len(axes)})"
        )
    if 0 in shape:
        raise RuntimeError(call.fault(name, f"of shape {shape}", "at least 1 along each axis"))
    origins = call.each("origin", origin, axes if len(axes) < call.ndim else sorted(axes))
    return box_of(call, dict(zip(sorted(axes), shape, strict=True)), origins)


def boxes_of(
    call: Call, name: str, footprint: NDArray[np.bool_], axes: list[int], origin: Any
) -> list[Box]:
    """One box that holds the footprint's own sample, or the lines of a cross through that."""
    whole = placed(call, name, footprint.shape, axes, origin)
    if footprint.all():
        return [whole]
    offsets = np.argwhere(footprint) - [whole.get(axis, (0, 0))[0] for axis in sorted(axes)]
    befores, afters = -offsets.min(0, initial=0), offsets.max(0, initial=0)
    box = {
        axis: (int(before), int(after))
        for axis, before, after in zip(sorted(axes), befores, afters, strict=True)
        if before or after
    }
    if len(offsets) == np.prod(befores + 1 + afters):
        return [box]
    is_on_lines = (np.count_nonzero(offsets, axis=1) <= 1).all()
    if is_on_lines and len(offsets) == 1 + np.sum(befores + afters):
        return [{axis: reach} for axis, reach in box.items()]
    raise NotImplementedError(
        call.fault(name, "of another form", "a box that holds its origin, or a cross through it")
    )


def extreme(
    call: Call,
    image: vm.Image,
    boxes: list[Box],
    modes: Mapping[int, Any],
    cval: float,
    *,
    is_maximum: bool,
) -> vm.Image:
    """The greatest or least sample in the union of `boxes`."""
    step = vm.dilate if is_maximum else vm.erode
    parts = [call.apply_in_turn(step, image, options_of(box), modes, cval=cval) for box in boxes]
    return reduce(vm.maximum if is_maximum else vm.minimum, parts)
