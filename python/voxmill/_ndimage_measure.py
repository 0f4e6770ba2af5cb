"""SciPy's `label`, and its measurements of a whole array."""

import math
from typing import Any

import numpy as np

import voxmill as vm
from voxmill._ndimage_call import Call, library_of, on_host

__all__ = [
    "label",
    "maximum",
    "mean",
    "minimum",
    "standard_deviation",
    "sum",
    "sum_labels",
    "variance",
]


def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    """The numbered objects and their count; only the count if `output` is an array."""
    array = library_of(input).asarray(input)
    default = np.int32 if array.size < 2**31 - 2 else np.int64
    is_given = not (output is None or isinstance(output, type | np.dtype | str))
    if is_given and output.shape != array.shape:
        raise ValueError(f"label: output is of shape {output.shape}, but must be {array.shape}")
    call = Call("label", array, default if output is None else output)
    if structure is not None:
        structure = on_host(structure, bool)
        if structure.ndim != call.ndim:
            raise RuntimeError(call.fault("structure", f"of rank {structure.ndim}", f"{call.ndim}"))
        if set(structure.shape) - {3}:
            raise ValueError(
                call.fault("structure", f"of shape {structure.shape}", "3 on each axis")
            )
    if call.ndim > 4:
        raise NotImplementedError(call.fault("input", f"of rank {call.ndim}", "of rank 4 at most"))
    image = call.open(range(call.ndim))
    # A narrow type is filled only once the count is known to fit.
    is_wide = call.dtype.kind in "iu" and call.dtype.itemsize >= np.dtype(default).itemsize
    dtype = call.dtype.newbyteorder("=") if is_wide else default
    labels = vm.label(
        image, axes=image.axes, dtype=dtype, structure=structure if call.ndim else None
    )
    labels = vm.asimage(call.pixels(labels), axes=image.axes, copy=False)
    count = int(vm.statistics(labels, axes=image.axes)["max"])
    if call.dtype.kind == "f":
        most = 2 ** (np.finfo(call.dtype).nmant + 1)
    else:
        most = 1 if call.dtype.kind == "b" else np.iinfo(call.dtype).max
    if count > most:
        raise RuntimeError(
            f"label: insufficient bit-depth in requested output type; there are {count} objects, "
            f"but {call.dtype} holds at most {most}"
        )
    result = call.finish(labels)
    return count if is_given else (result, count)


def _measure(name: str, field: str, input: Any, labels: Any) -> Any:
    """A field of `statistics`. Without labels SciPy ignores `index`, and one NaN gives NaN."""
    call = Call(name, input, linear=True)
    if labels is not None:
        raise NotImplementedError(call.fault("labels", "given", "None"))
    array, dtype = call.input, call.dtype
    if field == "sum":
        dtype = np.zeros(0, dtype).sum().dtype
    elif field not in ("min", "max"):
        dtype = np.dtype(float)
    elif array.size == 0:
        raise ValueError(call.fault("input", "empty", "at least one sample"))
    if array.size == 0:
        value = 0 if field == "sum" else math.nan
    else:
        found = vm.statistics(array if 0 < array.ndim <= 3 else array.reshape(-1))
        value = found[field] if found["count"] == array.size else math.nan
    return dtype.type(value) if call.xp is np else call.xp.asarray(value, dtype)


def sum_labels(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The sum of the array."""
    return _measure("sum_labels", "sum", input, labels)


def sum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Another name for `sum_labels`."""
    return _measure("sum", "sum", input, labels)


def mean(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean of the array."""
    return _measure("mean", "mean", input, labels)


def variance(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The population variance of the array."""
    return _measure("variance", "std", input, labels) ** 2


def standard_deviation(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The population's standard deviation of the array."""
    return _measure("standard_deviation", "std", input, labels)


def minimum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The least sample."""
    return _measure("minimum", "min", input, labels)


def maximum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The greatest sample."""
    return _measure("maximum", "max", input, labels)
