"""A row of the benchmark: what Voxmill does, what its peers do, and how a result is checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

import voxmill as vm

Shape = tuple[int, ...]
Work = Callable[[], Any]
#: Takes a library and the input, prepares what is not to be timed, and gives the work.
Peer = Callable[[Any, Any], Work]


@cache
def scan(shape: Shape, dtype: str) -> NDArray[Any]:
    """Bright blobs with sharp edges on a dark ground, under noise."""
    if dtype == "bool":
        return scan(shape, "float32") > 1400
    if dtype == "uint8":
        return np.asarray(np.round(scan(shape, "float32") / 10), dtype)
    if dtype != "float32":
        return scan(shape, "float32").round().astype(dtype)
    waves = np.ones((), np.float32)
    for axis, length in enumerate(shape):
        waves = waves[..., None] * np.sin(np.arange(length, dtype=np.float32) / (9 + 4 * axis) + 1)
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    pixels: NDArray[Any] = 800 + 200 * waves + np.float32(1200) * (waves > 0.2) + 60 * noise
    return pixels


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    dtype: str
    #: Takes an array or an image.
    voxmill: Callable[[Any], Any]
    #: Asserts that the second array is the right result for the first.
    check: Callable[[Any, Any], None]
    #: The work in SciPy's API, which CuPy and cuCIM share. Takes the module, an array and options.
    ndimage: Callable[..., Any] | None = None
    #: The work in SimpleITK, by each method that may be the fastest. Takes the module and an image.
    itk: Mapping[str, Callable[[Any, Any], Any]] = field(default_factory=dict)
    #: The work in scikit-image's filters, which cuCIM also has. Takes the module and an array.
    skimage: Callable[[Any, Any], Any] | None = None
    #: Whether cuCIM offers a choice of algorithm.
    separable: bool = False
    #: Whether Voxmill is given an `Image`, so that steps fuse.
    lazy: bool = False
    #: None for the volume that the run chooses.
    shape: Shape | None = None
    #: Further peers, by the module to import; a space and a word may follow, to tell methods apart.
    cpu: Mapping[str, Peer] = field(default_factory=dict)
    #: The same, given a CuPy array. They work on the default stream.
    gpu: Mapping[str, Peer] = field(default_factory=dict)
    #: Makes the input from its shape and type.
    source: Callable[[Shape, str], Any] = scan
    #: What `vm.asimage` must know of the input, such as `axes` and `spacing`; makes the row lazy.
    image: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_lazy(self) -> bool:
        return self.lazy or bool(self.image)

    def wrap(self, array: Any) -> Any:
        return vm.asimage(array, copy=False, **self.image)


def at_corners(reach: int, agree: Callable[[Any, Any], Any]) -> Callable[[Any, Any], None]:
    """Checks blocks at the two ends of the diagonal and its middle; SciPy is slow on the whole."""

    def check(source: Any, result: Any) -> None:
        side = 48 + 2 * reach
        for part in (0, 0.5, 1):
            starts = [int(max(length - side, 0) * part) for length in source.shape]
            block = tuple(slice(start, start + side) for start in starts)
            trusted = tuple(
                slice(reach if start > 0 else 0, side - reach if start + side < length else None)
                for start, length in zip(starts, source.shape, strict=True)
            )
            assert agree(source[block], result[block])[trusted].all(), "differs from SciPy"

    return check


def local(
    key: str,
    title: str,
    dtype: str,
    reach: int,
    voxmill: Callable[[Any], Any],
    scipy: Callable[..., Any],
    **more: Any,
) -> Row:
    def agree(source: Any, result: Any) -> Any:
        return np.isclose(result, scipy(ndimage, source), rtol=0, atol=0.01)

    return Row(key, f"{title}, {dtype}", dtype, voxmill, at_corners(reach, agree), scipy, **more)
