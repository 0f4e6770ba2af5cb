"""The other libraries' ways to do a row's work, for those that are installed."""

import importlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from scipy import ndimage

from row import Peer, Row, Work

Peers = Iterator[tuple[str, Work]]
NAMES = {
    "cucim": "cuCIM",
    "cupy": "CuPy",
    "cupyx": "CuPy",
    "cv2": "OpenCV",
    "diplib": "DIPlib",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "skimage": "scikit-image",
    "torch": "PyTorch",
}


def installed(name: str) -> Any:
    """The module, or None."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def others(peers: Mapping[str, Peer], array: Any) -> Peers:
    for key, prepare in peers.items():
        module, _, method = key.partition(" ")
        if library := installed(module):
            package = module.partition(".")[0]
            yield f"{NAMES.get(package, package)} {method}".strip(), prepare(library, array)


def on_cpu(row: Row, array: Any) -> Peers:
    yield from others(row.cpu, array)
    if row.ndimage:
        yield "SciPy", partial(row.ndimage, ndimage, array)
    if row.itk and (sitk := installed("SimpleITK")):
        # It is spared the conversions from and to NumPy.
        image = sitk.GetImageFromArray(array)
        for method, work in row.itk.items():
            yield f"SimpleITK {method}".strip(), partial(work, sitk, image)
    if row.skimage and (filters := installed("skimage.filters")):
        yield "scikit-image", partial(row.skimage, filters, array)


def on_gpu(row: Row, array: Any) -> Peers:
    yield from others(row.gpu, array)
    if row.ndimage:
        yield "CuPy", partial(row.ndimage, installed("cupyx.scipy.ndimage"), array)
    if row.ndimage and (cucim := installed("cucim.skimage._vendored.ndimage")):
        yield "cuCIM", partial(row.ndimage, cucim, array)
        if row.separable:
            yield "cuCIM", partial(row.ndimage, cucim, array, algorithm="shared_memory")
    if row.skimage and (filters := installed("cucim.skimage.filters")):
        yield "cuCIM", partial(row.skimage, filters, array)


def on_files(source: str, target: str) -> Peers:
    """Each reads uint16, smooths with sigma 2 and writes uint16."""
    sitk, nibabel = installed("SimpleITK"), installed("nibabel")

    def with_sitk() -> None:
        smooth = sitk.SmoothingRecursiveGaussian(sitk.ReadImage(source), 2)
        sitk.WriteImage(sitk.Cast(smooth, sitk.sitkUInt16), target)

    def with_nibabel() -> None:
        image = nibabel.load(source)
        # The transpose is in C order, which SciPy is faster on.
        pixels = image.get_fdata(dtype="float32").T
        smooth = ndimage.gaussian_filter(pixels, 2, mode="nearest").round().astype("uint16")
        nibabel.save(nibabel.Nifti1Image(smooth.T, image.affine), target)

    if sitk:
        yield "SimpleITK", with_sitk
    if nibabel:
        yield "nibabel + SciPy", with_nibabel


def timed(
    peers: Iterable[tuple[str, Work]], clock: Callable[[Work], float]
) -> list[tuple[float, str]]:
    """Times and whose they are, the best first. A peer that fails is reported and left out."""
    times = []
    for name, work in peers:
        try:
            times.append((clock(work), name))
        except Exception as error:
            print(f"{name} failed: {error!r}", file=sys.stderr)
    return sorted(times)
