"""Percentiles, changes of contrast, and automatic thresholds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from skimage import filters

import voxmill as vm
from row import Peer, Row, at_corners

Q = [1, 99.8]
FRAME = (2160, 3840)


def calling(work: Callable[[Any, Any], Any]) -> Peer:
    return lambda library, x: partial(work, library, x)


def in_numpy(work: Callable[[Any, Any], Any]) -> dict[str, Any]:
    """A row's peers, for work that NumPy and CuPy spell alike."""
    return {"cpu": {"numpy": calling(work)}, "gpu": {"cupy": calling(work)}}


def thinned(array: Any) -> Any:
    """A sample of the voxels, which has nearly their histogram."""
    return array.ravel()[:: 1 + 2 * (array.size // 2_000_000)]


def check_percentiles(source: Any, result: Any) -> None:
    for q, value in zip(Q, result, strict=True):
        rank = (source.size - 1) * q / 100
        below, within = np.count_nonzero(source < value), np.count_nonzero(source <= value)
        assert below - 1 <= rank <= within, "is not the percentile"


def check_scaled(measure: Callable[[Any], Any], expected: Any) -> Callable[[Any, Any], None]:
    def check(source: Any, result: Any) -> None:
        values = thinned(result)
        assert np.corrcoef(thinned(source), values)[0, 1] > 1 - 1e-9, "is not linear"
        assert np.allclose(measure(values), expected, atol=0.01), "has the wrong scale"

    return check


def by_percentiles(xp: Any, x: Any) -> Any:
    low, high = xp.percentile(x, Q).astype("float32")
    return (x - low) / (high - low)


def windowed(xp: Any, x: Any) -> Any:
    return xp.clip((x - np.float32(600)) / np.float32(1000), 0, 1)


def check_clahe(source: Any, result: Any) -> None:
    """In a corner, only the first tile counts."""
    tile = source[tuple(slice((length + 3) // 8) for length in source.shape)]
    corner = tuple(slice(length // 16) for length in source.shape)
    low, high = float(source.min()), float(source.max())
    bins = ((tile - low) * 256 / (high - low)).astype(int).clip(0, 255)
    counts = np.bincount(bins.ravel(), minlength=256)
    kept = counts.clip(0, max(tile.size // 100, 1))
    mapping = np.cumsum(kept + (counts - kept).mean()) / tile.size
    white = 255 if result.dtype == "uint8" else 1
    assert np.allclose(result[corner] / white, mapping[bins[corner]], atol=0.005), "is not CLAHE"


def reference(x: Any) -> Any:
    """A part of the image that is mostly ground."""
    return x[: max(x.shape[0] // 20, 1)]


def check_match(source: Any, result: Any) -> None:
    wanted, reached = (np.percentile(thinned(x), [5, 25, 50]) for x in (reference(source), result))
    assert np.allclose(reached, wanted, atol=5), "has another histogram"


def match(dtype: str) -> Row:
    def with_exposure(exposure: Any, x: Any) -> Any:
        return exposure.match_histograms(x, reference(x))

    return Row(
        f"match_{dtype}",
        f"match_histogram, {dtype}",
        dtype,
        lambda x: vm.match_histogram(x, reference(x)),
        check_match,
        itk={"": lambda sitk, x: sitk.HistogramMatching(x, x[:, :, : max(x.GetDepth() // 20, 1)])},
        # Its sort of every float takes many seconds, and SimpleITK is faster.
        cpu={"skimage.exposure": calling(with_exposure)} if dtype == "uint16" else {},
        gpu={"cucim.skimage.exposure": calling(with_exposure)},
    )


def automatic(name: str, peer: str, itk: Callable[[Any, Any], Any]) -> Row:
    def check(source: Any, result: Any) -> None:
        expected = getattr(filters, peer)(source)
        assert np.allclose(result, expected, atol=3), "differs from scikit-image"

    return Row(
        name,
        f"{name}, uint16",
        "uint16",
        getattr(vm, name),
        check,
        itk={"": itk},
        skimage=lambda module, x: getattr(module, peer)(x),
    )


def sauvola(key: str, title: str, dtype: str, shape: tuple[int, ...] | None = None) -> Row:
    def with_filters(module: Any, x: Any) -> Any:
        return module.threshold_sauvola(x, 15, r=128)

    return Row(
        key,
        f"{title}sauvola radius 7, {dtype}",
        dtype,
        lambda x: vm.sauvola(x, 7, r=128, mode="mirror"),
        at_corners(7, lambda x, result: np.isclose(result, with_filters(filters, x), rtol=1e-4)),
        skimage=with_filters,
        shape=shape,
    )


def equalized(exposure: Any, x: Any) -> Any:
    return exposure.equalize_adapthist(x)


ROWS = [
    *(
        Row(
            f"percentile_{dtype}",
            f"percentile 1 and 99.8, {dtype}",
            dtype,
            lambda x: vm.percentile(x, Q),
            check_percentiles,
            **in_numpy(lambda xp, x: xp.percentile(x, Q)),
        )
        for dtype in ("uint16", "float32")
    ),
    Row(
        "zscore",
        "normalize, z-score, float32",
        "float32",
        vm.normalize,
        check_scaled(lambda x: (x.mean(), x.std()), (0, 1)),
        itk={"": lambda sitk, x: sitk.Normalize(x)},
        **in_numpy(lambda _, x: (x - x.mean()) / x.std()),
    ),
    Row(
        "normalize",
        "normalize, percentiles, uint16",
        "uint16",
        lambda x: vm.normalize(x, Q),
        check_scaled(lambda x: np.percentile(x, Q), (0, 1)),
        **in_numpy(by_percentiles),
    ),
    Row(
        "window",
        "window, float32",
        "float32",
        lambda x: vm.window(x, level=1100, width=1000),
        at_corners(0, lambda x, result: np.isclose(result, windowed(np, x))),
        itk={"": lambda sitk, x: sitk.IntensityWindowing(x, 600, 1600, 0, 1)},
        **in_numpy(windowed),
    ),
    Row(
        "clahe",
        "clahe, uint16",
        "uint16",
        vm.clahe,
        check_clahe,
        cpu={"skimage.exposure": calling(equalized)},
        gpu={"cucim.skimage.exposure": calling(equalized)},
    ),
    Row(
        "clahe_frame",
        "2160x3840, clahe, uint8",
        "uint8",
        lambda x: vm.clahe(x, dtype="uint8"),
        check_clahe,
        shape=FRAME,
        cpu={"cv2": lambda cv2, x: partial(cv2.createCLAHE(2.56).apply, x)},
        gpu={"cucim.skimage.exposure": calling(equalized)},
    ),
    match("uint16"),
    match("float32"),
    automatic("li", "threshold_li", lambda sitk, x: sitk.LiThreshold(x)),
    automatic("triangle", "threshold_triangle", lambda sitk, x: sitk.TriangleThreshold(x)),
    automatic(
        "multi_otsu", "threshold_multiotsu", lambda sitk, x: sitk.OtsuMultipleThresholds(x, 2)
    ),
    sauvola("sauvola", "", "uint16"),
    sauvola("sauvola_frame", "2160x3840, ", "uint8", FRAME),
]
