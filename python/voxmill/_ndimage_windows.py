"""SciPy's sizes, footprints, structures and origins as windows, and the extremes over those."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import voxmill as vm
from voxmill._ndimage_call import Call, PerAxis

# How many samples a box takes before its own and after it, along the axes where it takes any.
Box: TypeAlias = dict[int, tuple[int, int]]


class Window(NamedTuple):
    box: Box
    #: Over the axes of the box in their order: a footprint, or heights. None for the whole box.
    array: NDArray[Any] | None = None

    def mirrored(self) -> "Window":
        box = {axis: (after, before) for axis, (before, after) in self.box.items()}
        return Window(box, None if self.array is None else np.flip(self.array))

    def per_axis(self) -> PerAxis:
        """The options of a step that differ from axis to axis."""
        options = {}
        for axis, (before, after) in self.box.items():
            size = before + 1 + after
            options[axis] = {"origin": before - size // 2}
            if self.array is None:
                options[axis]["size"] = size
        return options

    def shared(self) -> dict[str, Any]:
        """The others."""
        if self.array is None:
            return {}
        return {"footprint" if self.array.dtype == bool else "heights": self.array}


def box_of(call: Call, sizes: Mapping[int, int], origins: Mapping[int, Any]) -> Box:
    befores = {axis: call.before(size, origins[axis]) for axis, size in sizes.items()}
    return {axis: (own, sizes[axis] - 1 - own) for axis, own in befores.items() if sizes[axis] > 1}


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


def window_of(call: Call, name: str, array: NDArray[Any], axes: list[int], origin: Any) -> Window:
    box = placed(call, name, array.shape, axes, origin)
    if array.dtype == bool and array.all():
        return Window(box)
    if not axes:
        raise NotImplementedError(call.fault(name, "of rank 0", "of rank 1 or more, or flat"))
    return Window(box, array.squeeze()) if box else Window({axes[0]: (0, 0)}, array.reshape(1))


def extreme(
    call: Call,
    image: vm.Image,
    window: Window,
    modes: Mapping[int, Any],
    cval: float,
    *,
    is_dilation: bool,
) -> vm.Image:
    """The dilation, which mirrors the window, or the erosion. Only a box takes several modes."""
    step = vm.dilate if is_dilation else vm.erode
    box, array = window
    if array is None:
        return call.apply_in_turn(step, image, window.per_axis(), modes, cval=cval)
    if len(box) <= 4:
        mode = call.mode(next(iter(modes.values())))
        return call.apply(step, image, window.per_axis(), mode=mode, cval=cval, **window.shared())

    # A step takes four axes, so each slice of the window works on a shifted image.
    def over(image: vm.Image, window: Window) -> vm.Image:
        return extreme(call, image, window, modes, cval, is_dilation=is_dilation)

    (first, reach), *others = box.items()
    parts = [
        over(over(image, Window({first: reach}, shift)), Window(dict(others), part))
        for shift, part in zip(np.eye(len(array), dtype=bool), array, strict=True)
        if (part if part.dtype == bool else part > -np.inf).any()
    ]
    return reduce(vm.maximum if is_dilation else vm.minimum, parts)
