"""Times work that does not fit or does not end: large volumes, video and several devices.

The work is a median of radius 1, a Gaussian of sigma 2 and a threshold, on uint16. Each result is
checked against the CPU's in one piece.
"""

import argparse
import itertools
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

import clocks
import peers
import voxmill as vm
from row import Shape, scan
from run import Line, figure, name_of, parse_shape, print_table

STEPS = "median --radius 1 ! gaussian --sigma 2 ! threshold --above 1400"
REACH = 9
FRAME = (2160, 2304)


def segment(image: Any) -> Any:
    return vm.gaussian(vm.median(image, 1), 2) > 1400


def in_memory(array: Any) -> Any:
    return segment(vm.asimage(array, copy=False)).to_numpy()


def fill(volume: Any) -> Any:
    """Repeats a stack whose depth no tile shares."""
    stack = scan((23, *volume.shape[1:]), "uint16")
    for start in range(0, len(volume), len(stack)):
        volume[start : start + len(stack)] = stack[: len(volume) - start]
    return volume


def check(source: Any, result: Any) -> None:
    """Compares a column through every plane, and the last planes."""
    column = (slice(None), slice(None), slice(-64, None))
    with vm.use(device="cpu", memory="8GB"):
        for part, trusted in ((column, np.s_[..., REACH:]), (np.s_[-24:], np.s_[REACH:])):
            expected = in_memory(np.array(source[part]))
            if not np.array_equal(np.asarray(result[part])[trusted], expected[trusted]):
                raise SystemExit("a result differs from the CPU's in one piece")


def forget(path: Path) -> None:
    """Takes a file out of the system's cache."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def copy_bytes(source: Path, target: Path, written: int) -> None:
    """Reads all of one file, and meanwhile writes so many bytes to another."""
    block = bytearray(1 << 22)
    part = memoryview(block)[: len(block) * written // source.stat().st_size]
    with source.open("rb", buffering=0) as reader, target.open("wb", buffering=0) as writer:
        while reader.readinto(block):
            writer.write(part)


def run_program(words: list[str]) -> tuple[float, int]:
    """Its seconds and its peak resident bytes, which a small parent must measure."""
    script = (
        "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    kibibytes = int(subprocess.check_output([sys.executable, "-S", "-c", script, *words]))
    return time.perf_counter() - start, kibibytes * 1024


def command_line() -> str:
    package = Path(vm.__file__).parent
    return str(shutil.which("voxmill", path=f"{package}{os.pathsep}{package.parents[1] / 'bin'}"))


def save_volume(shape: Shape, path: Path) -> None:
    raw = path.with_name("raw")
    vm.write(vm.asimage(fill(np.memmap(raw, "uint16", "w+", shape=shape))), path)
    raw.unlink()


def file_line(shape: Shape, suffix: str, folder: Path, memory_rate: float) -> Line:
    raw, source, target = folder / "raw", folder / f"in{suffix}", folder / f"out{suffix}"
    save_volume(shape, source)
    words = [command_line(), "--device", "cpu", "--memory", "1GB", "read", str(source), "!"]
    words += [*STEPS.split(), "!", "write", str(target)]
    voxels = math.prod(shape)
    disk_rate = math.inf
    if source.is_file():
        forget(source)
        disk_rate = voxels / clocks.once(lambda: copy_bytes(source, raw, voxels)) * 1000
        raw.unlink()
        forget(source)
    seconds, peak = run_program(words)
    check(vm.read(source), vm.read(target))
    for path in (source, target):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    rates = [figure(r / 1e6) if r < math.inf else "" for r in (voxels / seconds, disk_rate)]
    share = voxels / seconds / min(memory_rate, disk_rate)
    return [
        f"{name_of(shape)} {suffix}",
        figure(seconds),
        *rates,
        f"{share:.0%}",
        figure(peak / 1e6),
    ]


def print_files(options: argparse.Namespace) -> None:
    shape = options.shape
    tenth = (shape[0] // 10, *shape[1:])
    array = fill(np.empty(tenth, "uint16"))
    with vm.use(device="cpu"):
        rate = array.size / clocks.wall(lambda: in_memory(array)) * 1000
    cases = [(size, suffix) for suffix in options.formats for size in (shape, tenth)]
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        print_table(
            f"File to file on the CPU under 1 GB; in memory it does {figure(rate / 1e6)} Mvoxel/s",
            ["Volume", "s", "Mvoxel/s", "Disk, Mvoxel/s", "Of the lower rate", "Peak resident, MB"],
            (file_line(size, suffix, Path(folder), rate) for size, suffix in cases),
        )


def object_lines(shape: Shape, devices: list[str], folder: Path) -> Iterator[Line]:
    """The objects must hold every bright voxel, and those of the first planes be SciPy's."""
    source, target = folder / "in.nii", folder / "objects.csv"
    save_volume(shape, source)
    bright = scan((23, *shape[1:]), "uint16") > 1400
    voxels = np.resize(bright.sum((1, 2)), shape[0]).sum()
    first = np.bincount(ndimage.label(bright)[0].ravel())[1:]
    steps = "threshold --above 1400 ! label ! measure --columns count,bbox,centroid,mean"
    for device in devices:
        words = [command_line(), "--device", device, "--memory", "2GB", "read", str(source), "!"]
        words += [*steps.split(), "--intensity", str(source), "!", "write", str(target)]
        seconds, peak = run_program(words)
        table = np.genfromtxt(target, delimiter=",", names=True)
        early = table["count"][table["bbox_stop_z"] < len(bright)]
        if table["count"].sum() != voxels or not np.isin(early, first).all():
            raise SystemExit(f"the objects on {device} are wrong")
        yield [f"`{device}`", str(len(table)), figure(seconds), figure(peak / 1e6)]


