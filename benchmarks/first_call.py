"""The import, and the first Gaussian of a process with an empty kernel cache and a filled one."""

import os
import statistics
import subprocess
import sys
import tempfile

import numpy as np

import clocks
import voxmill as vm
from row import scan
from rows import ROWS

# The drivers' own caches start empty as well.
CACHES = ["VOXMILL_CACHE", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"]


def import_time(module: str, before: str = "sys") -> float:
    """Milliseconds in a fresh process that has imported `before`: the median of nine."""
    code = (
        f"import time, {before}; start = time.perf_counter(); import {module}; "
        "print(1000 * (time.perf_counter() - start))"
    )
    command = [sys.executable, "-c", code]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(9))


def cold_and_cached(device: str) -> list[float]:
    """Milliseconds in two fresh processes. `device` may be "CuPy"."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {name: os.path.join(folder, name) for name in CACHES}
        command = [sys.executable, __file__, device]
        return [float(subprocess.check_output(command, env=environment)) for _ in range(2)]


def in_this_process(device: str) -> float:
    """The upload, which comes first, starts the driver."""
    row = next(row for row in ROWS if row.key == "gaussian2")
    array = scan((64, 256, 256), row.dtype)
    if device == "CuPy":
        import cupy
        from cupyx.scipy import ndimage

        data, wait = cupy.asarray(array), cupy.cuda.runtime.deviceSynchronize
        wait()
        return clocks.once(lambda: (ndimage.gaussian_filter(data, 2, mode="nearest"), wait()))
    with vm.use(device=device):
        image = vm.asimage(array).compute()
        vm.synchronize()
        results = []

        def work() -> None:
            results.append(row.voxmill(image).compute())
            vm.synchronize()

        milliseconds = clocks.once(work)
        row.check(array, np.asarray(results[0]))
    return milliseconds


if __name__ == "__main__":
    print(in_this_process(sys.argv[1]))
