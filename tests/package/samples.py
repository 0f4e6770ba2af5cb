"""Files of the formats that are read by modules, each of which holds `RAMP`."""

import imagecodecs
import numpy as np
from astropy.io import fits
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

RAMP = np.arange(32 * 48, dtype="uint16").reshape(32, 48)

# Each codec is another library.
_CODECS = {
    "plain.dcm": (uid.ExplicitVRLittleEndian, np.ndarray.tobytes),
    "lossless.dcm": (uid.JPEGLosslessSV1, imagecodecs.ljpeg_encode),
    "ls.dcm": (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    "j2k.dcm": (uid.JPEG2000Lossless, lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k")),
}


def _write_dicom(path, syntax, encode):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = syntax
    data.SOPClassUID = uid.SecondaryCaptureImageStorage
    data.SOPInstanceUID, data.SeriesInstanceUID = "2.25.1", "2.25.2"
    data.Rows, data.Columns = RAMP.shape
    data.SamplesPerPixel, data.PhotometricInterpretation = 1, "MONOCHROME2"
    data.BitsAllocated, data.BitsStored, data.HighBit, data.PixelRepresentation = 16, 16, 15, 0
    coded = bytes(encode(RAMP))
    data.PixelData = encapsulate([coded]) if syntax.is_compressed else coded
    data.save_as(path, enforce_file_format=True)


def write_all(folder):
    """Returns their names."""
    for name, codec in _CODECS.items():
        _write_dicom(folder / name, *codec)
    fits.writeto(folder / "plain.fits", RAMP, overwrite=True)
    fits.CompImageHDU(RAMP).writeto(folder / "rice.fits", overwrite=True)
    return [*_CODECS, "plain.fits", "rice.fits"]


def check_read_by(voxmill, folder):
    """`voxmill` runs a command line in `folder`, and returns its output."""
    for name in write_all(folder):
        lines = voxmill(f"read {name} ! statistics").splitlines()
        assert ["sum", str(RAMP.sum())] in map(str.split, lines), name
