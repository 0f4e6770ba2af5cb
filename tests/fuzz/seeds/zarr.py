import numcodecs
import numpy as np
import zarr
from zarr.codecs import ShardingCodec, TransposeCodec

import voxmill as vm

PLANE = np.arange(20, dtype="uint16").reshape(4, 5)
TURNED = [[0, -2, 0, 5], [1, 0, 0, 6], [0, 0, 3, 7], [0, 0, 0, 1]]
FILTERS = [
    [{"id": "delta", "dtype": "<u2", "astype": ">i4"}, {"id": "shuffle"}, {"id": "lz4"}],
    [{"id": "fixedscaleoffset", "offset": 1, "scale": 2, "dtype": "<u2", "astype": "<f2"}],
    [{"id": "bz2"}, {"id": "fletcher32"}],
    [{"id": "adler32"}, {"id": "lzma"}],
]
WORDS = [
    *("float16", "|b1", "packbits", "astype", "quantize", "crc32", "numcodecs.", "location"),
    *("rotation", "mapAxis", "identity", "omero", "labels", "added_axes", "micrometer", "second"),
]


def seed(folder):
    store = folder.with_name("seed.zarr")

    def add(name, files):
        *texts, chunk = [(store / file).read_bytes() for file in files.split()]
        texts = [b"".join(text.split()).replace(b'"/"', b'"."') for text in texts]
        (folder / name).write_bytes(b"\0".join([*texts, chunk]))

    v2, v3 = ".zattrs 0/.zarray 0/0/0", "zarr.json 0/zarr.json 0/c/0/0"
    vm.write(vm.asimage(PLANE, affine=TURNED), store, chunks=2, shards=6)
    add("turned", v3)
    nested = ShardingCodec(chunk_shape=(2, 2), codecs=[ShardingCodec(chunk_shape=(1, 2))])
    turn = TransposeCodec(order=(1, 0))
    options = {"data": PLANE, "chunks": (4, 6), "compressors": None, "overwrite": True}
    zarr.create_array(store / "0", filters=turn, serializer=nested, **options)
    add("nested", v3)

    image = vm.asimage(PLANE, affine=np.diag([-1, 2, 3, 1]), labels=True)
    for version, files in {"0.5": v3, "0.4": v2}.items():
        for compression in ["none", "deflate", "zstd", "blosc"]:
            vm.write(image, store, version=version, compression=compression, levels=2)
            add(f"{version}-{compression}", files)
    for k, filters in enumerate(FILTERS):
        chain = [numcodecs.get_codec(codec) for codec in filters]
        zarr.create_array(store / "0", zarr_format=2, filters=chain, **options)
        add(f"filters-{k}", ".zattrs 0/.zarray 0/0.0")
