"""SciPy's minima, maxima, ranks and grey morphology."""

import math
import operator
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

import voxmill as vm
from voxmill._ndimage_call import Call, is_sequence, on_host
from voxmill._ndimage_windows import Window, box_of, extreme, placed, window_of

__all__ = [
    "black_tophat",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "maximum_filter",
    "maximum_filter1d",
    "median_filter",
    "minimum_filter",
    "minimum_filter1d",
    "morphological_gradient",
    "percentile_filter",
    "rank_filter",
    "white_tophat",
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


def _window(
    call: Call, size: Any, footprint: Any, structure: Any, origin: Any, axes: list[int]
) -> Window:
    if footprint is not None:
        footprint = on_host(footprint, bool)
        if not footprint.any():
            raise ValueError(call.fault("footprint", "all zero", "non-zero somewhere"))
    if structure is None and (footprint is None or footprint.all()):
        sizes = call.each("size", size if footprint is None else footprint.shape, axes)
        sizes = {axis: int(own) for axis, own in sizes.items() if own > 1}
        return Window(box_of(call, sizes, call.each("origin", origin, axes)))
    if structure is not None:
        structure = on_host(structure, float)
        footprint = np.ones(structure.shape, bool) if footprint is None else footprint
        if structure.shape != footprint.shape:
            raise RuntimeError(call.fault("structure", structure.shape, "of the footprint's shape"))
        if structure[footprint].any():
            footprint = np.where(footprint, structure, -np.inf)
    return window_of(call, "footprint", footprint, axes, origin)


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
    """Takes the input through `turns`: erode, dilate or max. Two such chains may be subtracted."""
    if size is None and footprint is None and structure is None and "filter" not in call.name:
        raise ValueError(call.fault("size", None, "given if footprint and structure are not"))
    axes = call.axes(axes)
    if structure is None or footprint is not None:
        _check_window(call, size, footprint)
    window = _window(call, size, footprint, structure, origin, axes)
    if structure is not None or window.array is not None:
        _check_one_mode(call, mode)
    modes = call.each("mode", mode, axes)
    source, cval = _open(call, window.box, modes, cval)
    if "heights" in window.shared() and call.dtype.char != "f":
        source = source.astype("float64")

    def take(turns: str) -> vm.Image:
        image = source
        for turn in turns.split():
            own = window.mirrored() if turn == "max" else window
            image = extreme(call, image, own, modes, cval, is_dilation=turn != "erode")
        return image

    image, *others = map(take, turns.split("-"))
    for other in others:
        image = image != other if image.dtype == bool else image - other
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
        window = Window(placed(call, "size", shape, axes, origin))
        count = math.prod(shape)
    else:
        footprint = on_host(footprint, bool)
        window = window_of(call, "footprint", footprint, axes, origin)
        count = int(np.count_nonzero(footprint))
    rank = choose(count)
    if not -count <= rank < count:
        raise RuntimeError(call.fault("rank", rank, f"from {-count} to {count - 1}"))
    rank %= count
    is_extreme = rank in (0, count - 1)
    if window.array is not None or not is_extreme:
        _check_one_mode(call, mode)
    modes = call.each("mode", mode, axes)
    image, cval = _open(call, window.box, modes, cval)
    if is_extreme:
        window = window.mirrored() if rank > 0 else window
        return call.finish(extreme(call, image, window, modes, cval, is_dilation=rank > 0))
    shared = window.shared() | {"rank": rank, "mode": call.mode(mode), "cval": cval}
    return call.finish(call.apply(vm.rank, image, window.per_axis(), **shared))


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
    return _extreme1d(call, "erode", size, axis, mode, cval, origin)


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
    """The least sample of a window."""
    call = Call("minimum_filter", input, output)
    return _extremes(call, "erode", size, footprint, None, mode, cval, origin, axes)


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
    """The greatest sample of a window."""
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
    """The least sample of a window, each less its height in `structure`."""
    call = Call("grey_erosion", input, output)
    return _extremes(call, "erode", size, footprint, structure, mode, cval, origin, axes)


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
    """The greatest sample of a mirrored window, each plus its height in `structure`."""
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
    return _extremes(call, "erode dilate", size, footprint, structure, mode, cval, origin, axes)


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
    return _extremes(call, "dilate erode", size, footprint, structure, mode, cval, origin, axes)


def white_tophat(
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
    """The input less its opening."""
    call = Call("white_tophat", input, output)
    return _extremes(call, "- erode dilate", size, footprint, structure, mode, cval, origin, axes)


def black_tophat(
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
    """The closing less the input."""
    call = Call("black_tophat", input, output)
    return _extremes(call, "dilate erode -", size, footprint, structure, mode, cval, origin, axes)


def morphological_gradient(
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
    """The dilation less the erosion."""
    call = Call("morphological_gradient", input, output)
    return _extremes(call, "dilate - erode", size, footprint, structure, mode, cval, origin, axes)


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
    """The sample at `rank` in a sorted window; -1 is the greatest."""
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
    """The middle sample of a window, or the upper of two."""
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
    """The sample at `percentile` of a sorted window; a negative one counts from 100."""
    call = Call("percentile_filter", input, output)
    if not -100 <= percentile <= 100:
        raise RuntimeError(call.fault("percentile", percentile, "from -100 to 100"))
    share = percentile + 100.0 if percentile < 0 else percentile

    def choose(count: int) -> int:
        return min(int(float(count) * share / 100.0), count - 1)

    return _rank(call, choose, size, footprint, mode, cval, origin, axes)
