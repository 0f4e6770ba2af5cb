import numpy as np
from astropy.io import fits

import voxmill as vm

RAMP = np.arange(60).reshape(3, 4, 5)
WORDS = ["BSCALE  =", "BZERO   =", "BLANK   =", "VXAXES  =", "INHERIT =", "CD1_1   =", "PC001002="]


def seed(folder):
    vm.write(vm.asimage(RAMP.astype("uint16"), spacing=2), folder / "calibrated.fits")
    vm.write(vm.asimage(RAMP.astype("float32"), axes="yxc"), folder / "colour.fits.gz")
    cards = fits.Header({"CUNIT1": "mm", "CUNIT2": "um", "CROTA2": 3.0, "BLANK": 5})
    extension = fits.ImageHDU(RAMP[0].astype("int16"), cards, name="SCI")
    fits.HDUList([fits.PrimaryHDU(), extension]).writeto(folder / "extension.fits")
    tiles = np.arange(80, dtype="float32").reshape(8, 10) ** 1.5
    for codec in ["RICE_1", "GZIP_2", "PLIO_1", "HCOMPRESS_1"]:
        samples = tiles.astype("int16") if codec == "PLIO_1" else tiles
        hdu = fits.CompImageHDU(samples, compression_type=codec, tile_shape=(4, 10))
        hdu.writeto(folder / f"{codec}.fits")
