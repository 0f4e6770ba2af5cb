import numpy as np

import voxmill as vm

RAMP = np.arange(60).reshape(3, 4, 5)
WORDS = ["descr", "fortran_order", "shape", "True", "False", "Voxmill 1 "]


def seed(folder):
    for i, array in enumerate([RAMP > 9, RAMP.astype(">f2").T, RAMP[0].astype("int16")]):
        with (folder / f"{i}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version=(i + 1, 0))
    vm.write(vm.asimage(RAMP.astype("uint8"), axes="txc", spacing="2um"), folder / "noted.npy")
