"""SciPy's `labels` and `index`, as groups of samples that `measure` reduces."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import voxmill as vm
from voxmill._ndimage_call import Call, on_host


def as_volume(array: Any) -> vm.Image:
    """An array of any rank as three axes, with all but its last two merged."""
    shape = (1, 1, *array.shape)
    return vm.asimage(array.reshape(math.prod(shape[:-2]), *shape[-2:]), axes="zyx", copy=False)


def coordinates(xp: Any, shape: tuple[int, ...], axis: int) -> vm.Image:
    """Each sample's index along `axis`, laid out by `as_volume`."""
    line = xp.arange(shape[axis]).reshape(-1, *[1] * (len(shape) - 1 - axis))
    if axis < len(shape) - 2:
        line = xp.broadcast_to(line, (*shape[:-2], 1, 1)).reshape(-1, 1, 1)
    return as_volume(xp.broadcast_to(line, (math.prod(shape[:-2]), *shape[-2:])))


class Groups:
    """The samples of each label in `index`. Where that is no list, there is a single group."""

    def __init__(self, call: Call, labels: Any, index: Any) -> None:
        self.call = call
        xp = call.xp
        if labels is None:
            labels, index = True, None
        labels = xp.asarray(labels)
        Call(call.name, labels)
        array, labels = xp.broadcast_arrays(call.input, labels)
        self.shape: tuple[int, ...] = array.shape
        self.values = as_volume(array)
        self._labels = as_volume(labels)
        self.is_single = index is None or np.ndim(index) == 0
        if self.is_single:
            self._labels = self._labels > 0 if index is None else self._labels == on_host(index)[()]
            self._wanted: NDArray[Any] = np.ones(1, np.uint8)
            return
        self._wanted = wanted = on_host(index)
        is_exact = np.result_type(labels.dtype, wanted.dtype).kind != "f"
        if not (is_exact and wanted.all()):
            distinct, places = np.unique(wanted, return_inverse=True)
            if labels.dtype.kind == "f":
                distinct, places = np.unique(wanted.astype(labels.dtype), return_inverse=True)
            self._labels = vm.relabel(self._labels, keep=distinct)
            self._wanted = places.reshape(wanted.shape) + 1

    def measure(self, values: vm.Image, name: str, absent: float = 0) -> NDArray[Any]:
        """A column of `measure`, with a row for each label that is wanted."""
        return self._pick(vm.measure(self._labels, values, columns=[name]), name, absent)

    def _pick(self, table: dict[str, Any], name: str, absent: float) -> NDArray[Any]:
        if name in ("min", "max") and self.is_single and table["label"].size == 0:
            raise ValueError(self.call.fault("the group", "empty", "at least one sample"))
        column = table[name]
        picked = np.full(self._wanted.shape, absent, column.dtype)
        if column.size > 0:
            rows = np.searchsorted(table["label"], self._wanted).clip(max=column.size - 1)
            is_found = table["label"][rows] == self._wanted
            picked[is_found] = column[rows[is_found]]
        return picked

    def extreme(self, name: str) -> tuple[NDArray[Any], Any]:
        """The least or the greatest values, and the first position of each."""
        table = vm.measure(self._labels, self.values, columns=[name])
        values = self._pick(table, name, 0)
        dtype = "uint8" if self.values.dtype == bool else self.values.dtype
        own = vm.relabel(self._labels, keep=table["label"], to=table[name], dtype=dtype)
        is_extreme = (own == self.values) | vm.isnan(self.values)
        volume = self.values.shape
        z, y, x = (coordinates(self.call.xp, volume, axis) for axis in range(3))
        places = vm.measure(
            vm.where(is_extreme, self._labels, 0),
            (z * volume[1] + y) * volume[2] + x,
            columns=["min"],
        )
        firsts = self._pick(places, "min", 0).ravel()
        positions = list(zip(*np.unravel_index(firsts, self.shape), strict=True))
        return values, positions[0] if self.is_single else positions

    def finish(self, column: NDArray[Any], dtype: Any) -> Any:
        result = self.call.xp.asarray(column.astype(dtype))
        return result[0] if self.is_single else result
