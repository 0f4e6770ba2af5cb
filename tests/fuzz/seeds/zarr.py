import numpy as np

import voxmill as vm

RAMP = np.arange(60).reshape(3, 4, 5)


def seed(folder):
    image = vm.asimage(RAMP[0].astype("uint16"), affine=np.diag([-1, 2, 3, 1]), labels=True)
    store = folder.with_name("seed.zarr")
    names = {"0.4": ".zattrs 0/.zarray 0/0/0", "0.5": "zarr.json 0/zarr.json 0/c/0/0"}
    for version, files in names.items():
        for compression in ["none", "deflate", "zstd", "blosc"]:
            vm.write(image, store, version=version, compression=compression)
            *texts, chunk = [(store / name).read_bytes() for name in files.split()]
            texts = [b"".join(text.split()).replace(b'"/"', b'"."') for text in texts]
            (folder / f"{version}-{compression}").write_bytes(b"\0".join([*texts, chunk]))
