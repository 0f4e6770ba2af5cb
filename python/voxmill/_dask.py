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
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxmill import _core, _pickles
from voxmill._core import Blocks, Graph, Image, SharedStore
from voxmill._regions import current_worker

Box = tuple[Sequence[int], Sequence[int]]
"""A start and a shape."""
Piece = tuple[Box, NDArray[Any]]
Tasks = dict[Any, Any]

_AXES = "tzyxc"
_MOST_SAMPLES = 1 << 26
_LEAST_BLOCK = 1 << 14
_LARGEST_BLOCK = 1 << 24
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


@dataclass(frozen=True)
class _Layout:
    """How a global operator's vertex is cut into blocks."""

    number: int
    domain: Box
    samples: int

    def open(self, parcel: _Parcel) -> Blocks:
        return Blocks(parcel.open(), self.number, self.domain, self.samples)


@dataclass(frozen=True)
class _Row:
    """The digest of a block, or its patch. The two give its pixels."""

    layout: _Layout
    is_patch: bool
    block: int
    data: bytes

    def __sizeof__(self) -> int:
        return len(self.data)  # Workers spill by size.


def _known(parcel: _Parcel, results: Sequence[Any]) -> dict[int, Image]:
    """The images of earlier vertices, from their whole arrays or from rows of their blocks."""
    known: dict[int, Image] = {}
    rows: dict[int, tuple[_Layout, list[dict[int, bytes]]]] = {}
    for result in results:
        if isinstance(result, _Row):
            _, both = rows.setdefault(result.layout.number, (result.layout, [{}, {}]))
            both[result.is_patch][result.block] = result.data
        else:
            known[result[0]] = _core.asimage(result[1], axes=_AXES, copy=False)
    return known | {k: layout.open(parcel).image(*both) for k, (layout, both) in rows.items()}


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
def _part(number: int, box: Box, parcel: _Parcel, *results: Any) -> Iterator[Image]:
    """The lazy image of a box of a vertex, under this task's share of the worker's memory."""
    worker = current_worker()
    limit = worker and "VOXMILL_MEMORY" not in os.environ and worker.memory_manager.memory_limit
    known = _known(parcel, results)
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


def _digest(layout: _Layout, block: int, box: Box, *inputs: Any) -> _Row:
    with _part(layout.number, box, *inputs) as part:
        return _Row(layout, False, block, layout.open(inputs[0]).digest(block, part))


def _summary(layout: _Layout, block: int, parcel: _Parcel, *digests: _Row) -> bytes:
    return layout.open(parcel).summarise(block, {row.block: row.data for row in digests})


def _patches(layout: _Layout, parcel: _Parcel, *summaries: bytes) -> list[bytes]:
    return layout.open(parcel).merge(summaries)


def _patch(layout: _Layout, block: int, patches: list[bytes]) -> _Row:
    return _Row(layout, True, block, patches[block % len(patches)])


