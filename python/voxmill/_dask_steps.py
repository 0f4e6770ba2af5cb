"""What the tasks of `voxmill._dask` run, and what passes between them. Boxes have all five axes."""

import importlib
import os
import pickle
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxmill import _core, _pickles
from voxmill._core import Graph, Image, Rounds, Seams, SharedStore
from voxmill._regions import current_worker

Box = tuple[Sequence[int], Sequence[int]]
"""A start and a shape."""
Piece = tuple[Box, NDArray[Any]]
Rows = list[bytes]
State = tuple[Rows, dict[int, bytes]]
"""A block's layers in the rounds, and its rim for each block that is near."""

AXES = "tzyxc"


class Parcel:
    """A graph that travels as bytes. Only tasks open it, so the scheduler needs no files."""

    def __init__(self, graph: Graph | None, packed: bytes | None = None) -> None:
        self._graph, self._packed = graph, packed
        self._lock = threading.Lock()

    def __call__(self) -> "Parcel":
        return self

    def __reduce__(self) -> _pickles.Reduced:
        return Parcel, (None, self.pack())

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
class Layout:
    """How a global operator's vertex is cut into blocks."""

    number: int
    domain: Box
    block: Sequence[int]

    def seams(self, parcel: Parcel) -> Seams:
        return Seams(parcel.open(), self.number, self.domain, self.block)

    def rounds(self, parcel: Parcel) -> Rounds:
        return Rounds(parcel.open(), self.number, self.domain, self.block)

    def image(self, parcel: Parcel, digests: dict[int, Rows], patches: dict[int, Rows]) -> Image:
        if Rounds.are_needed(parcel.open(), self.number):
            return self.rounds(parcel).image(digests)
        return self.seams(parcel).image(digests, patches)


@dataclass(frozen=True)
class _Share:
    """What gives the pixels of a block: its digest and its patch, or what the rounds leave."""

    layout: Layout
    is_patch: bool
    block: int
    rows: Rows

    def __sizeof__(self) -> int:
        return sum(map(len, self.rows))  # Workers spill by size.


@dataclass(frozen=True)
class _Cutout:
    """The pixels of a box of a vertex that spans axes."""

    number: int
    box: Box
    pixels: NDArray[Any]

    def __sizeof__(self) -> int:
        return self.pixels.nbytes


def _image(array: NDArray[Any]) -> Image:
    return _core.asimage(array, axes=AXES, copy=False)


def _known(parcel: Parcel, results: Sequence[Any]) -> dict[int, Image]:
    """The images of earlier vertices, from whole arrays, cutouts or shares of blocks."""
    known: dict[int, Image] = {}
    rows: dict[int, tuple[Layout, list[dict[int, Rows]]]] = {}
    cutouts: dict[int, list[tuple[Box, Image]]] = {}
    for result in results:
        if isinstance(result, _Share):
            _, both = rows.setdefault(result.layout.number, (result.layout, [{}, {}]))
            both[result.is_patch][result.block] = result.rows
        elif isinstance(result, _Cutout):
            cutouts.setdefault(result.number, []).append((result.box, _image(result.pixels)))
        else:
            known[result[0]] = _image(result[1])
    known |= {k: _core.pieced(parcel.open(), k, pieces) for k, pieces in cutouts.items()}
    return known | {k: layout.image(parcel, *both) for k, (layout, both) in rows.items()}


def _slices(box: Box, origin: Sequence[int] = (0,) * 5) -> tuple[slice, ...]:
    return tuple(slice(a - o, a - o + n) for a, n, o in zip(*box, origin, strict=True))


