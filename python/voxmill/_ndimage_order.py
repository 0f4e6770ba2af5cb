"""SciPy's minima, maxima, ranks and grey morphology."""

import math
import operator
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

import voxmill as vm
from voxmill._ndimage_boxes import box_of, boxes_of, extreme, mirrored, options_of, placed
from voxmill._ndimage_call import Call, is_sequence, on_host

__all__ = [
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "maximum_filter",
    "maximum_filter1d",
    "median_filter",
    "minimum_filter",
    "minimum_filter1d",
    "percentile_filter",
    "rank_filter",
]


def _open(call: Call, axes: Collection[int], modes: Any, cval: float) -> tuple[vm.Image, float]:
    """The input, in a type that holds the border's value, and that value."""
    image = call.open(axes)
    if not any(call.mode(modes[axis]) == "constant" for axis in axes):
        return image, 0
    cval, dtype = float(cval), image.dtype
    if dtype.kind == "f":
        is_held = call.dtype.char == "f" or cval == 0 or dtype.char == "d"
    else:
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        # The step takes the nearest float for the greatest 64-bit integer.
        is_held = cval.is_integer() and float(low) <= cval <= float(high)
    return image if is_held else image.astype("float64"), cval


def _check_window(call: Call, size: Any, footprint: Any) -> None:
    if size is None and footprint is None:
        raise RuntimeError(call.fault("size", None, "given if footprint is not"))
    if size is not None and footprint is not None:
        warnings.warn("ignoring size because footprint is set", UserWarning, stacklevel=4)


def _check_one_mode(call: Call, mode: Any) -> None:
    if is_sequence(mode):
        raise RuntimeError(call.fault("mode", mode, "one name, as the filter is not separable"))


def _extremes(
    call: Call,
    turns: str,
    size: Any,
    footprint: Any,
    structure: Any,
    mode: Any,
    cval: float,
    origin: Any,
    axes: Any,
) -> Any:
    """Takes each of `turns`: min, max, or dilate, which is max over the mirrored footprint."""
    if call.name.startswith("grey") and size is None and footprint is None and structure is None:
        raise ValueError(call.fault("size", None, "given if footprint and structure are not"))
    axes = call.axes(axes)
    if structure is None or footprint is not None:
        _check_window(call, size, footprint)
    if footprint is not None:
        footprint = on_host(footprint, bool)
        if not footprint.any():
            raise ValueError(call.fault("footprint", "all zero", "non-zero somewhere"))
    if structure is not None:
        structure = on_host(structure, float)
        footprint = np.ones(structure.shape, bool) if footprint is None else footprint
        if structure.shape != footprint.shape:
            raise RuntimeError(call.fault("structure", structure.shape, "of the footprint's shape"))
        if structure[footprint].any():
            raise NotImplementedError(call.fault("structure", "not flat", "all zero or None"))
    if footprint is None or (structure is None and footprint.all()):
        sizes = call.each("size", size if footprint is None else footprint.shape, axes)
        sizes = {axis: int(own) for axis, own in sizes.items() if own > 1}
        boxes = [box_of(call, sizes, call.each("origin", origin, axes))]
    else:
        _check_one_mode(call, mode)
        boxes = boxes_of(call, "footprint", footprint, axes, origin)
    modes = call.each("mode", mode, axes)
    image, cval = _open(call, {axis for box in boxes for axis in box}, modes, cval)
    for turn in turns.split():
        own = mirrored(boxes) if turn == "dilate" else boxes
        image = extreme(call, image, own, modes, cval, is_maximum=turn != "min")
    return call.finish(image)


def _extreme1d(
    call: Call, turn: str, size: int, axis: int, mode: str, cval: float, origin: int
) -> Any:
    axis = call.axis(axis)
    if size < 1:
        raise RuntimeError(call.fault("size", size, "at least 1"))
    call.before(operator.index(size), origin)
    return _extremes(call, turn, size, None, None, call.mode(mode), cval, origin, axis)


