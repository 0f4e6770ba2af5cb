"""The arrays that `write` fills: which it accepts, and which an image may be made from."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from voxmill._regions import Regions, holds, library_of, mapped_root, mapping_of


def open_target(data: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Regions:
    """Refuses what could not hold an image of `shape` and `dtype`."""
    is_numpy = isinstance(data, np.ndarray)
    is_foreign = hasattr(data, "__dlpack__") or library_of(data) == "dask"
    if not is_numpy and (is_foreign or not hasattr(data, "__setitem__")):
        raise TypeError(
            f"write: path is of type {type(data).__name__}, but must be a file's name, a NumPy "
            "array, or an array-like that stores what is assigned to its slices"
        )
    if is_numpy and not data.flags.writeable:
        raise ValueError("write: the array is read-only, but must be writable")
    target = Regions(data, "write", "the array", writing=True)
    if target.shape != shape:
        raise ValueError(f"write: the array has shape {target.shape}, but must have {shape}")
    if not holds(target.dtype, dtype):
        raise TypeError(
            f"write: the array has dtype {target.dtype}, but must hold every {dtype}; convert the "
            "image with astype"
        )
    return target


def _in_memory(data: Any) -> bool:
    return isinstance(data, np.ndarray) and mapping_of(data) is None


def _file_of(data: Any) -> Any:
    """The file or folder that holds all of the samples, if that is known."""
    if isinstance(data, str):
        return data
    if isinstance(data, np.ndarray):
        return getattr(mapped_root(data), "filename", None)
    if library_of(data) == "h5py" and not (getattr(data, "is_virtual", True) or data.external):
        return data.file.filename
    if library_of(data) == "zarr" and type(data.store).__name__ == "LocalStore":
        return Path(data.store.root, data.path)
    return None


def may_share(source: Any, target: Any) -> bool:
    """Whether writing to `target` might change `source`; when in doubt, it might.

    The source is an array-like, a NumPy view of samples in memory, or the name of a file.
    """
    if isinstance(source, np.ndarray) and isinstance(target, np.ndarray):
        if np.may_share_memory(source, target):
            return True
        if _in_memory(source) or _in_memory(target):
            return False
    files = [_file_of(data) for data in (source, target) if not _in_memory(data)]
    if not all(file and os.path.exists(file) for file in files):
        return True
    if len(files) < 2:
        return False
    if library_of(source) == library_of(target) == "h5py" and source.file == target.file:
        return bool(source == target)
    one, other = (Path(file).resolve() for file in files)
    return one.samefile(other) or one in other.parents or other in one.parents
