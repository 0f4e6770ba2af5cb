"""Medians and ranks, and the small filters on a colour frame."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

import voxmill as vm
from row import Peer, Row, Shape

FRAME = (2160, 3840)
#: For windows that take the peers minutes on a frame.
FIELD = (1024, 1024)


def at_samples(footprint: Any, rank: int) -> Callable[[Any, Any], None]:
    """Sorts the windows of the two far corners and of a thousand other voxels."""

    def check(source: Any, result: Any) -> None:
        last = np.array(source.shape) - 1
        places = np.random.default_rng(0).integers(0, source.shape, (1000, source.ndim))
        offsets = np.argwhere(footprint) - np.array(footprint.shape) // 2
        for place in (0 * last, last, *places):
            window = source[tuple(np.clip(place + offsets, 0, last).T)]
            assert result[tuple(place)] == np.sort(window)[rank], "is not the window's rank"

    return check


def window(radius: int, rank: int, kind: str) -> Any:
    lengths = ((np.indices((2 * radius + 1,) * rank) - radius) ** 2).sum(axis=0)
    return lengths <= (radius**2 if kind == "ball" else np.inf)


def ranked(
    key: str, radius: int, dtype: str, shape: Shape | None, kind: str = "box", percent: int = 50
) -> Row:
    footprint = window(radius, len(shape) if shape else 3, kind)
    count = int(footprint.sum())
    rank = count * percent // 100
    is_plain = kind == "box" and percent == 50
    # SciPy, CuPy and DIPlib take minutes on larger windows, and lose to the histograms.
    is_small = count <= (125 if kind == "box" else 400)

    def scipy(nd: Any, x: Any) -> Any:
        extent = (
            {"size": footprint.shape}
            if kind == "box"
            else {"footprint": np.asarray(footprint, like=x)}
        )
        return nd.rank_filter(x, rank, mode="nearest", **extent)

    cpu: dict[str, Peer] = {}
    gpu: dict[str, Peer] = {}
    if is_small:
        cpu["diplib"] = lambda dip, x: partial(
            dip.PercentileFilter, x, percent, dip.Kernel(dip.Image(footprint))
        )
    if dtype != "float32" and radius > 2:
        cpu["skimage.filters.rank"] = lambda filters, x: partial(filters.median, x, footprint)
    if is_plain and shape and (dtype == "uint8" or radius <= 2):
        cpu["cv2"] = lambda cv2, x: partial(cv2.medianBlur, x, 2 * radius + 1)
    if is_plain and shape:
        gpu["cucim.skimage.filters"] = lambda filters, x: partial(
            filters.median, x, footprint.shape
        )

    step: Any = vm.median if percent == 50 else partial(vm.rank, rank=rank)
    name = "median" if percent == 50 else f"rank {rank} of"
    size = f"{'x'.join(map(str, shape))} " if shape else ""
    return Row(
        key,
        f"{name} {kind} radius {radius}, {size}{dtype}",
        dtype,
        partial(step, radius=radius, footprint=kind),
        at_samples(footprint, rank),
        scipy if is_small else None,
        itk={"": lambda sitk, x: sitk.Median(x, [radius] * 3)} if is_plain and not shape else {},
        shape=shape,
        cpu=cpu,
        gpu=gpu,
    )


def colour(
    key: str,
    title: str,
    voxmill: Callable[[Any], Any],
    scipy: Callable[..., Any],
    opencv: Callable[[Any, Any], Any],
) -> Row:
    def check(source: Any, result: Any) -> None:
        for block, trusted in (
            (np.s_[:64, :64], np.s_[:56, :56]),
            (np.s_[-64:, -64:], np.s_[8:, 8:]),
        ):
            expected = scipy(ndimage, source[block].astype(float))
            assert abs(result[block] - expected)[trusted].max() <= 0.501, "differs from SciPy"

    return Row(
        key,
        f"{title}, 2160x3840 RGB uint8",
        "uint8",
        voxmill,
        check,
        scipy,
        shape=(*FRAME, 3),
        image={"axes": "yxc"},
        cpu={"cv2": lambda cv2, x: partial(opencv, cv2, x)},
    )


def colour_median(size: int) -> Row:
    return colour(
        f"rgb_median{size}x{size}",
        f"median {size}x{size}",
        lambda x: vm.median(x, size // 2),
        lambda nd, x: nd.median_filter(x, (size, size, 1), mode="nearest"),
        lambda cv2, x: cv2.medianBlur(x, size),
    )


ROWS = [
    ranked("median2", 2, "uint16", None),
    ranked("rank_ball2", 2, "uint16", None, "ball", 25),
    *(
        ranked(f"median{2 * radius + 1}x{2 * radius + 1}_{dtype}", radius, dtype, FRAME)
        for dtype in ("uint8", "float32")
        for radius in (1, 2)
    ),
    ranked("median10_uint8", 10, "uint8", FRAME),
    ranked("median50_uint8", 50, "uint8", FRAME),
    ranked("median25_uint16", 25, "uint16", FIELD),
    ranked("median_ball10", 10, "uint16", FIELD, "ball"),
    ranked("median_ball50", 50, "uint16", FIELD, "ball"),
    ranked("median_ball10_float32", 10, "float32", FIELD, "ball"),
    colour(
        "rgb_gaussian",
        "gaussian sigma 2",
        lambda x: vm.gaussian(x, 2, dtype="uint8"),
        lambda nd, x: nd.gaussian_filter(x, (2, 2, 0), mode="nearest"),
        lambda cv2, x: cv2.GaussianBlur(x, (17, 17), 2, borderType=cv2.BORDER_REPLICATE),
    ),
    colour(
        "rgb_dilate",
        "dilate 11x11",
        lambda x: vm.dilate(x, 5),
        lambda nd, x: nd.maximum_filter(x, (11, 11, 1), mode="nearest"),
        lambda cv2, x: cv2.dilate(x, np.ones((11, 11), np.uint8)),
    ),
    colour_median(3),
    colour_median(5),
]
