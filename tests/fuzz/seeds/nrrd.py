import bz2

import numpy as np

import voxmill as vm

RAMP = np.arange(60, dtype="int16").reshape(3, 4, 5)
START = b"NRRD0005\ntype: float\ndimension: 2\nsizes: 3 2\nendian: big\nencoding: "
ENDS = [
    b'ascii\nspacings: 1 nan\naxis mins: 0 1\naxis maxs: 1 3\nunits: "mm" "cm"\n\n1 2 3 4 5 6',
    b"hex\nline skip: 1\ncenters: node cell\n\nskipped\n" + b"0a" * 24,
    b"bzip2\nbyte skip: -1\n\n" + bz2.compress(bytes(30)),
    b"raw\nkinds: vector domain\nspace: RAS\nspace directions: none (1,0,0)\n"
    b"measurement frame: (0,1,0) (1,0,0) (0,0,1)\n\n" + bytes(24),
    b'raw\nkinds: list domain\nunits: "ms" ""\naxis 0 index values:=0 2 4\n\n' + bytes(24),
    b"raw\ndata file: LIST 1\nfuzz.nrrd\nfuzz.nrrd\n",
    b"raw\ndata file: a%02d.raw 1 2 1\n",
]
WORDS = ["space dimension: ", "space origin: ", "byte skip: ", "labels: ", "time", "none", "nan"]


def seed(folder):
    for axes in ["zyx", "yxc", "tyx"]:
        image = vm.asimage(RAMP, axes=axes, spacing="2um", labels=True)
        for compression in ["none", "deflate"]:
            vm.write(image, folder / f"{axes}-{compression}.nrrd", compression=compression)
    for i, end in enumerate(ENDS):
        (folder / str(i)).write_bytes(START + end)
