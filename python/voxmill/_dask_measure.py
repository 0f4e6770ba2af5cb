"""`measure` as Dask's tasks. Each lists the totals of a box, and a tree of others merges them."""

import math
import uuid
from functools import partial
from typing import Any

from voxmill import _core
from voxmill._core import Graph, Image
from voxmill._dask import _MERGED_AT_ONCE, _TASKS_FOR_A_THREAD, _cancelling, _Plan, _split
from voxmill._dask_steps import Box, Parcel, _part


def _list(number: int, box: Box, *inputs: Any) -> bytes:
    with _part(number, box, *inputs) as part:
        return _core.list_rows(part)


def _merge(parcel: Parcel, *parts: bytes) -> bytes:
    return _core.merge_rows(parcel.open().image(), parts)


def rows_of(reduction: Image, client: Any) -> bytes:
    if not all(hasattr(client, name) for name in ("get", "nthreads", "cancel")):
        raise TypeError(
            f"measure: client is of type {type(client).__name__}, but must be a "
            "dask.distributed.Client"
        )
    if math.prod(reduction.shape) == 0:
        return b""
    parcel = Parcel(Graph(reduction))
    parcel.pack()  # What cannot be pickled is reported as itself.
    name = f"voxmill-{uuid.uuid4().hex}"
    threads = max(sum(client.nthreads().values()), 1)
    plan = _Plan(parcel, name, threads, client)
    keys = []
    for k, box in enumerate(_split(plan.whole, [1] * 5, _TASKS_FOR_A_THREAD * threads)):
        keys.append((f"list-{name}", k))
        plan.tasks[keys[-1]] = (partial(_list, plan.output, box), *plan.keys_for(box))
    while len(keys) > 1:
        key = f"merge-rows-{name}", len(plan.tasks)
        plan.tasks[key] = (_merge, f"graph-{name}", *keys[:_MERGED_AT_ONCE])
        keys = [*keys[_MERGED_AT_ONCE:], key]
    futures = client.get(plan.tasks, keys, sync=False)
    with _cancelling(client, futures):
        rows: bytes = client.gather(futures)[0]
    return rows
