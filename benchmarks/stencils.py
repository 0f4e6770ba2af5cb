"""Checks users' stencils against NumPy's slices, then times them beside what is installed.

The 7-point stencil is a Jacobi sweep with a source term. The 27-point one has a weight for each
neighbour. Both repeat the edge. Times are for one sweep.
"""

import argparse
import ctypes
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import clocks
import voxmill as vm
from peers import Peers, installed
from run import Line, figure, print_table

STEPS = 24
WEIGHTS = tuple((1 + k % 5) / 78 for k in range(27))
CUBE = tuple((z - 1, y - 1, x - 1) for z, y, x in np.ndindex(3, 3, 3))
SOURCES = Path(__file__).parent / "stencil_peers"


def jacobi(u: Any, f: Any) -> Any:
    around = u[-1, 0, 0] + u[1, 0, 0] + u[0, -1, 0] + u[0, 1, 0] + u[0, 0, -1] + u[0, 0, 1]
    return (around + f[0, 0, 0]) * (1 / 6)


def box(u: Any, _: Any) -> Any:
    total = WEIGHTS[0] * u[CUBE[0]]
    for weight, offset in zip(WEIGHTS[1:], CUBE[1:], strict=True):
        total = total + weight * u[offset]
    return total


class Slices:
    """The neighbours in an array of any library that has been padded by one voxel."""

    def __init__(self, padded: Any) -> None:
        self.padded = padded

    def __getitem__(self, offset: tuple[int, ...]) -> Any:
        (z, y, x), (depth, height, width) = offset, self.padded.shape
        return self.padded[1 + z : depth - 1 + z, 1 + y : height - 1 + y, 1 + x : width - 1 + x]


def by_slices(formula: Callable[..., Any], u: Any, f: Any) -> Any:
    return formula(Slices(u), Slices(f))


def padded(array: Any) -> Any:
    return np.pad(array, 1, "edge")


@cache
def compiled_loops() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/loops.so"
        flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, SOURCES / "loops.c", "-o", library], check=True)
        return ctypes.CDLL(library)


def cpu_peers(formula: Callable[..., Any], u: Any, f: Any) -> Peers:
    """Peers are spared the padding, and the compiled ones the allocation of their result."""
    yield "NumPy slices", partial(by_slices, formula, padded(u), padded(f))
    arrays = u, f, np.array(WEIGHTS, "float32"), np.empty_like(u)

    def loop() -> Any:
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
        getattr(compiled_loops(), formula.__name__)(*pointers, len(u))
        return arrays[-1]

    yield "compiled loop", loop


def gpu_peers(formula: Callable[..., Any], u: Any, f: Any) -> Peers:
    cupy, size = installed("cupy"), len(u)
    kernel = cupy.RawKernel((SOURCES / "kernels.cu").read_text(), formula.__name__)
    arrays = [cupy.asarray(a) for a in (u, f, np.array(WEIGHTS, "float32"), u)]

    def raw() -> Any:
        grid = -(-size // 64), -(-size // 4), -(-size // 32)
        kernel(grid, (64, 4, 1), (*arrays, np.int32(size)))
        return arrays[-1]

    yield "hand-written CUDA", raw
    sweep = partial(by_slices, formula)
    if torch := installed("torch"):
        tensors = [torch.as_tensor(padded(a), device="cuda") for a in (u, f)]
        yield "torch.compile", partial(torch.compile(lambda a, b: sweep(a, b)), *tensors)
    if jax := installed("jax"):
        jitted, held = jax.jit(sweep), [jax.device_put(padded(a)) for a in (u, f)]
        yield "JAX", lambda: jitted(*held).block_until_ready()


def on_host(array: Any) -> Any:
    for method in ("get", "cpu"):
        if hasattr(array, method):
            return np.asarray(getattr(array, method)())
    return np.asarray(array)


def lines(device: str, size: int) -> Iterator[Line]:
    rng = np.random.default_rng(0)
    u, f = rng.random((2, size, size, size), "float32")
    is_cpu = device == "cpu"
    inputs = (u, f) if is_cpu else [installed("cupy").asarray(a) for a in (u, f)]
    clock = clocks.wall if is_cpu else clocks.events
    for title, formula in [("7-point Jacobi", jacobi), ("27-point", box)]:
        stencil = vm.stencil(formula)
        expected = by_slices(formula, padded(u), padded(f))
        if not np.array_equal(on_host(stencil(*inputs)), expected):
            raise SystemExit(f"{title}: the result differs from NumPy's")
        field = inputs[0]
        for _ in range(STEPS):
            field = stencil(field, inputs[1])
        iterated = partial(vm.iterate, stencil, *inputs, steps=STEPS)
        if not (iterated() == field).all():
            raise SystemExit(f"{title}: iterate differs from single sweeps")
        del field

        yield [title, "Voxmill", figure(clock(partial(stencil, *inputs)))]
        yield [title, "Voxmill, under iterate", figure(clock(iterated) / STEPS)]
        for name, work in (cpu_peers if is_cpu else gpu_peers)(formula, u, f):
            try:
                if not np.allclose(on_host(work())[::37], expected[::37], rtol=1e-5):
                    raise SystemExit(f"{title}: the result of {name} differs from NumPy's")
                yield [title, name, figure(clock(work))]
            except Exception as error:
                yield [title, name, f"failed: {type(error).__name__}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, or cuda:0, which needs CuPy")
    parser.add_argument("--size", type=int, default=512, help="the side of the cube")
    options = parser.parse_args()
    with vm.use(device=options.device):
        caption = f"{options.size}^3 float32 on {options.device}"
        print_table(caption, ["Stencil", "By", "ms"], lines(options.device, options.size))


if __name__ == "__main__":
    main()
