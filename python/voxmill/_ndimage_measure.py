"""SciPy's `label`, and its measurements."""

import math
from typing import Any

import numpy as np

import voxmill as vm
from voxmill._ndimage_call import Call, library_of, on_host
from voxmill._ndimage_groups import Groups, as_volume, coordinates

__all__ = [
    "center_of_mass",
    "extrema",
    "find_objects",
    "label",
    "maximum",
    "maximum_position",
    "mean",
    "minimum",
    "minimum_position",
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


def _of_whole(call: Call, field: str, dtype: np.dtype[Any]) -> Any:
    """A field of `statistics`, except that one NaN gives NaN."""
    array = call.input
    if array.size > 0:
        found = vm.statistics(array if 0 < array.ndim <= 3 else array.reshape(-1))
        value = found["std"] ** 2 if field == "variance" else found[field]
        value = value if found["count"] == array.size else math.nan
    elif field in ("min", "max"):
        raise ValueError(call.fault("input", "empty", "at least one sample"))
    else:
        value = 0 if field == "sum" else math.nan
    return dtype.type(value) if call.xp is np else call.xp.asarray(value, dtype)


def _measure(name: str, field: str, input: Any, labels: Any, index: Any) -> Any:
    call = Call(name, input, linear=True)
    dtype = call.dtype if field in ("min", "max") else np.dtype(float)
    if field == "sum" and (labels is None or np.ndim(index) == 0):
        dtype = np.zeros(0, call.dtype).sum().dtype
    if labels is None:
        return _of_whole(call, field, dtype)
    groups = Groups(call, labels, index)
    absent = 0 if field in ("sum", "min", "max") else math.nan
    return groups.finish(groups.measure(groups.values, field, absent), dtype)


def sum_labels(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The sum over each label in `index`; without it over all above 0, or the whole array."""
    return _measure("sum_labels", "sum", input, labels, index)


def sum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Another name for `sum_labels`."""
    return _measure("sum", "sum", input, labels, index)


def mean(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean, of the groups that `sum_labels` takes."""
    return _measure("mean", "mean", input, labels, index)


def variance(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The population's variance, of the groups that `sum_labels` takes."""
    return _measure("variance", "variance", input, labels, index)


def standard_deviation(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The population's standard deviation, of the groups that `sum_labels` takes."""
    return _measure("standard_deviation", "std", input, labels, index)


def minimum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The least sample, of the groups that `sum_labels` takes."""
    return _measure("minimum", "min", input, labels, index)


def maximum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The greatest sample, of the groups that `sum_labels` takes."""
    return _measure("maximum", "max", input, labels, index)


def minimum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Where each group's least sample first occurs."""
    return Groups(Call("minimum_position", input, linear=True), labels, index).extreme("min")[1]


def maximum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Where each group's greatest sample first occurs."""
    return Groups(Call("maximum_position", input, linear=True), labels, index).extreme("max")[1]


def extrema(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The least and the greatest samples, and then their positions."""
    call = Call("extrema", input, linear=True)
    groups = Groups(call, labels, index)
    (low, lowest), (high, highest) = groups.extreme("min"), groups.extreme("max")
    return groups.finish(low, call.dtype), groups.finish(high, call.dtype), lowest, highest


def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Each group's mean position, weighted by its samples."""
    call = Call("center_of_mass", input, linear=True)
    groups = Groups(call, labels, index)
    weights = groups.values.astype("float64")
    mass = groups.measure(weights, "sum").ravel()
    moments = [
        groups.measure(weights * coordinates(call.xp, groups.shape, axis), "sum").ravel()
        for axis in range(len(groups.shape))
    ]
    with np.errstate(divide="ignore", invalid="ignore"):
        centres = list(zip(*(moment / mass for moment in moments), strict=True)) or [()] * mass.size
    return centres[0] if groups.is_single else centres


def find_objects(input: Any, max_label: int = 0) -> list[Any]:
    """The slices around each label from 1 to `max_label` or the greatest; None if absent."""
    call = Call("find_objects", input)
    if max_label < 1 and call.input.size == 0:
        raise ValueError(call.fault("input", "empty", "at least one sample"))
    if max_label < 1 and call.dtype.kind == "f":
        raise TypeError(call.fault("input", f"of dtype {call.dtype}", "of an integer type"))
    labels, shape = as_volume(call.input), call.input.shape
    if call.dtype.kind == "f":
        labels = vm.floor(labels).astype("int64")
    table = vm.measure(labels, columns=["bbox"])
    ends = [(table[f"bbox_start_{axis}"], table[f"bbox_stop_{axis}"]) for axis in "zyx"]
    if call.ndim > 3:
        leading = (coordinates(call.xp, shape, axis) for axis in range(call.ndim - 2))
        spans = [vm.measure(labels, along, columns=["min", "max"]) for along in leading]
        ends[:1] = [(span["min"], span["max"] + 1) for span in spans]
    numbers = table["label"].tolist()
    slices = [map(slice, a.tolist(), b.tolist()) for a, b in ends[len(ends) - call.ndim :]]
    boxes: list[Any] = [None] * (max_label if max_label > 0 else max(numbers, default=0))
    for number, *box in zip(numbers, *slices, strict=True):
        if 0 < number <= len(boxes):
            boxes[number - 1] = tuple(box)
    return boxes
