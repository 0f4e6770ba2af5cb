"""A case of files.py: a file that Voxmill reads or writes, its peers, and a floor."""

import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from row import Shape, Work, scan

Array = NDArray[Any]
#: Takes the file and its pixels, prepares what is not to be timed, and gives the work.
Prepare = Callable[[Path, Array], Work]

VOLUME = (200, 512, 512)


def noisy(shape: Shape) -> Array:
    return scan(shape, "uint16")


def smooth(shape: Shape) -> Array:
    grids = np.ogrid[tuple(slice(length) for length in shape)]
    waves = sum(np.sin(grid.astype("float32") / (31 + 7 * i)) for i, grid in enumerate(grids))
    return np.asarray(2000 + 300 * waves, "uint16")


def mask(shape: Shape) -> Array:
    return np.asarray(smooth(shape) > 2200, "uint8")


@dataclass(frozen=True)
class Case:
    title: str
    #: Of the file or folder, in a folder that the case has to itself.
    name: str
    #: Makes the pixels, in Voxmill's order of axes.
    source: Callable[[Shape], Array] = noisy
    #: None for the volume that the run chooses.
    shape: Shape | None = None
    #: For `vm.read` or `vm.write`.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: The bare codec on all cores, or a plain copy: its name, and its work.
    floor: tuple[str, Prepare] | None = None


@dataclass(frozen=True, kw_only=True)
class Read(Case):
    #: Writes the pixels to the path with another program.
    make: Callable[[Path, Array], Any]
    #: By name. Each loads all the pixels into memory, and is left out if its import fails.
    peers: Mapping[str, Callable[[Path], Any]]
    #: How far a pixel may be from the source's, for a lossy codec.
    tolerance: float = 0


@dataclass(frozen=True, kw_only=True)
class Write(Case):
    #: Reads Voxmill's file with another program, in Voxmill's order of axes.
    load: Callable[[Path], Any]
    #: By name. Each writes the pixels to the path, and is left out if its import fails.
    peers: Mapping[str, Callable[[Path, Array], Any]]
    #: What `vm.asimage` must know of the pixels, such as `axes`.
    image: Mapping[str, Any] = field(default_factory=dict)
    tolerance: float = 0


def files_of(path: Path) -> list[Path]:
    """All that a case has written: its file, its folder's files, or a header and its data."""
    return sorted(file for file in path.parent.rglob("*") if file.is_file())


def on_all_cores(function: Callable[[Any], Any], pieces: Iterable[Any]) -> Work:
    """The work of a bare codec, which must release the GIL."""
    listed = list(pieces)

    def work() -> Any:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return list(pool.map(function, listed))

    return work


def _copy_in(path: Path, pixels: Array) -> Work:
    files = files_of(path)
    return lambda: [np.fromfile(file, "uint8") for file in files]


def _copy_out(path: Path, pixels: Array) -> Work:
    return lambda: path.with_name("copy").write_bytes(pixels.data)


COPY_IN = ("copy", _copy_in)
COPY_OUT = ("copy", _copy_out)
