"""Pickles of images. Stored pickles name the functions here, so these keep names and arguments."""

import importlib
import os
from typing import Any

import numpy as np

from voxmill._core import Graph, Image
from voxmill._regions import Regions, library_of, mapped_root

Reduced = tuple[Any, tuple[Any, ...]]
_Stamp = tuple[int, int]


def reduce_image(image: Image) -> Reduced:
    return load_image, save(Graph(image))


def load_image(recipe: bytes, attached: list[tuple[Any, str]]) -> Image:
    return Graph.load(recipe, attached).image()


def save(graph: Graph) -> tuple[bytes, list[tuple[Any, str]]]:
    """What unpickles as the arguments of `Graph.load`."""
    recipe, attached = graph.save()
    return recipe, [
        (_portable(data) if isinstance(data, Regions) else data, axes) for data, axes in attached
    ]


class _Call:
    """Unpickles as the result of a call."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.reduced = function, arguments

    def __reduce__(self) -> Reduced:
        return self.reduced


def _portable(regions: Regions) -> Any:
    """A memory map's own pickle is a copy of all of it, and an h5py dataset has none."""
    data = regions.data
    if isinstance(data, np.memmap):
        if regions.file is None or data.mode == "c":
            return np.asarray(data)
        root = mapped_root(data)
        root.flush()
        offset = root.offset + data.ctypes.data - root.ctypes.data
        layout = data.dtype.str, data.shape, data.strides, offset
        return _Call(open_memmap, *_identify(*regions.file), *layout)
    if library_of(data) == "h5py" and hasattr(data, "file"):
        if regions.file is None or data.name is None:
            return np.asarray(data)
        if data.file.mode != "r":
            data.file.flush()
        return _Call(open_dataset, *_identify(*regions.file), data.name)
    return data


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_size, status.st_mtime_ns


def _identify(path: str, inode: int) -> tuple[str, _Stamp]:
    status = os.stat(path)
    if status.st_ino != inode:
        raise OSError(f'pickle: "{path}" has been replaced since it was opened')
    return path, _stamp(status)


def _require_unchanged(path: str, stamp: _Stamp) -> None:
    if _stamp(os.stat(path)) != stamp:
        raise OSError(f'pickle: "{path}" has changed since the image was pickled')


def open_memmap(
    path: str,
    stamp: _Stamp,
    dtype: str,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    offset: int,
) -> Any:
    _require_unchanged(path, stamp)
    whole = np.memmap(path, mode="r")
    part = np.ndarray.__new__(np.memmap, shape, dtype, whole, offset, strides)
    part.__dict__.update(whole.__dict__)
    return part


def open_dataset(path: str, stamp: _Stamp, name: str) -> Any:
    _require_unchanged(path, stamp)
    h5py = importlib.import_module("h5py")
    try:
        return h5py.File(path, "r")[name]
    except BlockingIOError:
        # The process that pickled it may have it open for writing.
        return h5py.File(path, "r", locking=False)[name]
