"""SciPy's Euclidean distance transform."""

import math
from typing import Any

import numpy as np

import voxmill as vm
from voxmill._ndimage_call import Call, library_of

__all__ = ["distance_transform_edt"]


def _check_output(call: Call, name: str, array: Any, shape: tuple[int, ...], dtype: str) -> None:
    if array.shape != shape:
        raise RuntimeError(f"{call.name}: {name} array has wrong shape {array.shape}, not {shape}")
    if array.dtype != dtype:
        raise RuntimeError(f"{call.name}: {name} array must be {dtype}, but is {array.dtype}")


def _nearest_indices(call: Call, steps: dict[int, dict[str, float]], indices: Any) -> None:
    xp, shape = call.xp, call.input.shape
    numbers = xp.arange(1, call.input.size + 1, dtype=np.min_scalar_type(call.input.size))
    numbered = call.image(numbers.reshape(shape) * (call.input == 0))
    nearest = call.pixels(call.apply(vm.expand_labels, numbered, steps, distance=math.inf))
    has_background = bool(nearest.any())
    rest = nearest.reshape(shape) - 1
    for axis in reversed(range(call.ndim)):
        indices[axis] = rest % shape[axis] if has_background else -1
        rest = rest // shape[axis]


def distance_transform_edt(
    input: Any,
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    """The distance to the nearest zero, and its index: of equally near ones, the first.

    Where there is no zero, the distance is infinite and the index -1.
    """
    name = "distance_transform_edt"
    if not (return_distances or return_indices):
        raise RuntimeError(f"{name}: at least one of return_distances/return_indices must be True")
    if distances is not None and not return_distances:
        raise RuntimeError(f"{name}: return_distances must be True if distances is supplied")
    if indices is not None and not return_indices:
        raise RuntimeError(f"{name}: return_indices must be True if indices is supplied")
    xp = library_of(input)
    array = xp.atleast_1d(xp.asarray(input))
    if array.dtype.kind not in "biu" and array.dtype.char not in "fd":
        array = array.astype(bool)
    call = Call(name, array, np.float64)
    shape = (call.ndim, *array.shape)
    if indices is not None:
        _check_output(call, "indices", indices, shape, "int32")
    if distances is not None:
        _check_output(call, "distances", distances, array.shape, "float64")
        call = Call(name, array, distances)
    if call.ndim > 4:
        raise NotImplementedError(call.fault("input", f"of rank {call.ndim}", "of rank 4 at most"))
    axes = range(call.ndim)
    given = call.each("sampling", 1 if sampling is None else sampling, axes)
    steps = {axis: {"spacing": abs(float(step))} for axis, step in given.items()}
    image = call.open(axes)

    # The indices come first, as `distances` may be the input.
    nearest = xp.empty(shape, np.int32) if return_indices and indices is None else indices
    if return_indices and array.size > 0:
        _nearest_indices(call, steps, nearest)
    made = [nearest] if return_indices and indices is None else []
    if return_distances:
        lengths = call.finish(call.apply(vm.distance, image, steps, dtype="float64"))
        made = [lengths, *made] if distances is None else made
    return tuple(made) if len(made) == 2 else made[0] if made else None
