"""Images as Dask's tasks. One task holds the graph, and each of the others computes a box of it.

Boxes have all five axes. Tasks are plain tuples, whose arguments other than keys are bound first.
"""

import importlib
import itertools
import math
import operator
import os
import pickle
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxmill import _core, _pickles
from voxmill._core import Blocks, Graph, Image, Rounds, Seams, SharedStore
from voxmill._regions import current_worker

Box = tuple[Sequence[int], Sequence[int]]
"""A start and a shape."""
Piece = tuple[Box, NDArray[Any]]
Tasks = dict[Any, Any]
Rows = list[bytes]
State = tuple[Rows, dict[int, bytes]]
"""A block's layers in the rounds, and its rim for each block that is near."""

_AXES = "tzyxc"
_MOST_SAMPLES = 1 << 26
_LEAST_BLOCK = 1 << 14
_LARGEST_BLOCK = 1 << 24
_LARGEST_IN_ROUNDS = 1 << 23
_TASKS_FOR_A_THREAD = 4
_MERGED_AT_ONCE = 16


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
    block: Sequence[int]

    def seams(self, parcel: _Parcel) -> Seams:
        return Seams(parcel.open(), self.number, self.domain, self.block)

    def rounds(self, parcel: _Parcel) -> Rounds:
        return Rounds(parcel.open(), self.number, self.domain, self.block)

    def image(self, parcel: _Parcel, digests: dict[int, Rows], patches: dict[int, Rows]) -> Image:
        if Rounds.are_needed(parcel.open(), self.number):
            return self.rounds(parcel).image(digests)
        return self.seams(parcel).image(digests, patches)


@dataclass(frozen=True)
class _Share:
    """What gives the pixels of a block: its digest and its patch, or what the rounds leave."""

    layout: _Layout
    is_patch: bool
    block: int
    rows: Rows

    def __sizeof__(self) -> int:
        return sum(map(len, self.rows))  # Workers spill by size.


def _known(parcel: _Parcel, results: Sequence[Any]) -> dict[int, Image]:
    """The images of earlier vertices, from their whole arrays or from shares of their blocks."""
    known: dict[int, Image] = {}
    rows: dict[int, tuple[_Layout, list[dict[int, Rows]]]] = {}
    for result in results:
        if isinstance(result, _Share):
            _, both = rows.setdefault(result.layout.number, (result.layout, [{}, {}]))
            both[result.is_patch][result.block] = result.rows
        else:
            known[result[0]] = _core.asimage(result[1], axes=_AXES, copy=False)
    return known | {k: layout.image(parcel, *both) for k, (layout, both) in rows.items()}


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


