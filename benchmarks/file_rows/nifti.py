from pathlib import Path
from typing import Any

import numpy as np

from file_case import COPY_IN, COPY_OUT, Array, Case, Read, Write, mask, noisy, smooth

SMALL = (32, 64, 64)


def nibabel_reads(path: Path) -> Any:
    import nibabel

    return np.asarray(nibabel.load(path, mmap=False).dataobj).T


def nibabel_writes(path: Path, pixels: Array) -> None:
    import nibabel

    nibabel.save(nibabel.Nifti1Image(pixels.T, np.eye(4)), path)


def itk_reads(path: Path) -> Any:
    import SimpleITK

    return SimpleITK.ReadImage(path)


def itk_writes(path: Path, pixels: Array) -> None:
    import SimpleITK

    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(pixels), path)


def read(title: str, name: str, make: Any = nibabel_writes, **more: Any) -> Case:
    peers = {"nibabel": nibabel_reads, "SimpleITK": itk_reads}
    return Read(f"{name[1:]}, {title}", name, make=make, peers=peers, **more)


def write(title: str, name: str, **more: Any) -> Case:
    peers = {"nibabel": nibabel_writes, "SimpleITK": itk_writes}
    return Write(f"{name[1:]}, {title}", name, load=nibabel_reads, peers=peers, **more)


SOURCES = {"noisy uint16": noisy, "smooth uint16": smooth, "uint8 mask": mask}
CASES = [
    read("uint16", "a.nii", floor=COPY_IN),
    write("uint16", "a.nii", floor=COPY_OUT),
    *(read(f"{kind}, by nibabel", "a.nii.gz", source=each) for kind, each in SOURCES.items()),
    *(
        read(f"{kind}, by SimpleITK", "a.nii.gz", itk_writes, source=each)
        for kind, each in SOURCES.items()
    ),
    *(write(kind, "a.nii.gz", source=each) for kind, each in SOURCES.items()),
    read("noisy uint16, 32x64x64", "a.nii.gz", shape=SMALL),
    write("noisy uint16, 32x64x64", "a.nii.gz", shape=SMALL),
]
