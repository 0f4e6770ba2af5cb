import runpy
from pathlib import Path

import numpy as np
import tifffile

import voxmill as vm

MAKERS = runpy.run_path(str(Path(__file__).parents[2] / "python" / "tiff_files.py"))
RAMP = np.arange(60).reshape(3, 4, 5)
WORDS = ["<Image>", "<TiffData ", "<UUID ", "<BinaryOnly ", "<Plane ", "Aperio", "|MPP = ", "SI."]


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
        (RAMP.astype("float16"), {"compression": "lzw", "predictor": True}),
        (colour, {"photometric": "ycbcr"}),
        (RAMP.astype("uint16"), {"compression": "jpeg2000"}),
    ]
    for i, (array, options) in enumerate(kinds):
        tifffile.imwrite(folder / f"{i}.tif", array, **{"photometric": "minisblack", **options})
    vm.write(image, folder / "levels.tif", levels=2)
    planes = RAMP.astype("uint8")
    makers = {
        "lsm": MAKERS["lsm"](planes[None, None, :, None].repeat(2, 3), "lzw"),
        "stk": MAKERS["stk"](planes, 2),
        "fluoview": MAKERS["fluoview"](planes, [("Z", 3, 2.0, "um")]),
        "micromanager": MAKERS["micromanager"](planes, [(0, z, 0, 0) for z in range(3)]),
        "scanimage": MAKERS["scanimage"](planes, {"hStackManager.actualNumSlices": 3}),
    }
    for name, contents in makers.items():
        (folder / name).write_bytes(contents)
