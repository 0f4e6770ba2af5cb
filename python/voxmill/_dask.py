"""Images as Dask's tasks. One task holds the graph, and each of the others computes a box of it.

Boxes have all five axes. Tasks are plain tuples, whose arguments other than keys are bound first.
"""

import importlib
import itertools
import math
import os
import pickle
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxmill import _core, _pickles
from voxmill._core import Graph, Image, SharedStore
from voxmill._regions import current_worker

Box = tuple[Sequence[int], Sequence[int]]
"""A start and a shape."""
Piece = tuple[Box, NDArray[Any]]
Tasks = dict[Any, Any]

_AXES = "tzyxc"
_MOST_SAMPLES = 1 << 26
_TASKS_FOR_A_THREAD = 4
_MERGED_AT_ONCE = 16
_MERGES = {"sum": np.add, "min": np.minimum, "max": np.maximum}
_INT64 = np.iinfo(np.int64)
_NEUTRAL = {"sum": 0, "min": _INT64.max, "max": _INT64.min}


class _Parcel:
    """A graph that travels as bytes. Only tasks open it, so the scheduler needs no files."""

    def __init__(self, graph: Graph | None, packed: bytes | None = None) -> None:
        self._graph, self._packed = graph, packed
        self._lock = threading.Lock()

    def __call__(self) -> "_Parcel":
        return self

    def __reduce__(self) -> _pickles.Reduced:
        return _Parcel, (None, self.pack())

    def pack(self) -> bytes:
        if self._packed is None:
            cloudpickle = importlib.import_module("cloudpickle")
            self._packed = cloudpickle.dumps(_pickles.save(self.open()))
        return self._packed

    def open(self) -> Graph:
        with self._lock:
            if self._graph is None:
                self._graph = Graph.load(*pickle.loads(self._packed or b""))
            return self._graph


