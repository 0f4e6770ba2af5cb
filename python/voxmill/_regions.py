"""Array-likes that are read and written a region at a time, from the engine's threads."""

import math
import mmap
import operator
import os
import sys
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

Key = tuple[slice, ...]

# Others are entered by one thread at a time. h5py has one lock for all, so it would gain nothing.
_THREAD_SAFE = ("numpy", "zarr", "dask")
# A page fault may map this much around the page that was touched.
_FAULT_BYTES = 2 << 20
# A call for each block lets the engine keep some for the next tile, which repays only large ones.
_LEAST_KEPT_BYTES = 256 << 10
# Their blocks are of any size and only recipes, so they are slower that way.
_LAZY = ("dask", "xarray")


def library_of(data: object) -> str:
    return type(data).__module__.partition(".")[0]


def mapping_of(data: object) -> mmap.mmap | None:
    """The memory map behind a NumPy array. The copy of a `memmap` keeps its class, but has none."""
    while isinstance(data, np.ndarray | memoryview):
        data = data.base if isinstance(data, np.ndarray) else data.obj
    return data if isinstance(data, mmap.mmap) else None


def mapped_root(data: Any) -> Any:
    """The array of which `data` is a view."""
    while isinstance(data.base, np.ndarray):
        data = data.base
    return data


def _named_file(data: Any) -> tuple[str, int] | None:
    """The path and the inode of the file under a memory map or an h5py dataset."""
    with suppress(OSError, AttributeError, TypeError):
        if isinstance(data, np.memmap):
            path = os.path.abspath(mapped_root(data).filename)
            return path, os.stat(path).st_ino
        if library_of(data) == "h5py" and data.file.driver == "sec2":
            return os.path.abspath(data.file.filename), os.fstat(
                data.file.id.get_vfd_handle()
            ).st_ino
    return None


def current_worker() -> Any:
    """The Dask worker whose task this thread runs, or None."""
    with suppress(KeyError, ValueError):
        return sys.modules["distributed"].get_worker()
    return None


def _on_worker(part: Any, worker: Any) -> Any:
    """Computes a Dask array on this thread, since new tasks might queue behind this one."""
    distributed = sys.modules["distributed"]
    (part,) = sys.modules["dask"].optimize(part)
    # What is read and not made is a block that was persisted.
    tasks = {
        key: task
        for key, task in dict(part.dask).items()
        if not isinstance(task, distributed.Future)
    }
    read = {key for task in tasks.values() for key in getattr(task, "dependencies", ())}
    for key in read.union(sys.modules["dask.core"].flatten(part.__dask_keys__())) - tasks.keys():
        tasks[key] = worker.client.get({key: distributed.Future(key, worker.client)}, key)
    return type(part)(tasks, part.name, part.chunks, meta=part).compute(scheduler="synchronous")


def is_sliced(data: Any) -> bool:
    """Whether it has a shape, a dtype and slicing, and does not simply lie in memory."""
    if isinstance(data, np.ndarray):
        return isinstance(data, np.memmap) and mapping_of(data) is not None
    in_memory = ("__dlpack__", "__array_interface__", "__cuda_array_interface__")
    return (
        all(hasattr(data, name) for name in ("__getitem__", "dtype"))
        and getattr(data, "shape", None) is not None
        and not any(hasattr(type(data), name) for name in in_memory)
    )


def _blocks(data: Any, rank: int) -> tuple[int, ...] | None:
    """The shape of the blocks that are coded whole, if all but the last have the same."""
    try:
        chunks = getattr(data, "chunks", None)
        if library_of(data) in _LAZY:
            chunks = chunks and [max(lengths) for lengths in chunks]
        blocks = tuple(map(operator.index, chunks or ()))
    except (TypeError, ValueError, NotImplementedError):
        return None
    return blocks if len(blocks) == rank and min(blocks, default=0) > 0 else None