class _Plan:
    """The tasks that all boxes of the output share, and the keys that each box needs."""

    def __init__(self, parcel: _Parcel, name: str, threads: int) -> None:
        self.tasks: Tasks = {f"graph-{name}": (parcel,)}
        self._parcel, self._name, self._threads = parcel, name, threads
        self._blocks: dict[int, Blocks] = {}
        *earlier, (self.output, self._needs, self.whole, _, _) = parcel.open().globals()
        for number, needs, domain, shape, merges in earlier:
            if Blocks.are_needed(parcel.open(), number):
                self._add_blocks(number, needs, domain)
            else:
                self._add_result(number, needs, domain, shape, merges)

    def keys_for(self, box: Box) -> list[Any]:
        return self._keys(self.output, box, self._needs)

    def _keys(self, number: int, box: Box, needs: list[int]) -> list[Any]:
        keys: list[Any] = [f"graph-{self._name}"]
        keys += [(f"result-{self._name}", k) for k in needs if k not in self._blocks]
        if self._blocks.keys().isdisjoint(needs):
            return keys
        for k, part in _core.boxes_needed(self._parcel.open(), number, box, needs).items():
            for block in self._blocks[k].meeting(part) if k in self._blocks else []:
                keys += [(f"{kind}-{self._name}", k, block) for kind in ("digest", "patch")]
        return keys

    def _add_result(
        self, number: int, needs: list[int], domain: Box, shape: list[int], merges: list[str]
    ) -> None:
        tasks, name = self.tasks, self._name
        # A table's own reductions, as in Otsu's method, are too small to spread.
        least = min(_TASKS_FOR_A_THREAD * self._threads, math.prod(domain[1]) >> 17)
        keys: list[Any] = []
        groups = "".join(
            axis for axis, n in zip(_AXES, shape, strict=True) if n > 1 and axis != "x"
        )
        for k, box in enumerate(
            _split(domain, [1] * 5, least, "t" + groups) if merges else [domain]
        ):
            keys.append((f"reduce-{name}", number, k))
            tasks[keys[-1]] = (partial(_table, number, box, shape), *self._keys(number, box, needs))
        while len(keys) > 1:
            keys.append((f"merge-{name}", number, len(tasks)))
            taken = min(_MERGED_AT_ONCE, len(keys) - 1)
            tasks[keys[-1]] = (partial(_merge, merges), *keys[:taken])
            del keys[:taken]
        tasks[f"result-{name}", number] = (partial(_result, number, shape), keys[0])

    def _add_blocks(self, number: int, needs: list[int], domain: Box) -> None:
        def key(kind: str, block: int) -> tuple[str, int, int]:
            return f"{kind}-{self._name}", number, block

        share = math.prod(domain[1]) // (_TASKS_FOR_A_THREAD * self._threads)
        layout = _Layout(number, domain, min(max(share, _LEAST_BLOCK), _LARGEST_BLOCK))
        blocks, graph = layout.open(self._parcel), f"graph-{self._name}"
        for k in range(len(blocks)):
            box, first = blocks.box(k), k - k % blocks.in_a_frame
            inputs = self._keys(number, box, needs)
            self.tasks[key("digest", k)] = (partial(_digest, layout, k, box), *inputs)
            near = [key("digest", other) for other in blocks.near(k)]
            self.tasks[key("summary", k)] = (partial(_summary, layout, k), graph, *near)
            self.tasks[key("patch", k)] = (partial(_patch, layout, k), key("seams", first))
            if k == first:
                frame = [key("summary", k + other) for other in range(blocks.in_a_frame)]
                self.tasks[key("seams", k)] = (partial(_patches, layout), graph, *frame)
        self._blocks[number] = blocks


def _block(number: int, box: Box, *inputs: Any) -> NDArray[Any]:
    with _part(number, box, *inputs) as part:
        return part.to_numpy()


def to_dask(image: Image, chunks: Any) -> Any:
    array = importlib.import_module("dask.array")
    chunks = array.core.normalize_chunks(chunks, image.shape, dtype=image.dtype)
    name = f"voxmill-{uuid.uuid4().hex}"
    blocks = math.prod(map(len, chunks))
    threads = min(blocks // _TASKS_FOR_A_THREAD + 1, 64)
    plan = _Plan(_Parcel(Graph(image)), name, threads)
    starts = [list(itertools.accumulate(lengths, initial=0)) for lengths in chunks]
    for index in np.ndindex(*map(len, chunks)):
        start, shape = [0] * 5, [1] * 5
        for d, axis in enumerate(map(_AXES.index, image.axes)):
            start[axis], shape[axis] = starts[d][index[d]], chunks[d][index[d]]
        box = start, shape
        plan.tasks[(name, *index)] = (partial(_block, plan.output, box), *plan.keys_for(box))
    return array.Array(plan.tasks, name, chunks, meta=np.empty((0,) * image.ndim, image.dtype))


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
        plan = _Plan(parcel, name, threads)
        joining = options | {"path": path, "work": store.work}
        keys = []
        for k, box in enumerate(_split(plan.whole, store.chunk, _TASKS_FOR_A_THREAD * threads)):
            keys.append((f"write-{name}", k))
            plan.tasks[keys[-1]] = (partial(_fill, joining, plan.output, box), *plan.keys_for(box))
        futures = client.get(plan.tasks, keys, sync=False)
        try:
            client.gather(futures)
        except BaseException:
            client.cancel(futures)
            raise
        store.finish()
