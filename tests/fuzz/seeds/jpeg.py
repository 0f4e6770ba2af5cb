import numpy as np
from PIL import Image

import voxmill as vm

RAMP = np.arange(60, dtype="uint8").reshape(6, 10)


def seed(folder):
    vm.write(vm.asimage(RAMP, spacing=2), folder / "calibrated.jpg")
    exif = Image.Exif()
    exif[274] = 6
    for mode in ["L", "RGB", "CMYK"]:
        picture = Image.fromarray(RAMP).convert(mode)
        picture.save(folder / f"{mode}.jpg", exif=exif, progressive=mode == "RGB")
