"""The same samples in another arrangement; each result is a dense array."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

import voxmill as vm
from row import Row, Shape, scan


def moved(
    key: str,
    title: str,
    voxmill: Callable[[Any], Any],
    numpy: Callable[[Any, Any], Any],
    itk: Mapping[str, Callable[[Any, Any], Any]] | None = None,
    **more: Any,
) -> Row:
    def check(source: Any, result: Any) -> None:
        assert np.array_equal(result, numpy(np, source)), "differs from NumPy's"

    def peer(library: Any, array: Any) -> Any:
        return partial(numpy, library, array)

    peers: Any = {"cpu": {"numpy": peer}, "gpu": {"cupy": peer}, "itk": itk or {}}
    return Row(key, f"{title}, uint16", "uint16", voxmill, check, **peers, **more)


def body(shape: Shape, dtype: str) -> Any:
    pixels = np.zeros(shape, dtype)
    inner = tuple(slice(length // 8, -(length // 8)) for length in shape)
    pixels[inner] = scan(shape, dtype)[inner]
    return pixels


def cropped_to_mask(library: Any, x: Any) -> Any:
    plane = x.max(0)
    found = [library.flatnonzero(line) for line in (x.max((1, 2)), plane.max(1), plane.max(0))]
    return x[tuple(slice(int(line[0]), int(line[-1]) + 1) for line in found)].copy()


ROWS = [
    moved(
        "flip",
        "flip x",
        lambda x: vm.flip(x, "x"),
        lambda _, x: x[..., ::-1].copy(),
        {"": lambda sitk, x: sitk.Flip(x, [True, False, False])},
    ),
    moved(
        "reorient",
        "reorient, swapping x and z, to float32",
        lambda x: vm.reorient(x, "SPL").astype("float32"),
        lambda _, x: x.T.astype("float32", order="C"),
        {"": lambda sitk, x: sitk.DICOMOrient(x, "SPL")},
        image={"spacing": 1, "unit": "mm"},
    ),
    moved(
        "crop",
        "crop 16 from each side",
        lambda x: vm.crop(x, 16, stop=-16),
        lambda _, x: x[16:-16, 16:-16, 16:-16].copy(),
        {"": lambda sitk, x: sitk.Crop(x, [16] * 3, [16] * 3)},
    ),
    moved("crop_to_mask", "crop_to_mask", vm.crop_to_mask, cropped_to_mask, source=body),
    moved("stack", "stack two", lambda x: vm.stack([x, x]), lambda xp, x: xp.stack([x, x])),
    moved(
        "stack_channels",
        "stack three channels",
        lambda x: vm.stack([x, x, x], "c"),
        lambda xp, x: xp.stack([x, x, x], -1),
        {"": lambda sitk, x: sitk.Compose([x, x, x])},
    ),
]