def _split(box: Box, unit: Sequence[int], least: int, first: str = "t") -> Iterator[Box]:
    """At least `least` boxes, near to cubes, with sides of `unit` times a power of two.

    The axes in `first` are cut before any other, and else c last, since steps often mix channels.
    """
    start, whole = box
    shape = list(whole)

    def is_enough() -> bool:
        count = math.prod(-(-n // side) for n, side in zip(whole, shape, strict=True))
        return count >= least and math.prod(shape) <= _MOST_SAMPLES

    while not is_enough() and (axes := [a for a in range(5) if shape[a] > unit[a]]):
        axis = max(axes, key=lambda a: (_AXES[a] in first, _AXES[a] != "c", shape[a]))
        shape[axis] = unit[axis] << ((shape[axis] - 1) // unit[axis]).bit_length() - 1
    for at in itertools.product(*map(range, [0] * 5, whole, shape)):
        yield (
            tuple(first + k for first, k in zip(start, at, strict=True)),
            tuple(min(side, n - k) for side, n, k in zip(shape, whole, at, strict=True)),
        )


def _key(box: Box, origin: Sequence[int] = (0,) * 5) -> tuple[slice, ...]:
    return tuple(slice(a - o, a - o + n) for a, n, o in zip(*box, origin, strict=True))


@contextmanager
def _part(number: int, box: Box, parcel: _Parcel, *results: tuple[int, Any]) -> Iterator[Image]:
    """The lazy image of a box of a vertex, under this task's share of the worker's memory."""
    worker = current_worker()
    limit = worker and "VOXMILL_MEMORY" not in os.environ and worker.memory_manager.memory_limit
    known = {k: _core.asimage(pixels, axes=_AXES, copy=False) for k, pixels in results}
    with _core.use(memory=limit // 2 // worker.state.nthreads if limit else None):
        yield parcel.open().part(number, box, known)


def _table(number: int, box: Box, shape: Sequence[int], *inputs: Any) -> Piece:
    with _part(number, box, *inputs) as part:
        table = part.to_numpy(_AXES)
    start = [box[0][a] if shape[a] > 1 and _AXES[a] != "x" else 0 for a in range(5)]
    return (start, table.shape), table


def _merge(merges: Sequence[str], *pieces: Piece) -> Piece:
    """Tables are integers, so their order does not matter."""
    start = np.min([box[0] for box, _ in pieces], axis=0).tolist()
    end = np.max([np.add(*box) for box, _ in pieces], axis=0)
    merged: NDArray[Any] = np.empty(end - start, np.int64)
    for x, merge in enumerate(merges):
        results = np.s_[..., x : x + 1, :] if len(merges) > 1 else np.s_[...]
        merged[results] = _NEUTRAL[merge]
        for box, table in pieces:
            room = merged[_key(box, start)][results]
            _MERGES[merge](room, table[results], out=room)
    return (start, merged.shape), merged


def _result(number: int, shape: Sequence[int], piece: Piece) -> tuple[int, NDArray[Any]]:
    """A vertex's whole array, of which nothing reads more than `piece`."""
    box, pixels = piece
    whole = np.zeros(shape, pixels.dtype)
    whole[_key(box)] = pixels
    return number, whole


def _prepare(parcel: _Parcel, name: str, threads: int) -> tuple[Tasks, int, Box, list[Any]]:
    """The tasks that all boxes share; the output's number and box; and the keys that it needs."""
    tasks: Tasks = {f"graph-{name}": (parcel,)}

    def keys_of(numbers: list[int]) -> list[Any]:
        return [f"graph-{name}", *((f"result-{name}", number) for number in numbers)]

    *earlier, (output, last_needs, whole, _, _) = parcel.open().globals()
    for number, needs, domain, shape, merges in earlier:
        # A table's own reductions, as in Otsu's method, are too small to spread.
        least = min(_TASKS_FOR_A_THREAD * threads, math.prod(domain[1]) >> 17)
        keys: list[Any] = []
        groups = "".join(
            axis for axis, n in zip(_AXES, shape, strict=True) if n > 1 and axis != "x"
        )
        for k, box in enumerate(
            _split(domain, [1] * 5, least, "t" + groups) if merges else [domain]
        ):
            keys.append((f"reduce-{name}", number, k))
            tasks[keys[-1]] = (partial(_table, number, box, shape), *keys_of(needs))
        while len(keys) > 1:
            keys.append((f"merge-{name}", number, len(tasks)))
            taken = min(_MERGED_AT_ONCE, len(keys) - 1)
            tasks[keys[-1]] = (partial(_merge, merges), *keys[:taken])
            del keys[:taken]
        tasks[f"result-{name}", number] = (partial(_result, number, shape), keys[0])
    return tasks, output, whole, keys_of(last_needs)


def _block(number: int, box: Box, *inputs: Any) -> NDArray[Any]:
    with _part(number, box, *inputs) as part:
        return part.to_numpy()


def to_dask(image: Image, chunks: Any) -> Any:
    array = importlib.import_module("dask.array")
    chunks = array.core.normalize_chunks(chunks, image.shape, dtype=image.dtype)
    name = f"voxmill-{uuid.uuid4().hex}"
    blocks = math.prod(map(len, chunks))
    threads = min(blocks // _TASKS_FOR_A_THREAD + 1, 64)
    tasks, output, _, needs = _prepare(_Parcel(Graph(image)), name, threads)
    starts = [list(itertools.accumulate(lengths, initial=0)) for lengths in chunks]
    for index in np.ndindex(*map(len, chunks)):
        start, shape = [0] * 5, [1] * 5
        for d, axis in enumerate(map(_AXES.index, image.axes)):
            start[axis], shape[axis] = starts[d][index[d]], chunks[d][index[d]]
        tasks[(name, *index)] = (partial(_block, output, (start, shape)), *needs)
    return array.Array(tasks, name, chunks, meta=np.empty((0,) * image.ndim, image.dtype))


def _fill(store: dict[str, Any], number: int, box: Box, parcel: _Parcel, *results: Any) -> None:
    with (
        _part(number, box, parcel, *results) as part,
        closing(SharedStore(parcel.open().image(), **store)) as joined,
    ):
        joined.fill(part, box[0])


def write(image: Any, path: Any, client: Any, **options: Any) -> None:
    if not all(hasattr(client, name) for name in ("get", "nthreads", "cancel")):
        raise TypeError(
            f"write: client is of type {type(client).__name__}, but must be a "
            "dask.distributed.Client"
        )
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"write: path is of type {type(path).__name__}, but must be a path")
    image = _core.asimage(image, copy=False)
    with closing(SharedStore(image, path, **options)) as store:
        parcel = _Parcel(Graph(image))
        parcel.pack()  # What cannot be pickled is reported as itself.
        name = f"voxmill-{uuid.uuid4().hex}"
        threads = max(sum(client.nthreads().values()), 1)
        tasks, output, whole, needs = _prepare(parcel, name, threads)
        joining = options | {"path": path, "work": store.work}
        keys = []
        for k, box in enumerate(_split(whole, store.chunk, _TASKS_FOR_A_THREAD * threads)):
            keys.append((f"write-{name}", k))
            tasks[keys[-1]] = (partial(_fill, joining, output, box), *needs)
        futures = client.get(tasks, keys, sync=False)
        try:
            client.gather(futures)
        except BaseException:
            client.cancel(futures)
            raise
        store.finish()