def _budget() -> AbstractContextManager[Any]:
    """This task's share of the worker's memory."""
    worker = current_worker()
    limit = worker and "VOXMILL_MEMORY" not in os.environ and worker.memory_manager.memory_limit
    return _core.use(memory=limit // 2 // worker.state.nthreads if limit else None)


@contextmanager
def _part(number: int, box: Box, parcel: Parcel, *results: Any) -> Iterator[Image]:
    """The lazy image of a box of a vertex, under this task's budget."""
    known = _known(parcel, results)
    with _budget():
        yield parcel.open().part(number, box, known)


def reduce(number: int, box: Box, shape: Sequence[int], *inputs: Any) -> Piece:
    with _part(number, box, *inputs) as part:
        table = part.to_numpy(AXES)
    start = [box[0][a] if shape[a] > 1 and AXES[a] != "x" else 0 for a in range(5)]
    return (start, table.shape), table


def merge(number: int, parcel: Parcel, *pieces: Piece) -> Piece:
    tables = [(box, _image(table)) for box, table in pieces]
    return _core.merge_tables(parcel.open(), number, tables)


def whole_result(number: int, shape: Sequence[int], piece: Piece) -> tuple[int, NDArray[Any]]:
    """A vertex's whole array, of which nothing reads more than `piece`."""
    box, pixels = piece
    whole = np.zeros(shape, pixels.dtype)
    whole[_slices(box)] = pixels
    return number, whole


def list_rows(number: int, box: Box, *inputs: Any) -> bytes:
    with _part(number, box, *inputs) as part:
        return _core.list_rows(part)


def merge_rows(parcel: Parcel, *parts: bytes) -> bytes:
    return _core.merge_rows(parcel.open().image(), parts)


def span(number: int, box: Box, *inputs: Any) -> _Cutout:
    with _part(number, box, *inputs) as part:
        return _Cutout(number, box, part.to_numpy(AXES))


def cut(box: Box, larger: _Cutout) -> _Cutout:
    return _Cutout(larger.number, box, larger.pixels[_slices(box, larger.box[0])].copy())


def digest(layout: Layout, block: int, parcel: Parcel, *results: Any) -> _Share:
    with _budget():
        rows = layout.seams(parcel).digest(block, _known(parcel, results))
    return _Share(layout, False, block, rows)


def summarise(layout: Layout, block: int, parcel: Parcel, *digests: _Share) -> Rows:
    return layout.seams(parcel).summarise(block, {share.block: share.rows for share in digests})


def merge_seams(layout: Layout, parcel: Parcel, *summaries: Rows) -> list[Rows]:
    return layout.seams(parcel).merge(summaries)


def share_of(layout: Layout, is_patch: bool, block: int, of_all: list[Rows]) -> _Share:
    return _Share(layout, is_patch, block, of_all[block % len(of_all)])


def begin(layout: Layout, block: int, parcel: Parcel, *results: Any) -> State:
    with _budget():
        return layout.rounds(parcel).begin(block, _known(parcel, results))


def advance(
    layout: Layout, block: int, phase: int, is_first: bool, parcel: Parcel, *inputs: Any
) -> tuple[Rows, dict[int, bytes], list[int]]:
    """From a block's state and the rims of those near it, its next state and whom that wakes."""
    state, *rims = inputs
    given = [each[block] for each in rims]
    return layout.rounds(parcel).advance(block, phase, is_first, given, state[0], state[1])


def finish(layout: Layout, block: int, parcel: Parcel, state: State) -> _Share:
    return _Share(layout, False, block, layout.rounds(parcel).finish(block, state[0]))


def settle(layout: Layout, parcel: Parcel, *states: State) -> list[Rows]:
    with _budget():
        return layout.rounds(parcel).settle(states)


def chunk(number: int, box: Box, *inputs: Any) -> NDArray[Any]:
    with _part(number, box, *inputs) as part:
        return part.to_numpy()


def fill(store: dict[str, Any], number: int, box: Box, parcel: Parcel, *results: Any) -> None:
    with (
        _part(number, box, parcel, *results) as part,
        closing(SharedStore(parcel.open().image(), **store)) as joined,
    ):
        joined.fill(part, box[0])
