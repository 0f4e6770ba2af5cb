"""Ways to time work. Each returns the median, in milliseconds for one call."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import voxmill as vm

Work = Callable[[], Any]


def median_of(measure: Callable[[], float], seconds: float) -> float:
    """Repeats for `seconds` after a call that warms up; only a call of over 1 s counts as it is."""
    first = measure()
    if first > 1000:
        return first
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        times.append(measure())
    return statistics.median(times)


def once(work: Work) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def wall(work: Work) -> float:
    return median_of(lambda: once(work), 0.5)


def briefly(work: Work) -> float:
    """Enough to tell which peers are worth timing."""
    first = once(work)
    return first if first > 200 else min(first, once(work))


def events(work: Work) -> float:
    """Between CUDA events around a single call on an idle device, so the launch counts too."""
    import cupy

    start, end = cupy.cuda.Event(), cupy.cuda.Event()

    def measure() -> float:
        start.record()
        result = work()
        end.record()
        end.synchronize()
        del result
        return float(cupy.cuda.get_elapsed_time(start, end))

    measure()
    return median_of(measure, 0.1)


def back_to_back(work: Work) -> float:
    """By the wall clock, over a queue of calls that is waited for once."""
    calls = 10

    def queue() -> None:
        for _ in range(calls):
            work()
        vm.synchronize()

    work()
    vm.synchronize()
    return median_of(lambda: once(queue), 0.1) / calls
