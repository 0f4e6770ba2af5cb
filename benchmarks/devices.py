"""Times a list of devices beside its first alone, NumPy in and out, and shows who did the tiles."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import clocks
import voxmill as vm
from row import scan
from run import Line, figure, name_of, parse_shape, print_table
from streaming import in_memory


def tiles_by_device(array: Any) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.json")
        with vm.use(trace=path):
            in_memory(array)
        names = [event["name"] for event in json.loads(path.read_text())["traceEvents"]]
    devices = [name.split(" on ")[1] for name in names if name.startswith("rank")]
    return ", ".join(f"{devices.count(name)} `{name}`" for name in sorted(set(devices)))


def line(array: Any, devices: str, memory: str | None) -> Line:
    names = [devices.split(",")[0], devices]
    results, times = [], np.zeros((3, 2))
    for turn, k in np.ndindex(times.shape):
        with vm.use(device=names[k], memory=memory):
            if turn == 0:
                results.append(in_memory(array))
            times[turn, k] = clocks.wall(lambda: in_memory(array))
    if not np.array_equal(*results):
        raise SystemExit(f"the result on {devices} differs from that on {names[0]}")
    alone, together = np.median(times, axis=0)
    with vm.use(device=devices, memory=memory):
        cells = [
            figure(alone),
            figure(together),
            f"{alone / together:.2f}x",
            tiles_by_device(array),
        ]
    return [f"`{devices}`", memory or "default", *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", nargs="+", help="such as cuda:0,cpu")
    parser.add_argument("--shape", type=parse_shape, default="200x512x512")
    parser.add_argument("--memory", nargs="+", default=[""], help="budgets; '' is the default one")
    options = parser.parse_args()
    array = scan(options.shape, "uint16")
    print_table(
        f"Median, Gaussian and threshold of {name_of(options.shape)} uint16",
        ["Devices", "Budget", "The first alone, ms", "All, ms", "Speed-up", "Tiles"],
        (line(array, names, size or None) for names in options.lists for size in options.memory),
    )


if __name__ == "__main__":
    main()
