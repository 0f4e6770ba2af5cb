"""FITS: plain, gzipped and in Rice tiles."""

from pathlib import Path
from typing import Any

from file_case import COPY_IN, COPY_OUT, Array, Read, Write


def _save(path: Path, pixels: Array) -> None:
    from astropy.io import fits

    kind = fits.CompImageHDU if path.suffix == ".fz" else fits.PrimaryHDU
    kind(pixels).writeto(path, overwrite=True)


def _load(path: Path) -> Any:
    from astropy.io import fits

    return fits.getdata(path, memmap=False)


CASES = [
    case
    for name, floors in [
        ("a.fits", (COPY_IN, COPY_OUT)),
        ("a.fits.gz", (None, None)),
        ("a.fits.fz", (None, None)),
    ]
    for case in [
        Read(f"uint16 {name[1:]}", name, make=_save, peers={"astropy": _load}, floor=floors[0]),
        Write(f"uint16 {name[1:]}", name, load=_load, peers={"astropy": _save}, floor=floors[1]),
    ]
]
