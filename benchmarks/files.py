"""Checks and times reading and writing files, beside the fastest Python peer and a floor.

The floor is the bare codec on all cores, or a plain copy. Files stay in the system's cache. The
command line's column is a whole process that converts from or to an uncompressed file.
"""

import argparse
import importlib
import pkgutil
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import clocks
import file_rows
import voxmill as vm
from file_case import VOLUME, Array, Case, Read, Write, files_of
from row import Shape, Work
from run import Line, figure, name_of, parse_shape, print_table, versus

FORMATS = [module.name for module in pkgutil.iter_modules(file_rows.__path__)]
TIMES = ["Voxmill, ms", "Fastest peer, ms", "Speed-up", "Floor, ms", "Over floor"]


def check(case: Read | Write, result: Any, pixels: Array) -> None:
    found, wanted = np.squeeze(result), np.squeeze(pixels)
    if found.shape != wanted.shape or not (
        np.array_equal(found, wanted, equal_nan=True)
        or (case.tolerance > 0 and np.allclose(found, wanted, rtol=0, atol=case.tolerance))
    ):
        raise SystemExit(f"{case.title}: the pixels differ from the source's")


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in files_of(path))


def empty(folder: Path) -> None:
    """Replacing a file would make the file system start to write it to disk."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()


def flags(options: Mapping[str, Any]) -> list[str]:
    def text(value: Any) -> str:
        return ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value)

    return [
        f"--{name.replace('_', '-')}={text(value)}"
        for name, value in options.items()
        if value is not None
    ]


class Benchmark:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.shape: Shape = options.shape
        self.program: str | None = options.program
        self.seconds: float = options.seconds
        self.now: Callable[[], float] = (
            time.process_time if options.clock == "cpu" else time.perf_counter
        )
        self.folder = folder

    def place(self, name: str, case: Case) -> Path:
        empty(self.folder / name)
        return self.folder / name / case.name

    def time(self, work: Work, output: Path | None = None) -> float:
        def measure() -> float:
            if output:
                empty(output.parent)
            start = self.now()
            work()
            return (self.now() - start) * 1000

        return clocks.median_of(measure, self.seconds)

    def peer_time(self, work: Work, output: Path | None = None) -> float | None:
        try:
            return self.time(work, output)
        except ImportError:
            return None

    def floor(self, case: Case, own: float, path: Path, pixels: Array) -> Line:
        if not case.floor:
            return ["", ""]
        name, prepare = case.floor
        floor = self.time(prepare(path, pixels), path if isinstance(case, Write) else None)
        return [f"{figure(floor)} {name}", f"{own / floor:.2f}x"]

    def convert(self, reading: list[str], writing: list[str], output: Path) -> str:
        if not self.program:
            return ""
        words = [self.program, "read", *reading, "!", "write", str(output), *writing]
        return figure(self.time(partial(subprocess.run, words, check=True), output))

    def read_line(self, case: Read) -> Line:
        pixels = case.source(case.shape or self.shape)
        path = self.place("input", case)
        case.make(path, pixels)

        def read() -> Any:
            return vm.read(path, **case.options).to_numpy()

        check(case, read(), pixels)
        own = self.time(read)
        times = {name: self.peer_time(partial(peer, path)) for name, peer in case.peers.items()}
        fastest = sorted((each, name) for name, each in times.items() if each)
        output = self.place("output", case).with_name("plain.nii")
        return [
            *(case.title, figure(own), *versus(own, fastest)),
            *self.floor(case, own, path, pixels),
            self.convert([str(path), *flags(case.options)], [], output),
        ]

    def write_line(self, case: Write) -> Line:
        pixels = case.source(case.shape or self.shape)
        image = vm.asimage(pixels, copy=False, **case.image)
        path = self.place("output", case)
        own = self.time(lambda: vm.write(image, path, **case.options), path)
        check(case, case.load(path), pixels)
        size = size_of(path)

        fastest, sizes = [], []
        other = self.place("peer", case)
        for name, peer in case.peers.items():
            if taken := self.peer_time(partial(peer, other, pixels), other):
                fastest.append((taken, name))
                sizes.append(f"{size / size_of(other):.2f}x {name}")
        plain = self.place("input", case).with_name("plain.npy")
        vm.write(image, plain)
        return [
            *(case.title, figure(own), *versus(own, sorted(fastest))),
            *self.floor(case, own, path, pixels),
            self.convert([str(plain)], flags(case.options), path),
            f"{figure(size / 1e6)} MB: {', '.join(sizes)}".rstrip(": "),
        ]

    def info_lines(self, program: str) -> Iterator[Line]:
        for name in ("a.nii", "a.nii.gz"):
            vm.write(np.zeros(self.shape, "uint16"), self.folder / name)
            words = [program, "info", str(self.folder / name)]
            work = partial(subprocess.run, words, check=True, capture_output=True)
            yield [f"`voxmill info {name}`", figure(clocks.wall(work))]

    def run(self, cases: list[Case]) -> None:
        heads = ["File", *TIMES, "Command line, ms"]
        if reads := [case for case in cases if isinstance(case, Read)]:
            print_table(f"Reading, {name_of(self.shape)}", heads, map(self.read_line, reads))
        if writes := [case for case in cases if isinstance(case, Write)]:
            caption = f"Writing, {name_of(self.shape)}"
            print_table(caption, [*heads, "Size"], map(self.write_line, writes))
        if self.program:
            print_table("A whole process", ["Command", "ms"], self.info_lines(self.program))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", help=f"all if not given: {', '.join(FORMATS)}")
    parser.add_argument("--only", default="", help="the cases whose title has this text")
    parser.add_argument("--shape", type=parse_shape, default=VOLUME, help="such as 200x512x512")
    parser.add_argument("--seconds", type=float, default=0.5, help="to repeat each measurement")
    parser.add_argument(
        "--clock", choices=["wall", "cpu"], default="wall", help="cpu sums this process's threads"
    )
    parser.add_argument("--program", default=shutil.which("voxmill"), help="the command line")
    options = parser.parse_args()
    if unknown := set(options.formats) - set(FORMATS):
        parser.error(f"no format is named {', '.join(sorted(unknown))}")
    if options.clock == "cpu":
        options.program = None
    modules = [importlib.import_module(f"file_rows.{name}") for name in options.formats or FORMATS]
    cases = [case for module in modules for case in module.CASES if options.only in case.title]
    with tempfile.TemporaryDirectory() as folder, vm.use(device="cpu"):
        Benchmark(options, Path(folder)).run(cases)


if __name__ == "__main__":
    main()
