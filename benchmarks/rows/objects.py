"""Connected objects and edges."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import ndimage

import voxmill as vm
from row import Row, Shape, scan

FRAME = (2160, 3840)


@cache
def blobs(shape: Shape, dtype: str = "bool") -> Any:
    """Balls that cover 16%, some of them touching: about 1,700 objects in 200x512x512."""
    rng = np.random.default_rng(0)
    mask = np.zeros([length + 24 for length in shape], dtype)
    squares = sum(grid**2 for grid in np.ogrid[(slice(-12, 13),) * len(shape)])
    for _ in range(int(np.prod(shape)) // 17_000):
        centre = rng.integers(0, shape)
        radius = 12 if rng.random() < 0.41 else rng.uniform(2, 6)
        mask[tuple(slice(at, at + 25) for at in centre)] |= squares <= radius**2
    return mask[(slice(12, -12),) * len(shape)].copy()


def noise(shape: Shape, dtype: str = "bool") -> Any:
    return np.random.default_rng(0).integers(0, 2, shape, dtype)


def spiral(shape: Shape, dtype: str = "bool") -> Any:
    """One path: a spiral in every other plane, each joined to the next at one of its ends."""
    plane = np.zeros(shape[1:], dtype)
    top, left, bottom, right = 0, 0, shape[1] - 1, shape[2] - 1
    while bottom - top > 2 and right - left > 2:
        plane[top, max(left - 2, 0) : right] = plane[top:bottom, right] = True
        plane[bottom, left : right + 1] = plane[top + 2 : bottom, left] = True
        end = top + 2, left
        top, left, bottom, right = top + 2, left + 2, bottom - 2, right - 2
    mask = np.zeros(shape, dtype)
    mask[::2] = plane
    mask[1::4, 0, 0] = mask[(slice(3, None, 4), *end)] = True
    return mask


def all_on(shape: Shape, dtype: str = "bool") -> Any:
    return np.ones(shape, dtype)


def all_off(shape: Shape, dtype: str = "bool") -> Any:
    # The pages of np.zeros are all one page, which stays in the cache.
    return np.full(shape, 0, dtype)


#: By the ending of a row's key, a title and a source. None should take 5x as long as the first.
MASKS: dict[str, tuple[str, Callable[[Shape, str], Any]]] = {
    "": ("blobs", blobs),
    "_noise": ("noise at 50%", noise),
    "_spiral": ("one spiral", spiral),
    "_on": ("all on", all_on),
    "_off": ("all off", all_off),
}


def on_masks(row: Row, prepare: Callable[[Any], Any] | None = None) -> list[Row]:
    """The row on each of the masks, or on what `prepare` makes of each as bool."""

    def source(make: Callable[[Shape, str], Any], shape: Shape, dtype: str) -> Any:
        return prepare(make(shape, "bool")) if prepare else make(shape, dtype)

    return [
        replace(row, key=row.key + end, title=f"{row.title}, {title}", source=partial(source, make))
        for end, (title, make) in MASKS.items()
    ]


def on_a_corner(work: Callable[[Any], Any], answer: Callable[[Any], Any]) -> Callable[..., None]:
    """A global step's result has no part that can be checked alone, so a part is done again."""

    def check(source: Any, result: Any) -> None:
        part = source[:24, :200, :200]
        assert result.shape == source.shape
        assert np.array_equal(work(part), answer(part))

    return check


def is_labelled(source: Any, result: Any) -> None:
    assert np.array_equal(result, ndimage.label(source)[0]), "differs from SciPy"


LABEL = Row(
    "label",
    "label",
    "bool",
    vm.label,
    is_labelled,
    lambda nd, x: nd.label(x),
    cpu={"cc3d": lambda cc3d, x: partial(cc3d.connected_components, x, connectivity=6)},
)


