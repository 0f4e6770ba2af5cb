import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from file_case import COPY_IN, COPY_OUT, Array, Case, Read, Write, noisy, on_all_cores, smooth
from row import Shape, Work

CORES = len(os.sched_getaffinity(0))
DECODERS = {"zlib": "deflate", "lzw": "lzw", "zstd": "zstd", "jpeg": "jpeg8"}


def tifffile_reads(path: Path) -> Any:
    import tifffile

    if path.is_dir():
        return tifffile.imread(sorted(map(str, path.iterdir())), ioworkers=CORES)
    return tifffile.imread(path, maxworkers=CORES)


def tifffile_writes(path: Path, pixels: Array, **options: Any) -> None:
    import tifffile

    tifffile.imwrite(path, pixels, photometric="minisblack", maxworkers=CORES, **options)


def write_slices(path: Path, pixels: Array, **options: Any) -> None:
    path.mkdir()
    for z, plane in enumerate(pixels):
        tifffile_writes(path / f"{z:05}.tif", plane, **options)


def decoding(codec: str, path: Path, pixels: Array) -> Work:
    import imagecodecs
    import tifffile

    contents = path.read_bytes()
    with tifffile.TiffFile(path) as file:
        size = pixels.itemsize * int(np.prod(file.pages.first.chunks))
        blocks = [
            contents[start : start + count]
            for page in file.pages
            for start, count in zip(page.dataoffsets, page.databytecounts, strict=True)
        ]
    decode = getattr(imagecodecs, f"{DECODERS[codec]}_decode")
    return on_all_cores(decode if codec == "jpeg" else partial(decode, out=size), blocks)


def encoding(codec: str, path: Path, pixels: Array) -> Work:
    import imagecodecs

    strips = np.array_split(pixels.ravel(), max(pixels.nbytes >> 18, 1))
    return on_all_cores(partial(getattr(imagecodecs, f"{codec}_encode"), level=1), strips)


def grey(shape: Shape) -> Array:
    return np.asarray(smooth(shape) // 16 + noisy(shape) % 8, "uint8")


def one_plane(shape: Shape) -> Array:
    return noisy(shape).reshape(-1, 8 * shape[-1])


def read(codec: str | None, layout: str, source: Any = noisy, **options: Any) -> Case:
    return Read(
        f"tif, {codec or 'plain'}, {layout}",
        "a.tif",
        source=grey if codec == "jpeg" else source,
        make=partial(tifffile_writes, compression=codec, **options),
        peers={"tifffile": tifffile_reads},
        floor=(DECODERS[codec], partial(decoding, codec)) if codec else COPY_IN,
        tolerance=20 if codec == "jpeg" else 0,
    )


def write(codec: str, tile: tuple[int, int] | None) -> Case:
    theirs: dict[str, Any] = {"tile": tile}
    if codec != "none":
        theirs |= {"compression": codec, "compressionargs": {"level": 1}}
    return Write(
        f"tif, {codec}, {'tiles' if tile else 'strips'}",
        "a.tif",
        options={"compression": codec, "chunks": tile},
        load=tifffile_reads,
        peers={"tifffile": partial(tifffile_writes, **theirs)},
        floor=COPY_OUT if codec == "none" else (codec, partial(encoding, codec)),
    )


CODECS = [None, *DECODERS]
CASES = [
    *(read(codec, "strips") for codec in CODECS),
    *(read(codec, "tiles", tile=(256, 256)) for codec in CODECS),
    *(read(codec, "one strip", one_plane, rowsperstrip=2**31 - 1) for codec in CODECS[1:4]),
    *(
        Read(
            f"folder of tif, {codec or 'plain'}",
            "slices",
            make=partial(write_slices, compression=codec),
            peers={"tifffile": tifffile_reads},
            floor=None if codec else COPY_IN,
        )
        for codec in [None, "lzw"]
    ),
    *(write(codec, tile) for codec in ["none", "deflate", "zstd"] for tile in [None, (256, 256)]),
]
