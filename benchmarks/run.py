"""Checks each result, times Voxmill beside its fastest peer and a plain copy, and prints tables.

A copy moves as many bytes as the work reads and writes. The odd shape's column is its cost per
voxel over that of the main shape.
"""

import argparse
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import clocks
import first_call
import peers
import voxmill as vm
from row import Row, Shape, scan
from rows import ROWS, TOPICS

EXTRA_ROWS = ["file", "first", "import"]
Line = list[str]


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def name_of(shape: Shape) -> str:
    return "x".join(map(str, shape))


def print_table(caption: str, heads: Line, lines: Iterable[Line]) -> None:
    print(f"\n{caption}\n\n| {' | '.join(heads)} |\n|{'---|' * len(heads)}")
    for line in lines:
        print(f"| {' | '.join(line)} |", flush=True)


@lru_cache(maxsize=2)
def checked_result(key: str, shape: Shape) -> Any:
    """The CPU's result, which agrees with an independent one."""
    row = next(row for row in ROWS if row.key == key)
    source = row.source(shape, row.dtype)
    with vm.use(device="cpu"):
        result = np.asarray(row.voxmill(row.wrap(source)))
    try:
        row.check(source, result)
    except AssertionError as error:
        raise SystemExit(f"{row.title} on {name_of(shape)}: the result {error}") from None
    return result


def check_bits(row: Row, shape: Shape, result: Any) -> None:
    expected = checked_result(row.key, shape)
    bits = f"u{expected.itemsize}"
    result = np.asarray(result)
    if result.dtype != expected.dtype or not np.array_equal(result.view(bits), expected.view(bits)):
        raise SystemExit(f"{row.title} on {name_of(shape)}: the result differs from the CPU's")


def time_numpy(row: Row, shape: Shape) -> float:
    array = row.source(shape, row.dtype)

    def work() -> Any:
        if row.is_lazy:
            return row.voxmill(row.wrap(array)).to_numpy()
        return row.voxmill(array)

    check_bits(row, shape, work())
    return clocks.wall(work)


def time_cupy(row: Row, shape: Shape) -> float:
    cupy = peers.installed("cupy")
    array = cupy.asarray(row.source(shape, row.dtype))
    if row.is_lazy:
        image = row.wrap(array)
        check_bits(row, shape, row.voxmill(image))
        return clocks.events(lambda: row.voxmill(image).compute())
    check_bits(row, shape, row.voxmill(array).get())
    return clocks.events(partial(row.voxmill, array))


def time_image(row: Row, shape: Shape) -> float:
    image = row.wrap(row.source(shape, row.dtype)).compute()
    check_bits(row, shape, row.voxmill(image))
    return clocks.back_to_back(lambda: row.voxmill(image).compute())