def by_size(choose: Callable[[Any], Any]) -> Callable[[Any, Any], Any]:
    """Keeps the objects that `choose` picks from their sizes, with SciPy's API."""

    def work(nd: Any, x: Any) -> Any:
        labels = nd.label(x)[0]
        sizes = np.bincount(labels.ravel())
        sizes[0] = 0
        return choose(sizes)[labels]

    return work


def cleaning(key: str, work: Callable[[Any], Any], peer: Callable[..., Any]) -> Row:
    check = on_a_corner(work, partial(peer, ndimage))
    return Row(key, key, "bool", work, check, peer, source=blobs)


def seeded(nd: Any, mask: Any, seeds: Any) -> Any:
    labels, count = nd.label(mask)
    return mask & (np.bincount(labels[seeds], minlength=count + 1) > 0)[labels]


def without_rim(nd: Any, x: Any) -> Any:
    rim = np.ones_like(x)
    rim[1:-1, 1:-1, 1:-1] = False
    return x & ~seeded(nd, x, rim)


def hysteresis(nd: Any, x: Any) -> Any:
    return seeded(nd, x > 1400, x > 2300)


def grown(nd: Any, x: Any) -> Any:
    labels = nd.label(x <= 1400)[0]
    return (labels == labels[0, 0, 0]) & (labels > 0)


def marks_the_steps(source: Any, result: Any) -> None:
    """The edges lie where the blobs end, and all of those ends are near one."""
    part = (slice(0, 64),) * source.ndim
    bright = source[part] > 1400
    steps = ndimage.maximum_filter(bright, 5) != ndimage.minimum_filter(bright, 5)
    assert steps[result[part]].mean() > 0.99, "has edges elsewhere"
    assert ndimage.maximum_filter(result[part], 7)[steps].mean() > 0.95, "misses edges"


def canny(key: str, title: str, **more: Any) -> Row:
    return Row(
        key,
        f"canny sigma 2, {title}float32",
        "float32",
        lambda x: vm.canny(x, 2, low=50, high=100),
        marks_the_steps,
        itk={"": lambda sitk, x: sitk.CannyEdgeDetection(x, 50, 100, [4] * x.GetDimension())},
        **more,
    )


def with_diplib(dip: Any, x: Any) -> Callable[[], Any]:
    return partial(dip.Canny, x, [2], 0.5, 0.9)


def with_skimage(feature: Any, x: Any) -> Callable[[], Any]:
    return partial(feature.canny, x, 2, 400, 800, mode="nearest")


ROWS = [
    canny("canny", "", cpu={"diplib": with_diplib}),
    canny(
        "canny2d",
        "2160x3840 ",
        shape=FRAME,
        cpu={"diplib": with_diplib, "skimage.feature": with_skimage},
        gpu={"cucim.skimage.feature": with_skimage},
    ),
    *on_masks(LABEL),
    *on_masks(cleaning("fill_holes", vm.fill_holes, lambda nd, x: nd.binary_fill_holes(x))),
    Row(
        "hysteresis",
        "hysteresis, float32",
        "float32",
        lambda x: vm.hysteresis(x, 1400, 2300),
        on_a_corner(lambda x: vm.hysteresis(x, 1400, 2300), partial(hysteresis, ndimage)),
        hysteresis,
    ),
    Row(
        "region_grow",
        "region_grow, float32",
        "float32",
        lambda x: vm.region_grow(x, (0, 0, 0), high=1400),
        on_a_corner(lambda x: vm.region_grow(x, (0, 0, 0), high=1400), partial(grown, ndimage)),
        grown,
        itk={"": lambda sitk, x: sitk.ConnectedThreshold(x, [(0, 0, 0)], -1e9, 1400)},
        source=lambda shape, dtype: np.flip(scan(shape, dtype)).copy(),
    ),
    cleaning("clear_border", vm.clear_border, without_rim),
    cleaning("remove_small", lambda x: vm.remove_small(x, 500), by_size(lambda n: n >= 500)),
    cleaning("keep_largest", vm.keep_largest, by_size(lambda n: n == n.max())),
]