class Regions:
    """Slices `data`. The extension reads the attributes, and calls `read` or `write`."""

    def __init__(self, data: Any, step: str, name: str, *, writing: bool = False) -> None:
        self.data = data
        self.subject = f"{step}: {name}"
        self.file = _named_file(data)
        self.worker = current_worker() if library_of(data) == "dask" else None
        try:
            self.shape = tuple(map(operator.index, data.shape))
            self.dtype = np.dtype(data.dtype).newbyteorder("=")
        except TypeError:
            raise TypeError(
                f"{self.subject} has shape {data.shape} and dtype {data.dtype}, but must have "
                "known lengths and one of NumPy's dtypes"
            ) from None
        rank, library = len(self.shape), library_of(data)
        if library == "nibabel":
            # Its dtype is the file's, but its slices are scaled.
            self.dtype = data[(slice(0, 1),) * rank].dtype.newbyteorder("=")

        self.blocks = _blocks(data, rank)
        block_bytes = math.prod(self.blocks or ()) * self.dtype.itemsize
        self.is_lazy = library in _LAZY
        self.is_read_by_block = block_bytes >= _LEAST_KEPT_BYTES and not self.is_lazy
        self.is_thread_safe = library in _THREAD_SAFE
        if writing and library == "zarr":
            # To write a part of a shard is to write all of it anew.
            self.blocks = self.blocks and (getattr(data, "shards", None) or self.blocks)
            self.is_thread_safe = self.blocks is not None

        self.fastest_first = list(range(rank))
        if isinstance(data, np.ndarray):
            self.fastest_first.sort(key=lambda axis: (abs(data.strides[axis]), -axis))
        elif not (library == "nibabel" and getattr(data, "order", "F") == "F"):
            self.fastest_first.reverse()

        # The pages of a private map may hold changes that its file lacks, so they must stay.
        is_shared = isinstance(data, np.memmap) and data.mode in ("r", "r+", "w+")
        self.mapping = mapping_of(data) if is_shared and hasattr(mmap, "MADV_DONTNEED") else None

    def read(self, key: Key, out: NDArray[Any]) -> None:
        """Copies, since the object may use the array that it returns again."""
        given = _on_worker(self.data[key], self.worker) if self.worker else self.data[key]
        if isinstance(given, np.ndarray) and np.any(getattr(given, "mask", False)):
            raise TypeError(f"{self.subject} gave masked values, whose mask would be lost")
        part = np.asarray(given)
        if part.shape != out.shape:
            raise ValueError(
                f"{self.subject} gave shape {part.shape} for the region {_text(key)}, but must "
                f"give {out.shape}"
            )
        if not holds(out.dtype, part.dtype):
            raise TypeError(
                f"{self.subject} gave dtype {part.dtype} for the region {_text(key)}, but its "
                f"dtype is {self.dtype}"
            )
        # Other programs' bools may be any non-zero byte.
        np.copyto(out, part.view(np.uint8) if part.dtype == bool else part, casting="unsafe")
        self._release(key)

    def write(self, key: Key, pixels: NDArray[Any]) -> None:
        converts = isinstance(self.data, np.ndarray)
        self.data[key] = pixels if converts else pixels.astype(self.dtype, copy=False)
        self._release(key)

    def _release(self, key: Key) -> None:
        """Hands mapped pages back to the system's cache, so that they do not stay resident."""
        if self.mapping is None:
            return
        part = self.data[(*key, ...)]
        first = part.ctypes.data - np.frombuffer(self.mapping, np.uint8).ctypes.data
        reaches = [(n - 1) * stride for n, stride in zip(part.shape, part.strides, strict=True)]
        start = max(first + sum(min(r, 0) for r in reaches) - _FAULT_BYTES, 0)
        end = first + sum(max(r, 0) for r in reaches) + _FAULT_BYTES
        start -= start % mmap.PAGESIZE
        self.mapping.madvise(mmap.MADV_DONTNEED, start, end - start)


def holds(wide: np.dtype[Any], narrow: np.dtype[Any]) -> bool:
    """Whether every value is kept. NumPy calls int64 to float64 safe, which it is not."""
    rounds = narrow.kind in "iu" and wide.kind == "f" and narrow.itemsize >= wide.itemsize
    return wide.kind in "biuf" and np.can_cast(narrow, wide) and not rounds


def _text(key: Key) -> str:
    return "[" + ", ".join(f"{each.start}:{each.stop}" for each in key) + "]"