def _rank(
    call: Call,
    choose: Callable[[int], int],
    size: Any,
    footprint: Any,
    mode: Any,
    cval: float,
    origin: Any,
    axes: Any,
) -> Any:
    """`choose` gives the rank for a number of samples."""
    _check_window(call, size, footprint)
    axes = call.axes(axes)
    if footprint is None:
        shape = tuple(map(operator.index, call.each("size", size, axes).values()))
        if any(own < 0 for own in shape):
            raise ValueError(call.fault("size", size, "positive"))
        box = placed(call, "size", shape, axes, origin)
    else:
        box, *others = boxes_of(call, "footprint", on_host(footprint, bool), axes, origin)
        if others:
            raise NotImplementedError(call.fault("footprint", "a cross", "a box"))
    count = math.prod(before + 1 + after for before, after in box.values())
    rank = choose(count)
    if not -count <= rank < count:
        raise RuntimeError(call.fault("rank", rank, f"from {-count} to {count - 1}"))
    rank %= count
    modes = call.each("mode", mode, axes)
    image, cval = _open(call, box, modes, cval)
    if rank in (0, count - 1):
        return call.finish(extreme(call, image, [box], modes, cval, is_maximum=rank > 0))
    _check_one_mode(call, mode)
    return call.finish(
        call.apply(vm.rank, image, options_of(box), rank=rank, mode=call.mode(mode), cval=cval)
    )


def minimum_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """The least of `size` samples along one axis."""
    call = Call("minimum_filter1d", input, output)
    return _extreme1d(call, "min", size, axis, mode, cval, origin)


def minimum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The least sample of a box or a cross."""
    call = Call("minimum_filter", input, output)
    return _extremes(call, "min", size, footprint, None, mode, cval, origin, axes)


def maximum_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """The greatest of `size` samples along one axis."""
    call = Call("maximum_filter1d", input, output)
    return _extreme1d(call, "max", size, axis, mode, cval, origin)


def maximum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The greatest sample of a box or a cross."""
    call = Call("maximum_filter", input, output)
    return _extremes(call, "max", size, footprint, None, mode, cval, origin, axes)


def grey_erosion(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The least sample of a box or a cross."""
    call = Call("grey_erosion", input, output)
    return _extremes(call, "min", size, footprint, structure, mode, cval, origin, axes)


def grey_dilation(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The greatest sample of a mirrored box or cross."""
    call = Call("grey_dilation", input, output)
    return _extremes(call, "dilate", size, footprint, structure, mode, cval, origin, axes)


def grey_opening(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """An erosion and then a dilation."""
    call = Call("grey_opening", input, output)
    return _extremes(call, "min dilate", size, footprint, structure, mode, cval, origin, axes)


def grey_closing(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """A dilation and then an erosion."""
    call = Call("grey_closing", input, output)
    return _extremes(call, "dilate min", size, footprint, structure, mode, cval, origin, axes)


def rank_filter(
    input: Any,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The sample at `rank` in a sorted box; -1 is the greatest."""
    call = Call("rank_filter", input, output)
    return _rank(call, lambda _: operator.index(rank), size, footprint, mode, cval, origin, axes)


def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The middle sample of a box, or the upper of two."""
    call = Call("median_filter", input, output)
    return _rank(call, lambda count: count // 2, size, footprint, mode, cval, origin, axes)


def percentile_filter(
    input: Any,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The sample at `percentile` of a sorted box; a negative one counts from 100."""
    call = Call("percentile_filter", input, output)
    if not -100 <= percentile <= 100:
        raise RuntimeError(call.fault("percentile", percentile, "from -100 to 100"))
    share = percentile + 100.0 if percentile < 0 else percentile

    def choose(count: int) -> int:
        return min(int(float(count) * share / 100.0), count - 1)

    return _rank(call, choose, size, footprint, mode, cval, origin, axes)
