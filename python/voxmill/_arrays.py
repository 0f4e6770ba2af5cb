"""The unhurried side of taking arrays in. The extension imports this when it first needs it."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from voxmill import _core, _itk
from voxmill._regions import Regions, is_sliced

# NumPy's ufuncs go by these names where ours are shorter.
_STEP_NAMES = {"absolute": "abs"}


def dlpack_library(array: Any) -> tuple[Callable[[Any], Any], bool, bool] | None:
    """The `from_dlpack` of the array's library, whether all its arrays are on CUDA devices, and
    whether the stream that it names in an exchange is the one that it works on.
    """
    if isinstance(array, np.ndarray | np.generic) or not hasattr(array, "__dlpack__"):
        return None
    libraries = [sys.modules.get(cls.__module__.partition(".")[0]) for cls in type(array).__mro__]
    if hasattr(array, "__array_namespace__"):
        libraries.append(array.__array_namespace__())
    for library in libraries:
        if library is not None and hasattr(library, "from_dlpack"):
            name = library.__name__
            return library.from_dlpack, name == "cupy", name in ("cupy", "torch")
    return None


def host_capsule(array: Any) -> Any:
    """Only a versioned capsule can be read-only, but older producers know no versions."""
    try:
        return array.__dlpack__(max_version=(1, 0))
    except TypeError:
        return array.__dlpack__()


def normalise(value: Any, step: str, name: str) -> Any:
    """An image, `Regions`, or a NumPy array that can be read in place; copies only if it must."""
    if (image := _itk.to_image(value)) is not None:
        return image
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(value, masked.MaskedArray):
        raise TypeError(
            f"{step}: {name} is a masked array, whose mask would be lost; pass {name}.filled(value)"
        )
    if is_sliced(value):
        regions = Regions(value, step, name)
        _check_dtype(regions.dtype, step, name)
        return regions
    only_dlpack = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
    array = np.from_dlpack(value) if only_dlpack else np.asarray(value)
    if array.dtype.kind in "OSU" and not isinstance(value, np.ndarray):
        raise TypeError(
            f"{step}: {name} is of type {type(value).__name__}, but must be an image or an array "
            "of numbers; to open a file, use read"
        )
    _check_dtype(array.dtype, step, name)
    return np.require(array, array.dtype.newbyteorder("="), ["ALIGNED"])


def _check_dtype(dtype: np.dtype[Any], step: str, name: str) -> None:
    if dtype.kind not in "biu" and dtype.char not in "fd":
        raise TypeError(
            f"{step}: {name} has dtype {dtype}, but must hold bools, integers, float32 or float64"
        )


def dtype_name(value: Any) -> Any:
    """NumPy's name for whatever it takes as a dtype; the step refuses anything else."""
    try:
        return _name(np.dtype(value))
    except (TypeError, ValueError):
        return value


@cache
def _name(dtype: np.dtype[Any]) -> str:
    """Cached, since NumPy takes microseconds to spell it."""
    return dtype.name


def apply_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Runs the step of the same name, lazily, or else the ufunc itself on the images' pixels."""
    step = _core.functions.get(_STEP_NAMES.get(ufunc.__name__, ufunc.__name__))
    if step and method == "__call__" and not options:
        return step(*inputs)
    written = inputs[:1] if method == "at" else options.get("out", ())
    if any(isinstance(target, _core.Image) for target in written):
        raise TypeError(f"{ufunc.__name__}: an Image is immutable, and cannot be written to")
    return getattr(ufunc, method)(
        *map(_pixels, inputs), **{name: _pixels(value) for name, value in options.items()}
    )


def _pixels(value: Any) -> Any:
    return value.to_numpy() if isinstance(value, _core.Image) else value
