import numpy as np
from PIL import Image

import voxmill as vm

RAMP = np.arange(60).reshape(3, 4, 5)


def seed(folder):
    vm.write(vm.asimage(RAMP[0].astype("uint16"), spacing=2), folder / "calibrated.png")
    for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]:
        Image.fromarray(RAMP[0].astype("uint8")).convert(mode).save(folder / f"{mode}.png")
