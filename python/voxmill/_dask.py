"""Images as Dask's tasks. One task holds the graph, and each of the others computes a box of it.

Boxes have all five axes. Tasks are plain tuples, whose arguments other than keys are bound first.
"""

import importlib
import itertools
import math
import operator
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import numpy as np

from voxmill import _core
from voxmill import _dask_steps as steps
from voxmill._core import Blocks, Graph, Image, Rounds, Seams, SharedStore
from voxmill._dask_steps import AXES, Box, Layout, Parcel

Tasks = dict[Any, Any]

_MOST_SAMPLES = 1 << 26
_LEAST_BLOCK = 1 << 14
_LARGEST_BLOCK = 1 << 24
_IN_ROUNDS = 1 << 20, 1 << 23
"""The least and the most samples of a block, which takes several tasks in every round."""
_TASKS_FOR_A_THREAD = 4
_MERGED_AT_ONCE = 16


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
        axis = max(axes, key=lambda a: (AXES[a] in first, AXES[a] != "c", shape[a]))
        shape[axis] = unit[axis] << ((shape[axis] - 1) // unit[axis]).bit_length() - 1
    for at in itertools.product(*map(range, [0] * 5, whole, shape)):
        yield (
            tuple(first + k for first, k in zip(start, at, strict=True)),
            tuple(min(side, n - k) for side, n, k in zip(shape, whole, at, strict=True)),
        )


def _overlap(one: Box, other: Box) -> Box:
    start = tuple(map(max, one[0], other[0]))
    ends = map(min, map(operator.add, *one), map(operator.add, *other))
    return start, tuple(max(end - first, 0) for first, end in zip(start, ends, strict=True))


@contextmanager
def _cancelling(client: Any, futures: Iterable[Any]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        client.cancel(list(futures))
        raise


def _settle_on(
    client: Any, layout: Layout, rounds: Rounds, graph: Any, states: dict[int, Any]
) -> dict[int, Any]:
    """Runs the rounds on futures of the blocks' states. Only numbers come back to the client."""

    def submit(kind: str, tasks: dict[int, Any]) -> dict[int, Any]:
        name = f"{kind}-{uuid.uuid4().hex}"
        named = {(name, k): task for k, task in tasks.items()}
        return dict(zip(tasks, client.get(named, list(named), sync=False), strict=True))

    def take(kind: str, item: int, blocks: Iterable[int]) -> dict[int, Any]:
        return submit(kind, {k: (operator.itemgetter(item), states[k]) for k in blocks})

    def advance(k: int, phase: int, is_first: bool) -> Any:
        step = partial(steps.advance, layout, k, phase, is_first)
        return step, graph, states[k], *(rims[other] for other in rounds.near(k))

    rims = take("rims", 1, states)
    for phase in range(rounds.phases):
        due, is_first = set(states), True
        while due:
            states |= submit("advance", {k: advance(k, phase, is_first) for k in due})
            rims |= take("rims", 1, due)
            due, is_first = set().union(*client.gather(take("woken", 2, due)).values()), False
    return submit(
        "finish", {k: (partial(steps.finish, layout, k), graph, states[k]) for k in states}
    )


class _Plan:
    """The tasks that all boxes of the output share, and the keys that each box needs.

    How many rounds an iterative operator takes depends on the data. With a client they are run at
    once, with all that they need, and futures stand for those tasks. Without, they are one task.
    """

    def __init__(self, parcel: Parcel, name: str, threads: int, client: Any = None) -> None:
        self._graph = f"graph-{name}"
        self.tasks: Tasks = {self._graph: (parcel,)}
        self._parcel, self._name, self._threads, self._client = parcel, name, threads, client
        self._serial = itertools.count()
        self._blocks: dict[int, Blocks] = {}
        self._spans: dict[int, list[Box]] = {}
        self._shares: dict[int, list[list[Any]]] = {}
        *earlier, (self.output, self._needs, self.whole, _, _) = every = parcel.open().globals()
        for k, (number, needs, domain, shape, merges) in enumerate(earlier):
            if Rounds.are_needed(parcel.open(), number):
                later = {each for _, wanted, *_ in every[k + 1 :] for each in wanted}
                self._add_rounds(number, needs, domain, later)
            elif Seams.are_needed(parcel.open(), number):
                self._add_seams(number, needs, domain)
            elif axes := _core.spanned_by(parcel.open(), number):
                self._add_spans(number, needs, domain, axes)
            else:
                self._add_result(number, needs, domain, shape, merges)

    @classmethod
    def on(cls, client: Any, image: Image) -> "_Plan":
        parcel = Parcel(Graph(image))
        parcel.pack()  # What cannot be pickled is reported as itself.
        threads = max(sum(client.nthreads().values()), 1)
        return cls(parcel, f"voxmill-{uuid.uuid4().hex}", threads, client)

    def add_boxes(self, kind: str, unit: Sequence[int], step: Callable[..., Any]) -> list[Any]:
        """Shares out the output among tasks, and gives their keys."""
        return [
            self._add(kind, self.output, k, partial(step, self.output, box), *self.keys_for(box))
            for k, box in enumerate(_split(self.whole, unit, _TASKS_FOR_A_THREAD * self._threads))
        ]

    def add_merges(self, number: int, keys: list[Any], step: Callable[..., Any]) -> Any:
        """Gives the key of the root of a tree of tasks."""
        while len(keys) > 1:
            task = step, self._graph, *keys[:_MERGED_AT_ONCE]
            keys = [*keys[_MERGED_AT_ONCE:], self._add("merge", number, next(self._serial), *task)]
        return keys[0]

    def run(self, keys: list[Any]) -> Any:
        futures = self._client.get(self.tasks, keys, sync=False)
        with _cancelling(self._client, futures):
            return self._client.gather(futures)

    def keys_for(self, box: Box) -> list[Any]:
        return self._keys(self.output, box, self._needs)

    def _key(self, kind: str, number: int, block: int = 0) -> tuple[str, int, int]:
        return f"{kind}-{self._name}", number, block

    def _keys(self, number: int, box: Box, needs: list[int]) -> list[Any]:
        parted = [k for k in needs if k in self._blocks or k in self._spans]
        keys = [self._graph, *(self._shares[k][0][0] for k in needs if k not in parted)]
        if not parted:
            return keys
        for k, part in _core.boxes_needed(self._parcel.open(), number, box, needs).items():
            if k in self._blocks:
                keys += [key for n in self._blocks[k].meeting(part) for key in self._shares[k][n]]
            elif k in self._spans:
                keys += self._cutouts(k, part)
        return keys

    def _cutouts(self, number: int, box: Box) -> Iterator[Any]:
        """Each is cut where its span lies, so that no more than `box` travels."""
        for span, (key,) in zip(self._spans[number], self._shares[number], strict=True):
            part = _overlap(span, box)
            if part == span:
                yield key
            elif math.prod(part[1]) > 0:
                yield self._add("cut", number, next(self._serial), partial(steps.cut, part), key)

    def _add(self, kind: str, number: int, block: int, *task: Any) -> Any:
        self.tasks[self._key(kind, number, block)] = task
        return self._key(kind, number, block)

    def _add_result(
        self, number: int, needs: list[int], domain: Box, shape: list[int], merges: bool
    ) -> None:
        # A table's own reductions, as in Otsu's method, are too small to spread.
        least = min(_TASKS_FOR_A_THREAD * self._threads, math.prod(domain[1]) >> 17)
        groups = "".join(axis for axis, n in zip(AXES, shape, strict=True) if n > 1 and axis != "x")
        keys = []
        for k, box in enumerate(
            _split(domain, [1] * 5, least, "t" + groups) if merges else [domain]
        ):
            task = partial(steps.reduce, number, box, shape), *self._keys(number, box, needs)
            keys.append(self._add("reduce", number, k, *task))
        merged = self.add_merges(number, keys, partial(steps.merge, number))
        result = self._add("result", number, 0, partial(steps.whole_result, number, shape), merged)
        self._shares[number] = [[result]]

    def _add_spans(self, number: int, needs: list[int], domain: Box, axes: str) -> None:
        unit = [n if axis in axes else 1 for axis, n in zip(AXES, domain[1], strict=True)]
        least = min(_TASKS_FOR_A_THREAD * self._threads, math.prod(domain[1]) // _LEAST_BLOCK)
        self._spans[number] = spans = list(_split(domain, unit, least, "tz"))
        self._shares[number] = []
        for k, box in enumerate(spans):
            task = partial(steps.span, number, box), *self._keys(number, box, needs)
            self._shares[number].append([self._add("span", number, k, *task)])

    def _layout(self, number: int, domain: Box, least: int, most: int) -> Layout:
        share = math.prod(domain[1]) // (_TASKS_FOR_A_THREAD * self._threads)
        samples = min(max(share, least), most)
        return Layout(number, domain, _core.block_within(self._parcel.open(), number, samples))

    def _add_seams(self, number: int, needs: list[int], domain: Box) -> None:
        layout = self._layout(number, domain, _LEAST_BLOCK, _LARGEST_BLOCK)
        seams = self._blocks[number] = layout.seams(self._parcel)
        self._shares[number] = []
        for k in range(len(seams)):
            inputs, first = self._keys(number, seams.box(k), needs), k - k % seams.in_a_frame
            digest = self._add("digest", number, k, partial(steps.digest, layout, k), *inputs)
            near = [self._key("digest", number, other) for other in seams.near(k)]
            self._add("summary", number, k, partial(steps.summarise, layout, k), self._graph, *near)
            if k == first:
                frame = [self._key("summary", number, k + n) for n in range(seams.in_a_frame)]
                self._add(
                    "seams", number, k, partial(steps.merge_seams, layout), self._graph, *frame
                )
            merged = self._key("seams", number, first)
            patch = self._add("patch", number, k, partial(steps.share_of, layout, True, k), merged)
            self._shares[number].append([digest, patch])

    def _add_rounds(self, number: int, needs: list[int], domain: Box, later: set[int]) -> None:
        layout = self._layout(number, domain, *_IN_ROUNDS)
        rounds = self._blocks[number] = layout.rounds(self._parcel)
        states = []
        for k in range(len(rounds)):
            inputs = self._keys(number, rounds.box(k), needs)
            states.append(self._add("begin", number, k, partial(steps.begin, layout, k), *inputs))
        if self._client is None:
            task = partial(steps.settle, layout), self._graph, *states
            settled = self._add("rounds", number, 0, *task)
            self._shares[number] = [
                [self._add("sheets", number, k, partial(steps.share_of, layout, False, k), settled)]
                for k in range(len(states))
            ]
            return
        begun = dict(enumerate(self._start(states, later)))
        with _cancelling(self._client, begun.values()):
            results = _settle_on(self._client, layout, rounds, self.tasks[self._graph], begun)
        self.tasks |= {future.key: future for future in results.values()}
        self._shares[number] = [[future.key] for future in results.values()]

    def _start(self, keys: list[Any], later: set[int]) -> list[Any]:
        """Gives futures of the keys. Of the tasks so far, only those of `later` vertices stay."""
        kept = [self._graph]
        kept += [
            key for k in later & self._shares.keys() for each in self._shares[k] for key in each
        ]
        futures: list[Any] = self._client.get(self.tasks, kept + keys, sync=False)
        self.tasks = dict(zip(kept, futures, strict=False))
        return futures[len(kept) :]


def to_dask(image: Image, chunks: Any) -> Any:
    array = importlib.import_module("dask.array")
    chunks = array.core.normalize_chunks(chunks, image.shape, dtype=image.dtype)
    name = f"voxmill-{uuid.uuid4().hex}"
    blocks = math.prod(map(len, chunks))
    threads = min(blocks // _TASKS_FOR_A_THREAD + 1, 64)
    plan = _Plan(Parcel(Graph(image)), name, threads)
    starts = [list(itertools.accumulate(lengths, initial=0)) for lengths in chunks]
    for index in np.ndindex(*map(len, chunks)):
        start, shape = [0] * 5, [1] * 5
        for d, axis in enumerate(map(AXES.index, image.axes)):
            start[axis], shape[axis] = starts[d][index[d]], chunks[d][index[d]]
        box = start, shape
        plan.tasks[(name, *index)] = (partial(steps.chunk, plan.output, box), *plan.keys_for(box))
    return array.Array(plan.tasks, name, chunks, meta=np.empty((0,) * image.ndim, image.dtype))


def _check_client(step: str, client: Any) -> None:
    if not all(hasattr(client, name) for name in ("get", "nthreads", "cancel")):
        raise TypeError(
            f"{step}: client is of type {type(client).__name__}, but must be a "
            "dask.distributed.Client"
        )


def rows_of(reduction: Image, client: Any) -> bytes:
    """The totals of `measure`."""
    _check_client("measure", client)
    if math.prod(reduction.shape) == 0:
        return b""
    plan = _Plan.on(client, reduction)
    keys = plan.add_boxes("list", [1] * 5, steps.list_rows)
    rows: bytes = plan.run([plan.add_merges(plan.output, keys, steps.merge_rows)])[0]
    return rows


def write(image: Any, path: Any, client: Any, **options: Any) -> None:
    _check_client("write", client)
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"write: path is of type {type(path).__name__}, but must be a path")
    for name in options.keys() & {"quality", "byte_order"}:
        raise ValueError(f"write: {name} is given, but must be left out for OME-Zarr")
    image = _core.asimage(image, copy=False)
    with closing(SharedStore(image, path, **options)) as store:
        plan = _Plan.on(client, image)
        joining = options | {"path": path, "work": store.work}
        plan.run(plan.add_boxes("write", store.chunk, partial(steps.fill, joining)))
        store.finish()
