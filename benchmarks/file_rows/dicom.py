"""A CT series of 500 slices, as it is and compressed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from file_case import COPY_IN, Array, Read, noisy, on_all_cores
from row import Shape, Work


def twelve_bits(shape: Shape) -> Array:
    return np.asarray(np.minimum(noisy(shape), 4095) - np.int16(1024), "int16")


def codec(name: str, verb: str) -> Callable[..., Any]:
    import imagecodecs

    function: Callable[..., Any] = getattr(imagecodecs, f"{name}_{verb}")
    return function


def make(path: Path, pixels: Array, syntax: str = "", name: str = "", **options: Any) -> None:
    import pydicom

    path.mkdir()
    for z, values in enumerate(pixels):
        stored = (values + 1024).astype("uint16")
        data = pydicom.Dataset()
        data.set_pixel_data(stored, "MONOCHROME2", 12)
        data.SOPClassUID, data.Modality = pydicom.uid.CTImageStorage, "CT"
        data.SeriesInstanceUID, data.InstanceNumber = "1.2.3", z + 1
        data.ImagePositionPatient, data.ImageOrientationPatient = [0, 0, z], [1, 0, 0, 0, 1, 0]
        data.PixelSpacing, data.RescaleSlope, data.RescaleIntercept = [0.5, 0.5], 1, -1024
        if syntax:
            data.file_meta.TransferSyntaxUID = pydicom.uid.UID(f"1.2.840.10008.1.2.4.{syntax}")
            data.PixelData = pydicom.encaps.encapsulate([codec(name, "encode")(stored, **options)])
        data.save_as(path / f"IM{z}", enforce_file_format=True)


def with_simpleitk(path: Path) -> Any:
    import SimpleITK as sitk

    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)))


def with_pydicom(path: Path) -> Any:
    import pydicom

    slices = [pydicom.dcmread(file) for file in path.iterdir()]
    slices.sort(key=lambda data: float(data.ImagePositionPatient[2]))
    volume = np.empty((len(slices), slices[0].Rows, slices[0].Columns), "int16")
    for data, values in zip(slices, volume, strict=True):
        np.add(data.pixel_array.view("int16"), int(data.RescaleIntercept), out=values)
    return volume


def bare(name: str, path: Path, pixels: Array) -> Work:
    import pydicom

    values = (pydicom.dcmread(file).PixelData for file in path.iterdir())
    streams = [next(pydicom.encaps.generate_frames(value)) for value in values]
    return on_all_cores(codec(name, "decode"), streams)


def compressed(title: str, syntax: str, name: str, **options: Any) -> Read:
    return Read(
        f"DICOM series, {title}",
        "series",
        source=twelve_bits,
        shape=(60, 512, 512),
        make=partial(make, syntax=syntax, name=name, **options),
        peers={"SimpleITK": with_simpleitk},
        floor=(title, partial(bare, name)),
    )


CASES = [
    Read(
        "DICOM series",
        "series",
        source=twelve_bits,
        shape=(500, 512, 512),
        make=make,
        peers={"SimpleITK": with_simpleitk, "pydicom": with_pydicom},
        floor=COPY_IN,
    ),
    compressed("lossless JPEG", "70", "jpeg8", lossless=True, predictor=1, bitspersample=12),
    compressed("JPEG-LS", "80", "jpegls"),
    compressed("JPEG 2000", "90", "jpeg2k", codecformat="j2k", bitspersample=12),
]
