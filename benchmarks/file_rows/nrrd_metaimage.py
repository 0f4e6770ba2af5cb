import bz2
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from file_case import COPY_IN, COPY_OUT, Array, Case, Read, Write, mask, noisy, on_all_cores
from row import Work


def pynrrd_reads(path: Path) -> Any:
    import nrrd

    return nrrd.read(str(path), index_order="C")[0]


def pynrrd_writes(path: Path, pixels: Array, encoding: str) -> None:
    import nrrd

    # Its default for gzip, level 9, is far slower and hardly smaller.
    level = 1 if encoding == "gzip" else 9
    nrrd.write(str(path), pixels, {"encoding": encoding}, index_order="C", compression_level=level)


def itk_reads(path: Path) -> Any:
    import SimpleITK

    return SimpleITK.ReadImage(path)


def itk_loads(path: Path) -> Any:
    import SimpleITK

    return SimpleITK.GetArrayFromImage(itk_reads(path))


def itk_writes(path: Path, pixels: Array, is_packed: bool) -> None:
    import SimpleITK

    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(pixels), path, is_packed)


def bare_bzip2(path: Path, pixels: Array) -> Work:
    # Pieces of several blocks, since short blocks fit a cache that full ones do not.
    pieces = [pixels[z : z + 5] for z in range(0, len(pixels), 5)]
    return on_all_cores(bz2.decompress, [bz2.compress(piece.data) for piece in pieces])


def cases(name: str, kind: str, source: Callable[..., Array], is_packed: bool) -> list[Case]:
    make = partial(itk_writes, is_packed=is_packed)
    readers: dict[str, Any] = {"SimpleITK": itk_reads}
    writers: dict[str, Any] = {"SimpleITK": make}
    if name.endswith(".nrrd"):
        readers["pynrrd"] = pynrrd_reads
        writers["pynrrd"] = partial(pynrrd_writes, encoding="gzip" if is_packed else "raw")
    title = f"{name[1:]}, {kind}"
    return [
        Read(title, name, source, make=make, peers=readers, floor=None if is_packed else COPY_IN),
        Write(
            title,
            name,
            source,
            options={"compression": "deflate" if is_packed else "none"},
            load=itk_loads,
            peers=writers,
            floor=None if is_packed else COPY_OUT,
        ),
    ]


KINDS = [
    ("uint16", noisy, False),
    ("deflate, noisy uint16", noisy, True),
    ("deflate, uint8 mask", mask, True),
]
CASES = [
    *(case for name in ["a.nrrd", "a.mha"] for kind in KINDS for case in cases(name, *kind)),
    Read(
        ".nrrd, bzip2, noisy uint16, 20x512x512",
        "a.nrrd",
        shape=(20, 512, 512),
        make=partial(pynrrd_writes, encoding="bzip2"),
        peers={"pynrrd": pynrrd_reads},
        floor=("libbz2", bare_bzip2),
    ),
]
