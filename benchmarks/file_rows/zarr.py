import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from file_case import COPY_IN, COPY_OUT, Array, Case, Prepare, Read, Write, on_all_cores

#: A chunk, and a shard or none.
Packing = tuple[tuple[int, int, int], tuple[int, int, int] | None]

PACKINGS: dict[str, Packing] = {
    "1 MiB chunks": ((32, 128, 128), None),
    "16 kB chunks": ((8, 32, 32), None),
    "16 kB chunks in shards": ((8, 32, 32), (32, 256, 256)),
}
#: By Voxmill's name: zarr-python's, with the settings that Voxmill writes with.
CODECS: dict[str, tuple[str, dict[str, Any]]] = {
    "blosc": ("blosc", {"cname": "lz4", "clevel": 5, "shuffle": "shuffle"}),
    "zstd": ("zstd", {"level": 1}),
    "deflate": ("gzip", {"level": 1}),
}


def zarr_writes(compression: str, packing: Packing, path: Path, pixels: Array) -> None:
    import zarr

    name, settings = CODECS.get(compression, ("", {}))
    codec: Any = {"name": name, "configuration": settings} if name else None
    chunks, shards = packing
    zarr.create_array(
        path, data=pixels, chunks=chunks, shards=shards, compressors=codec, overwrite=True
    )


def zarr_reads(path: Path) -> Any:
    import zarr

    return zarr.open_array(path / "0" if (path / "0").exists() else path, mode="r")[...]


def bare(compression: str, packing: Packing, decodes: bool) -> tuple[str, Prepare]:
    """From memory to memory. For gzip it is libdeflate."""

    def prepare(path: Path, pixels: Array) -> Callable[[], Any]:
        import imagecodecs as codecs

        encode, decode = {
            "blosc": (
                partial(codecs.blosc_encode, level=5, compressor="lz4", shuffle=1, numthreads=1),
                partial(codecs.blosc_decode, numthreads=1),
            ),
            "zstd": (partial(codecs.zstd_encode, level=1), codecs.zstd_decode),
            "deflate": (partial(codecs.gzip_encode, level=1), codecs.gzip_decode),
        }[compression]
        cuts = (
            [slice(k, k + side) for k in range(0, length, side)]
            for length, side in zip(pixels.shape, packing[0], strict=True)
        )
        chunks = [np.ascontiguousarray(pixels[box]) for box in itertools.product(*cuts)]
        code: Any = decode if decodes else encode
        pieces = [encode(chunk) for chunk in chunks] if decodes else chunks
        # In a few batches, or the pool of threads would be most of the work.
        batches = [pieces[k::16] for k in range(16)]
        return on_all_cores(lambda batch: [code(piece) for piece in batch], batches)

    return CODECS[compression][0], prepare


def cases(compression: str, kind: str) -> list[Case]:
    packing = PACKINGS[kind]
    title = f".zarr, {compression}, {kind}"
    writes = partial(zarr_writes, compression, packing)
    is_raw = compression == "none"
    return [
        Read(
            title,
            "a.zarr",
            make=writes,
            peers={"zarr": zarr_reads},
            floor=COPY_IN if is_raw else bare(compression, packing, decodes=True),
        ),
        Write(
            title,
            "a.zarr",
            load=zarr_reads,
            peers={"zarr": writes},
            options={"compression": compression, "chunks": packing[0], "shards": packing[1]},
            floor=COPY_OUT if is_raw else bare(compression, packing, decodes=False),
        ),
    ]


CASES = [case for kind in PACKINGS for name in ["none", *CODECS] for case in cases(name, kind)]
