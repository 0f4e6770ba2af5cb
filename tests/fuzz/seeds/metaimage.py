import numpy as np

import voxmill as vm

RAMP = np.arange(60, dtype="int16").reshape(3, 4, 5)
START = b"NDims = 2\nDimSize = 3 2\nElementType = MET_SHORT\n"
ENDS = [
    b"BinaryData = False\nElementDataFile = LOCAL\n1 2 3 4 5 6",
    b"HeaderSize = -1\nElementDataFile = LIST 1D\nfuzz.mha\nfuzz.mha\n",
    b"ElementByteOrderMSB = True\nElementDataFile = a%02d.raw 1 2 1\n",
]
WORDS = ["ElementSize = ", "Position = ", "Orientation = ", "HeaderSize = ", "DistanceUnits = um"]


def seed(folder):
    for axes in ["zyx", "yxc", "tyx"]:
        image = vm.asimage(RAMP, axes=axes, spacing="2um", labels=True)
        for compression in ["none", "deflate"]:
            vm.write(image, folder / f"{axes}-{compression}.mha", compression=compression)
    for i, end in enumerate(ENDS):
        (folder / str(i)).write_bytes(START + end)