def host_lines(shape: Shape, devices: list[str]) -> Iterator[Line]:
    volume = fill(np.empty(shape, "uint16"))
    small = scan((200, 512, 512), "float32")
    for device in devices:
        with vm.use(device=device, memory="2GB"):
            check(volume, in_memory(volume))
            large = clocks.wall(lambda: in_memory(volume))
        with vm.use(device=device):
            yield [f"`{device}`", figure(large), figure(clocks.wall(lambda: vm.gaussian(small, 2)))]
    if cupy := peers.installed("cupy"):
        from cupyx.scipy.ndimage import gaussian_filter

        gaussian_filter(cupy.asarray(small), 2)  # Compiles.
        yield [
            "CuPy",
            "",
            figure(clocks.wall(lambda: gaussian_filter(cupy.asarray(small), 2).get())),
        ]


def video_line(device: str, frames: list[Any]) -> Line:
    sent: list[float] = []

    def camera() -> Iterator[Any]:
        start = time.perf_counter()
        for number, frame in enumerate(itertools.islice(itertools.cycle(frames), 550)):
            time.sleep(max(start + number / 100 - time.perf_counter(), 0))
            sent.append(time.perf_counter())
            yield frame

    with vm.use(device="cpu"):
        expected = [in_memory(frame) for frame in frames[:8]]
    with vm.use(device=device):
        if not all(map(np.array_equal, vm.stream(segment, frames[:8]), expected)):
            raise SystemExit(f"a frame on {device} differs from the CPU's")
        times: list[float] = []
        for _ in vm.stream(segment, itertools.cycle(frames)):
            times.append(time.perf_counter())
            if times[-1] - times[0] > 2.5:
                break
        back = [time.perf_counter() for _ in vm.stream(segment, camera())]
    steady = [moment for moment in times if moment > times[0] + 0.5]
    delays = np.percentile((np.array(back) - sent)[50:] * 1000, [50, 99])
    return [
        f"`{device}`",
        figure((len(steady) - 1) / (steady[-1] - steady[0])),
        *map(figure, delays),
    ]


def main() -> None:
    parts = ["files", "objects", "host", "video"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--devices", nargs="+", default=["auto"], help="such as cuda:0 cuda:0,cpu")
    parser.add_argument("--shape", type=parse_shape, default="1280x2048x2048")
    parser.add_argument("--formats", nargs="+", default=[".nii"])
    parser.add_argument("--folder", default="/var/tmp", help="needs four bytes for each voxel")
    options = parser.parse_args()
    if "files" in options.parts:
        print_files(options)
    if "objects" in options.parts:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            print_table(
                f"Threshold, label and measure a file of {name_of(options.shape)} under 2 GB",
                ["On", "Objects", "s", "Peak resident, MB"],
                object_lines(options.shape, options.devices, Path(folder)),
            )
    if "host" in options.parts:
        heads = [f"{name_of(options.shape)} under 2 GB, ms", "Gaussian of 200x512x512 float32, ms"]
        lines = host_lines(options.shape, options.devices)
        print_table("NumPy in, a new NumPy array out", ["On", *heads], lines)
    if "video" in options.parts:
        frames = [scan(FRAME, "uint16") + np.uint16(number) for number in range(64)]
        print_table(
            f"64 distinct frames of {name_of(FRAME)}, host to host; delays at 100 frames a second",
            ["On", "Frames a second", "Median delay, ms", "99% within, ms"],
            (video_line(device, frames) for device in options.devices),
        )


if __name__ == "__main__":
    main()
