import numpy as np
import tifffile

import voxmill as vm

RAMP = np.arange(60).reshape(3, 4, 5)


def seed(folder):
    image = vm.asimage(RAMP.astype("int16"), axes="tyx", spacing="2um", labels=True)
    vm.write(image, folder / "imagej.tif", compression="deflate")
    vm.write(image, folder / "big.ome.btf", compression="zstd")
    colour = RAMP.astype("uint8")[:, :, :3]
    kinds = [
        (RAMP > 9, {"compression": "packbits"}),
        (RAMP.astype("float32"), {"compression": "zlib", "predictor": True, "byteorder": ">"}),
        (RAMP.astype("uint8"), {"tile": (16, 16)}),
        (RAMP.astype("uint16"), {"imagej": True, "truncate": True}),
        (colour, {"photometric": "rgb", "compression": "jpeg"}),
        (colour, {"photometric": "rgb", "planarconfig": "separate", "compression": "lzw"}),
    ]
    for i, (array, options) in enumerate(kinds):
        tifffile.imwrite(folder / f"{i}.tif", array, **{"photometric": "minisblack", **options})
