"""SimpleITK images, in and out with their geometry. SimpleITK's lengths are millimetres."""

import importlib
import sys
from typing import Any

import numpy as np

from voxmill._core import Image, asimage

_MILLIMETRES = {None: 1.0, "nm": 1e-6, "um": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1000.0}


def is_image(value: object) -> bool:
    sitk = sys.modules.get("SimpleITK")
    return sitk is not None and isinstance(value, sitk.Image)


def from_sitk(source: Any) -> Image:
    rank = source.GetDimension()
    if rank > 4:
        raise ValueError(f"asimage: the SimpleITK image has {rank} dimensions, but may have 2 to 4")
    pixels = sys.modules["SimpleITK"].GetArrayFromImage(source)
    spatial = min(rank, 3)
    steps = np.reshape(source.GetDirection(), (rank, rank)) * source.GetSpacing()
    affine = np.eye(4)
    affine[:spatial, :spatial] = steps[:spatial, :spatial]
    affine[:spatial, 3] = source.GetOrigin()[:spatial]
    axes = "tzyx"[-rank:] + "c" * (pixels.ndim - rank)
    return asimage(pixels, axes=axes, affine=affine, unit="mm", copy=False)


def to_sitk(image: Image) -> Any:
    sitk = importlib.import_module("SimpleITK")
    affine = image.affine * _MILLIMETRES[image.unit]
    # Two dimensions cannot hold the directions of a slice that leans out of the xy plane.
    flat = "z" not in image.axes and not affine[2, :2].any()
    rank = 4 if "t" in image.axes else 2 if flat else 3
    channels = "c" in image.axes
    if image.dtype == bool:
        image = image.astype("uint8")
    pixels = image.to_numpy("tzyx"[-rank:] + "c" * channels)
    result = sitk.GetImageFromArray(pixels, isVector=channels)

    spatial = min(rank, 3)
    steps = np.eye(rank) * (image.time_step or 1)
    steps[:spatial, :spatial] = affine[:spatial, :spatial]
    spacing = np.linalg.norm(steps, axis=0)
    result.SetSpacing(spacing.tolist())
    result.SetDirection((steps / spacing).ravel().tolist())
    result.SetOrigin(affine[:spatial, 3].tolist() + [0.0] * (rank - spatial))
    return result
