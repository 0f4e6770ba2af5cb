"""SciPy's binary morphology."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import voxmill as vm
from voxmill._ndimage_call import Call, library_of, on_host
from voxmill._ndimage_windows import Window, extreme, window_of

__all__ = [
    "binary_closing",
    "binary_dilation",
    "binary_erosion",
    "binary_fill_holes",
    "binary_opening",
    "binary_propagation",
    "generate_binary_structure",
]


def generate_binary_structure(rank: int, connectivity: int) -> NDArray[np.bool_]:
    """The neighbours that are one step away along at most `connectivity` axes, and the centre."""
    steps = np.count_nonzero(np.indices((3,) * max(rank, 0)) != 1, axis=0)
    return np.asarray(steps <= max(connectivity, 1))


def _repeat(
    call: Call,
    image: vm.Image,
    window: Window,
    iterations: int,
    mask: vm.Image | None,
    border: bool,
    *,
    is_dilation: bool,
) -> vm.Image:
    modes = dict.fromkeys(range(call.ndim), "constant")

    def step(old: vm.Image, window: Window) -> vm.Image:
        if window.array is None or window.array.any():
            new = extreme(call, old, window, modes, border, is_dilation=is_dilation)
        else:
            new = old != old if is_dilation else old == old
        return new if mask is None else vm.where(mask, new, old)

    if window.array is None and mask is None:
        # The iterations of a box add up to one box, which need not be longer than the array.
        def grown(reach: int, axis: int) -> int:
            length: int = call.input.shape[axis]
            return min(reach * (iterations if iterations > 0 else length), length)

        box = {axis: (grown(i, axis), grown(j, axis)) for axis, (i, j) in window.box.items()}
        return step(image, Window(box))
    # Now and then it looks whether the last step changed anything.
    done = 0
    while True:
        count = min(32, iterations - done) if iterations > 0 else 8
        for _ in range(count):
            old, image = image, step(image, window)
        done += count
        if done == iterations:
            return image
        old, image = vm.compute(old, image)
        if not call.pixels(image != old).any():
            return image


def _structure(given: Any, axes: Any) -> Any:
    return generate_binary_structure(len(axes), 1) if given is None else on_host(given, bool)


def _connectivity(call: Call, structure: Any, window: Window, axes: Any) -> int | None:
    """What a step on objects takes for this structure, if it is one of the usual and centred."""
    # Those steps take an axis of length 1 to have no edge.
    is_plain = all(window.box.get(a) == (1, 1) and call.input.shape[a] > 1 for a in axes)
    for k in range(1, len(axes) + 1) if is_plain and len(axes) <= 4 else ():
        if np.array_equal(generate_binary_structure(len(axes), k), structure):
            return k
    return None


def _call(name: str, input: Any, output: Any) -> Call:
    is_array = isinstance(output, library_of(output).ndarray)
    if is_array and output.dtype.kind == "c":
        raise TypeError(f"{name}: output is complex, but must be real")
    return Call(name, input, output if is_array else bool)


def _morphology(
    name: str,
    turns: str,
    input: Any,
    structure: Any,
    iterations: int,
    mask: Any,
    output: Any,
    border_value: int,
    origin: Any,
    axes: Any,
) -> Any:
    """Takes each of `turns`: erode or dilate."""
    call = _call(name, input, output)
    if not hasattr(iterations, "__index__"):
        raise TypeError(call.fault("iterations", iterations, "an integer"))
    count, axes = operator.index(iterations), call.axes(axes)
    structure = _structure(structure, axes)
    window = window_of(call, "structure", structure, axes, origin)
    image = call.open(window.box)
    image = image if image.dtype == bool else image != 0
    if mask is not None:
        mask = call.xp.asarray(mask, bool)
        if mask.shape != call.input.shape:
            raise RuntimeError(call.fault("mask", f"of shape {mask.shape}", f"{call.input.shape}"))
        mask = call.image(mask)
    connectivity = _connectivity(call, structure, window, axes) if count < 1 else None
    if turns == "dilate" and mask is not None and connectivity:
        if border_value:
            image = _repeat(call, image, window, 1, mask, True, is_dilation=True)
        levels = vm.where(image, 2, mask)
        shared = {"low": 0, "high": 1, "connectivity": connectivity}
        return call.finish(call.apply(vm.hysteresis, levels, {a: {} for a in axes}, **shared))
    for turn in turns.split():
        is_dilation = turn == "dilate"
        image = _repeat(
            call, image, window, count, mask, bool(border_value), is_dilation=is_dilation
        )
    return call.finish(image)


def binary_erosion(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Any:
    """Erodes `iterations` times, or if that is below 1 until nothing changes."""
    rest = (structure, iterations, mask, output, border_value, origin, axes)
    return _morphology("binary_erosion", "erode", input, *rest)


def binary_dilation(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Any:
    """Dilates `iterations` times, or if that is below 1 until nothing changes."""
    rest = (structure, iterations, mask, output, border_value, origin, axes)
    return _morphology("binary_dilation", "dilate", input, *rest)


def binary_opening(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Any:
    """Erosions and then as many dilations."""
    rest = (structure, iterations, mask, output, border_value, origin, axes)
    return _morphology("binary_opening", "erode dilate", input, *rest)


def binary_closing(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Any:
    """Dilations and then as many erosions."""
    rest = (structure, iterations, mask, output, border_value, origin, axes)
    return _morphology("binary_closing", "dilate erode", input, *rest)


def binary_propagation(
    input: Any,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Dilates within `mask` until nothing changes."""
    rest = (structure, -1, mask, output, border_value, origin, axes)
    return _morphology("binary_propagation", "dilate", input, *rest)


def binary_fill_holes(
    input: Any, structure: Any = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> Any:
    """Fills the background that cannot be reached from outside. Gives None if there is `output`."""
    call = _call("binary_fill_holes", input, output)
    axes = call.axes(axes)
    structure = _structure(structure, axes)
    window = window_of(call, "structure", structure, axes, origin)
    image = call.open(window.box)
    if connectivity := _connectivity(call, structure, window, axes):
        filled = call.apply(vm.fill_holes, image, {a: {} for a in axes}, connectivity=connectivity)
    else:
        background = image == 0
        nothing = background != background
        filled = ~_repeat(call, nothing, window, -1, background, True, is_dilation=True)
    result = call.finish(filled)
    return None if result is output else result
