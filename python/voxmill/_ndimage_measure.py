"""SciPy's measurements of a whole array."""

import math
from typing import Any

import numpy as np

import voxmill as vm
from voxmill._ndimage_call import Call

__all__ = ["maximum", "mean", "minimum", "standard_deviation", "sum", "sum_labels", "variance"]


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