def _budget() -> AbstractContextManager[Any]:
    """This task's share of the worker's memory."""
    worker = current_worker()
    limit = worker and "VOXMILL_MEMORY" not in os.environ and worker.memory_manager.memory_limit
    return _core.use(memory=limit // 2 // worker.state.nthreads if limit else None)


@contextmanager
def _part(number: int, box: Box, parcel: _Parcel, *results: Any) -> Iterator[Image]:
    """The lazy image of a box of a vertex, under this task's budget."""
    known = _known(parcel, results)
    with _budget():
        yield parcel.open().part(number, box, known)


def _table(number: int, box: Box, shape: Sequence[int], *inputs: Any) -> Piece:
    with _part(number, box, *inputs) as part:
        table = part.to_numpy(_AXES)
    start = [box[0][a] if shape[a] > 1 and _AXES[a] != "x" else 0 for a in range(5)]
    return (start, table.shape), table


def _merge(number: int, parcel: _Parcel, *pieces: Piece) -> Piece:
    tables = [(box, _core.asimage(table, axes=_AXES, copy=False)) for box, table in pieces]
    return _core.merge_tables(parcel.open(), number, tables)


def _result(number: int, shape: Sequence[int], piece: Piece) -> tuple[int, NDArray[Any]]:
    """A vertex's whole array, of which nothing reads more than `piece`."""
    box, pixels = piece
    whole = np.zeros(shape, pixels.dtype)
    whole[_key(box)] = pixels
    return number, whole


def _digest(layout: _Layout, block: int, parcel: _Parcel, *results: Any) -> _Share:
    with _budget():
        rows = layout.seams(parcel).digest(block, _known(parcel, results))
    return _Share(layout, False, block, rows)


def _summary(layout: _Layout, block: int, parcel: _Parcel, *digests: _Share) -> Rows:
    return layout.seams(parcel).summarise(block, {share.block: share.rows for share in digests})


def _patches(layout: _Layout, parcel: _Parcel, *summaries: Rows) -> list[Rows]:
    return layout.seams(parcel).merge(summaries)


def _share(layout: _Layout, is_patch: bool, block: int, of_all: list[Rows]) -> _Share:
    return _Share(layout, is_patch, block, of_all[block % len(of_all)])


def _begin(layout: _Layout, block: int, parcel: _Parcel, *results: Any) -> State:
    with _budget():
        return layout.rounds(parcel).begin(block, _known(parcel, results))


def _advance(
    layout: _Layout, block: int, phase: int, is_first: bool, parcel: _Parcel, *inputs: Any
) -> tuple[Rows, dict[int, bytes], list[int]]:
    """From a block's state and the rims of those near it, its next state and whom that wakes."""
    state, *rims = inputs
    given = [each[block] for each in rims]
    return layout.rounds(parcel).advance(block, phase, is_first, given, state[0], state[1])


def _finish(layout: _Layout, block: int, parcel: _Parcel, state: State) -> _Share:
    return _Share(layout, False, block, layout.rounds(parcel).finish(block, state[0]))


def _settle_here(layout: _Layout, parcel: _Parcel, *states: State) -> list[Rows]:
    with _budget():
        return layout.rounds(parcel).settle(states)


def _settle_on(
    client: Any, layout: _Layout, rounds: Rounds, graph: Any, states: list[Any]
) -> list[Any]:
    """Runs the rounds on futures of the blocks' states. Only numbers come back to the client."""

    def submit(name: str, function: Any, *futures: Any) -> Any:
        return client.submit(function, *futures, key=f"{name}-{uuid.uuid4().hex}")

    rims = [submit("rims", operator.itemgetter(1), state) for state in states]
    for phase in range(rounds.phases):
        due, is_first = set(range(len(states))), True
        while due:
            for k in sorted(due):
                step = partial(_advance, layout, k, phase, is_first)
                states[k] = submit(
                    "advance", step, graph, states[k], *(rims[n] for n in rounds.near(k))
                )
            for k in due:
                rims[k] = submit("rims", operator.itemgetter(1), states[k])
            woken = [submit("woken", operator.itemgetter(2), states[k]) for k in due]
            due, is_first = set().union(*client.gather(woken)), False
    return [submit("finish", partial(_finish, layout, k), graph, s) for k, s in enumerate(states)]


class _Plan:
    """The tasks that all boxes of the output share, and the keys that each box needs.

    How many rounds an iterative operator takes depends on the data. With a client they are run at
    once, with all that they need, and futures stand for those tasks. Without, they are one task.
    """

    def __init__(self, parcel: _Parcel, name: str, threads: int, client: Any = None) -> None:
        self._graph = f"graph-{name}"
        self.tasks: Tasks = {self._graph: (parcel,)}
        self._parcel, self._name, self._threads, self._client = parcel, name, threads, client
        self._blocks: dict[int, Blocks] = {}
        self._shares: dict[int, list[list[Any]]] = {}
        *earlier, (self.output, self._needs, self.whole, _, _) = every = parcel.open().globals()
        for k, (number, needs, domain, shape, merges) in enumerate(earlier):
            if Rounds.are_needed(parcel.open(), number):
                later = {each for _, wanted, *_ in every[k + 1 :] for each in wanted}
                self._add_rounds(number, needs, domain, later)
            elif Seams.are_needed(parcel.open(), number):
                self._add_seams(number, needs, domain)
            else:
                self._add_result(number, needs, domain, shape, merges)

    def keys_for(self, box: Box) -> list[Any]:
        return self._keys(self.output, box, self._needs)

    def _key(self, kind: str, number: int, block: int = 0) -> tuple[str, int, int]:
        return f"{kind}-{self._name}", number, block

    def _keys(self, number: int, box: Box, needs: list[int]) -> list[Any]:
        keys = [self._graph, *(self._shares[k][0][0] for k in needs if k not in self._blocks)]
        if self._blocks.keys().isdisjoint(needs):
            return keys
        for k, part in _core.boxes_needed(self._parcel.open(), number, box, needs).items():
            for block in self._blocks[k].meeting(part) if k in self._blocks else []:
                keys += self._shares[k][block]
        return keys

    def _add(self, kind: str, number: int, block: int, *task: Any) -> Any:
        self.tasks[self._key(kind, number, block)] = task
        return self._key(kind, number, block)

    def _add_result(
        self, number: int, needs: list[int], domain: Box, shape: list[int], merges: bool
    ) -> None:
        # A table's own reductions, as in Otsu's method, are too small to spread.
        least = min(_TASKS_FOR_A_THREAD * self._threads, math.prod(domain[1]) >> 17)
        groups = "".join(
            axis for axis, n in zip(_AXES, shape, strict=True) if n > 1 and axis != "x"
        )
        keys = []
        for k, box in enumerate(
            _split(domain, [1] * 5, least, "t" + groups) if merges else [domain]
        ):
            task = partial(_table, number, box, shape), *self._keys(number, box, needs)
            keys.append(self._add("reduce", number, k, *task))
        while len(keys) > 1:
            task = partial(_merge, number), self._graph, *keys[:_MERGED_AT_ONCE]
            keys = [*keys[_MERGED_AT_ONCE:], self._add("merge", number, len(self.tasks), *task)]
        result = self._add("result", number, 0, partial(_result, number, shape), keys[0])
        self._shares[number] = [[result]]

    def _layout(self, number: int, domain: Box, most: int) -> _Layout:
        share = math.prod(domain[1]) // (_TASKS_FOR_A_THREAD * self._threads)
        samples = min(max(share, _LEAST_BLOCK), most)
        return _Layout(number, domain, _core.block_within(self._parcel.open(), number, samples))

    def _add_seams(self, number: int, needs: list[int], domain: Box) -> None:
        layout = self._layout(number, domain, _LARGEST_BLOCK)
        seams = self._blocks[number] = layout.seams(self._parcel)
        self._shares[number] = []
        for k in range(len(seams)):
            inputs, first = self._keys(number, seams.box(k), needs), k - k % seams.in_a_frame
            digest = self._add("digest", number, k, partial(_digest, layout, k), *inputs)
            near = [self._key("digest", number, other) for other in seams.near(k)]
            self._add("summary", number, k, partial(_summary, layout, k), self._graph, *near)
            if k == first:
                frame = [self._key("summary", number, k + n) for n in range(seams.in_a_frame)]
                self._add("seams", number, k, partial(_patches, layout), self._graph, *frame)
            merged = self._key("seams", number, first)
            patch = self._add("patch", number, k, partial(_share, layout, True, k), merged)
            self._shares[number].append([digest, patch])

    def _add_rounds(self, number: int, needs: list[int], domain: Box, later: set[int]) -> None:
        layout = self._layout(number, domain, _LARGEST_IN_ROUNDS)
        rounds = self._blocks[number] = layout.rounds(self._parcel)
        states = []
        for k in range(len(rounds)):
            inputs = self._keys(number, rounds.box(k), needs)
            states.append(self._add("begin", number, k, partial(_begin, layout, k), *inputs))
        if self._client is None:
            task = partial(_settle_here, layout), self._graph, *states
            settled = self._add("rounds", number, 0, *task)
            self._shares[number] = [
                [self._add("sheets", number, k, partial(_share, layout, False, k), settled)]
                for k in range(len(states))
            ]
            return
        states = self._start(states, later)
        results = _settle_on(self._client, layout, rounds, self.tasks[self._graph], states)
        self.tasks |= {future.key: future for future in results}
        self._shares[number] = [[future.key] for future in results]

    def _start(self, keys: list[Any], later: set[int]) -> list[Any]:
        """Gives futures of the keys. Of the tasks so far, only those of `later` vertices stay."""
        kept = [self._graph]
        kept += [
            key for k in later & self._shares.keys() for each in self._shares[k] for key in each
        ]
        futures: list[Any] = self._client.get(self.tasks, kept + keys, sync=False)
        self.tasks = dict(zip(kept, futures, strict=False))
        return futures[len(kept) :]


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
        plan = _Plan(parcel, name, threads, client)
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