def versus(time: float, others: list[tuple[float, str]]) -> Line:
    if not others:
        return ["", ""]
    best, name = others[0]
    return [f"{figure(best)} {name}", f"{best / time:.1f}x"]


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.shape: Shape = options.shape
        self.odd_shape: Shape = options.odd_shape
        self.keys: list[str] = options.rows
        self.with_peers: bool = not options.no_peers
        self.patience: float = options.patience
        self.is_quick: bool = options.quick
        self.rows = [
            row
            for topic, rows in TOPICS.items()
            for row in rows
            if row.key in self.keys or topic in self.keys
        ]
        self.odd_head = f"{name_of(self.odd_shape)}, per voxel"

    def own(self, row: Row, timer: Callable[[Row, Shape], float]) -> tuple[float, str]:
        """Voxmill's time, and the odd shape's cell."""
        time = timer(row, row.shape or self.shape)
        if row.shape or self.is_quick:
            return time, ""
        voxels = math.prod(self.odd_shape) / math.prod(self.shape)
        return time, f"{timer(row, self.odd_shape) / time / voxels:.2f}x"

    def against(self, time: float, others: peers.Peers, clock: Callable[..., float]) -> Line:
        return versus(time, peers.timed(others, clock) if self.with_peers else [])

    def against_cpu_peers(self, time: float, row: Row, array: Any) -> Line:
        """Tries the peers on a small volume first, as some would take an hour on the whole."""
        others = peers.on_cpu(row, array)
        if row.shape or not self.with_peers:
            return self.against(time, others, clocks.wall)
        small = row.source(tuple(min(max(n // 4, 64), n) for n in self.shape), row.dtype)
        trials = peers.timed(peers.on_cpu(row, small), clocks.briefly)
        trials = [(trial * array.size / small.size, name) for trial, name in trials]
        if not trials or trials[0][0] > self.patience * 1000:
            return [cell and f"~{cell}" for cell in versus(time, trials)]
        close = [name for trial, name in trials if trial < 1.5 * trials[0][0]]
        return self.against(time, (peer for peer in others if peer[0] in close), clocks.wall)

    def array_lines(self, library: Any) -> Iterator[Line]:
        """`library` is NumPy or CuPy."""
        timer, clock = (time_numpy, clocks.wall) if library is np else (time_cupy, clocks.events)
        for row in self.rows:
            time, odd = self.own(row, timer)
            array = library.asarray(row.source(row.shape or self.shape, row.dtype))
            moved = array.nbytes + checked_result(row.key, row.shape or self.shape).nbytes
            source, target = (library.ones(moved // 2, np.uint8) for _ in range(2))
            copy = clock(partial(library.copyto, target, source))
            if library is np:
                peer = self.against_cpu_peers(time, row, array)
            else:
                peer = self.against(time, peers.on_gpu(row, array), clock)
            yield [row.title, figure(time), *peer, figure(copy), odd]
        if library is np and "file" in self.keys:
            yield self.file_line()

    def file_line(self) -> Line:
        with tempfile.TemporaryDirectory() as folder:
            source, target = (str(Path(folder, name)) for name in ("in.nii.gz", "out.nii.gz"))
            array = scan(self.shape, "uint16")
            vm.write(vm.asimage(array, spacing=1), source)
            time = clocks.wall(
                lambda: vm.write(vm.gaussian(vm.read(source), 2, dtype="uint16"), target)
            )
            if not np.array_equal(vm.read(target), vm.gaussian(array, 2, dtype="uint16")):
                raise SystemExit("the file differs from the result in memory")
            peer = self.against(time, peers.on_files(source, target), clocks.wall)
        return ["uint16 .nii.gz, gaussian, uint16 .nii.gz", figure(time), *peer, "", ""]

    def print_arrays(self, device: str, library: Any, caption: str) -> None:
        heads = ["Work", "Voxmill, ms", "Fastest peer, ms", "Speed-up", "Copy, ms", self.odd_head]
        hardware = next(each.description for each in vm.devices() if each.name == device)
        caption = f"`{device}` ({hardware}), {name_of(self.shape)}: {caption}"
        with vm.use(device=device):
            print_table(caption, heads, self.array_lines(library))

    def image_line(self, row: Row, devices: list[str]) -> Line:
        line, times = [row.title], []
        for device in devices:
            with vm.use(device=device):
                time, odd = self.own(row, time_image)
            line += [figure(time), odd]
            times.append(time)
        return line + [f"{time / times[0]:.2f}x" for time in times[1:]]

    def print_images(self, devices: list[str]) -> None:
        heads = ["Work", *(head for name in devices for head in (f"`{name}`, ms", self.odd_head))]
        heads += [f"`{name}` over `{devices[0]}`" for name in devices[1:]]
        caption = f"{name_of(self.shape)}: images on the device, calls back to back by wall clock"
        print_table(caption, heads, (self.image_line(row, devices) for row in self.rows))

    def run(self, devices: list[str]) -> None:
        gpus = [name for name in devices if name != "cpu"]
        cupy = peers.installed("cupy")
        cudas = [name for name in gpus if cupy and name.startswith("cuda:")]
        if "cpu" in devices and (self.rows or "file" in self.keys):
            self.print_arrays("cpu", np, "NumPy in and out")
        for name in cudas:
            with cupy.cuda.Device(int(name.partition(":")[2])):
                self.print_arrays(name, cupy, "CuPy in and out, single calls between CUDA events")
        if gpus and self.rows and not (self.is_quick and cudas == gpus):
            self.print_images(gpus)
        if gpus and "first" in self.keys:
            names = gpus + ["CuPy"] * bool(cudas and self.with_peers)
            print_table(
                "The first gaussian of a process, driver start aside",
                ["On", "Cold cache, ms", "Cached, ms"],
                ([name, *map(figure, first_call.cold_and_cached(name))] for name in names),
            )
        if "import" in self.keys:
            times = first_call.import_time("numpy"), first_call.import_time("voxmill", "numpy")
            heads = ["`import numpy`, ms", "Then `import voxmill`, ms"]
            print_table("Imports in a fresh process", heads, [list(map(figure, times))])


def parse_shape(text: str) -> Shape:
    depth, height, width = map(int, text.split("x"))
    return depth, height, width


def main() -> None:
    available = [device.name for device in vm.devices() if device.available]
    keys = [*TOPICS, *(row.key for row in ROWS), *EXTRA_ROWS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", nargs="+", choices=available, default=available)
    parser.add_argument("--rows", nargs="+", choices=keys, default=keys)
    parser.add_argument("--no-peers", action="store_true", help="time Voxmill and the copy alone")
    parser.add_argument("--quick", action="store_true", help="time one shape, in one way")
    parser.add_argument(
        "--patience",
        type=float,
        default=10,
        help="slower CPU peers, in seconds, are scaled up from a small volume and marked ~",
    )
    parser.add_argument("--shape", type=parse_shape, default="200x512x512")
    parser.add_argument("--odd-shape", type=parse_shape, default="181x217x333")
    options = parser.parse_args()
    Benchmark(options).run(options.devices)


if __name__ == "__main__":
    main()
