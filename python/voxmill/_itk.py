"""SimpleITK and `itk` images, in and out with their geometry. Their lengths are millimetres."""

import importlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxmill._core import Image, asimage

_MILLIMETRES = {None: 1.0, "nm": 1e-6, "um": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1000.0}


def to_image(value: Any) -> Image | None:
    """None for what is not an image of either library."""
    sitk = sys.modules.get("SimpleITK")
    if sitk is not None and isinstance(value, sitk.Image):
        pixels = sitk.GetArrayFromImage(value)
        return _placed(pixels, value.GetDirection(), value.GetSpacing(), value.GetOrigin())
    # Any look at the module `itk` may load libraries for seconds.
    if not (type(value).__module__.startswith("itk.") and hasattr(value, "GetBufferedRegion")):
        return None
    itk = sys.modules["itk"]
    pixels = itk.array_from_image(value)
    if pixels is None or pixels.size == 0:
        raise ValueError("asimage: the itk image has no pixels; allocate it first")
    first = value.TransformIndexToPhysicalPoint(value.GetBufferedRegion().GetIndex())
    direction = itk.array_from_matrix(value.GetDirection())
    return _placed(pixels, direction, tuple(value.GetSpacing()), tuple(first))


def _placed(pixels: NDArray[Any], direction: Any, spacing: Any, origin: Any) -> Image:
    rank = len(spacing)
    if rank > 4:
        raise ValueError(f"asimage: the ITK image has {rank} dimensions, but may have 2 to 4")
    spatial = min(rank, 3)
    steps = np.reshape(direction, (rank, rank)) * spacing
    affine = np.eye(4)
    affine[:spatial, :spatial] = steps[:spatial, :spatial]
    affine[:spatial, 3] = origin[:spatial]
    axes = "tzyx"[-rank:] + "c" * (pixels.ndim - rank)
    return asimage(pixels, axes=axes, affine=affine, unit="mm", copy=False)


def _parts(image: Image) -> tuple[NDArray[Any], NDArray[Any], list[float], list[float]]:
    """The pixels, directions, spacing and origin."""
    affine = image.affine * _MILLIMETRES[image.unit]
    # Two dimensions cannot hold the directions of a slice that leans out of the xy plane.
    flat = "z" not in image.axes and not affine[2, :2].any()
    rank = 4 if "t" in image.axes else 2 if flat else 3
    if image.dtype == bool:
        image = image.astype("uint8")
    pixels = image.to_numpy("tzyx"[-rank:] + "c" * ("c" in image.axes))

    spatial = min(rank, 3)
    steps = np.eye(rank) * (image.time_step or 1)
    steps[:spatial, :spatial] = affine[:spatial, :spatial]
    spacing = np.linalg.norm(steps, axis=0)
    origin = affine[:spatial, 3].tolist() + [0.0] * (rank - spatial)
    return pixels, steps / spacing, spacing.tolist(), origin


def to_sitk(image: Image) -> Any:
    sitk = importlib.import_module("SimpleITK")
    pixels, direction, spacing, origin = _parts(image)
    result = sitk.GetImageFromArray(pixels, isVector="c" in image.axes)
    result.SetSpacing(spacing)
    result.SetDirection(direction.ravel().tolist())
    result.SetOrigin(origin)
    return result


def to_itk(image: Image) -> Any:
    itk = importlib.import_module("itk")
    pixels, direction, spacing, origin = _parts(image)
    try:
        result = itk.image_from_array(pixels, is_vector="c" in image.axes)
    except (KeyError, TypeError, RuntimeError):
        raise TypeError(
            f"to_itk: the image is {pixels.dtype} with axes {image.axes}, for which itk has no "
            'type; convert it with astype, as to "float32"'
        ) from None
    result.SetSpacing(spacing)
    result.SetDirection(itk.matrix_from_array(direction))
    result.SetOrigin(origin)
    return result
