"""resample, bin, pad and project."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import ndimage

import voxmill as vm
from row import Row, Shape, Work

SPACING = (2.5, 0.7, 0.7)
CLASSES = (100, 64, 96, 96)


def in_millimetres(x: Any) -> Shape:
    return tuple(round(length * step) for length, step in zip(x.shape, SPACING, strict=True))


def check_samples(order: int, sigma: tuple[float, ...]) -> Callable[[Any, Any], None]:
    """Checks the first corner; SciPy is slow on the whole."""

    def check(source: Any, result: Any) -> None:
        mode = "mirror" if order == 3 else "nearest"
        corner = ndimage.gaussian_filter(source[:48, :72, :72], sigma, mode=mode)
        result_corner = result[:32, :32, :32]
        at = [
            (np.arange(count) - (new - 1) / 2) / step + (old - 1) / 2
            for count, new, old, step in zip(
                result_corner.shape, result.shape, source.shape, SPACING, strict=True
            )
        ]
        grid = np.meshgrid(*at, indexing="ij")
        expected = ndimage.map_coordinates(corner, grid, order=order, mode=mode)
        assert np.allclose(result_corner, expected, rtol=0, atol=0.01), "differs from SciPy"

    return check


def with_itk(sitk: Any, x: Any, kind: int, steps: tuple[float, ...]) -> Any:
    size = [round(length / step) for length, step in zip(x.GetSize(), steps, strict=True)]
    origin = [(step - 1) / 2 for step in steps]
    return sitk.Resample(x, size, sitk.Transform(), kind, origin, steps)


def with_torch(torch: Any, x: Any) -> Work:
    volume = torch.from_dlpack(x)[None, None]
    return partial(torch.nn.functional.interpolate, volume, in_millimetres(x), mode="trilinear")


def isotropic(kind: Any, order: int, antialias: bool = False) -> Row:
    sigma = tuple(max(1 / step - 1, 0) / 2 * antialias for step in SPACING)
    steps = tuple(1 / step for step in reversed(SPACING))
    method = "linear" if order == 1 else "bspline"

    def zoom(nd: Any, x: Any) -> Any:
        x = nd.gaussian_filter(x, sigma, mode="nearest") if antialias else x
        return nd.zoom(x, SPACING, order=order, mode="mirror", grid_mode=True)

    def itk(sitk: Any, x: Any) -> Any:
        return with_itk(sitk, x, sitk.sitkLinear if order == 1 else sitk.sitkBSpline, steps)

    return Row(
        f"resample_{kind}{'_antialias' * antialias}",
        f"resample 0.7x0.7x2.5 mm to 1 mm, {kind}{', anti-aliased' * antialias}, float32",
        "float32",
        lambda x: vm.resample(x, spacing="1mm", interpolation=kind, antialias=antialias),
        check_samples(order, sigma),
        itk={"": itk},
        cpu={"diplib": lambda dip, x: partial(dip.Resampling, x, SPACING[::-1], [0], method)},
        gpu={"cupyx.scipy.ndimage": lambda nd, x: partial(zoom, nd, x)}
        | ({"torch": with_torch} if order == 1 else {}),
        image={"spacing": SPACING},
    )


@cache
def class_scores(shape: Shape, dtype: str) -> Any:
    return np.random.default_rng(0).random(shape, np.float32).astype(dtype, copy=False)


def export(x: Any) -> Any:
    doubled = vm.resample(x, shape=[2 * length for length in x.shape[:3]])
    return vm.project(doubled, "argmax", "c", dtype="uint8")


def check_export(source: Any, result: Any) -> None:
    corner = ndimage.zoom(
        source[:, :7, :7, :7], (1, 2, 2, 2), order=1, mode="nearest", grid_mode=True
    )
    chosen = np.take_along_axis(corner[:, :12, :12, :12], result[None, :12, :12, :12], 0)[0]
    assert np.allclose(chosen, corner.max(0)[:12, :12, :12]), "is not the strongest class"


def export_with_torch(torch: Any, x: Any) -> Work:
    scores = torch.from_dlpack(x)[None]
    resize = partial(torch.nn.functional.interpolate, scale_factor=2, mode="trilinear")
    return lambda: resize(scores).argmax(1)


def export_with(double: Callable[[Any], Any], channels: list[Any]) -> Any:
    """Holds one resampled channel at a time, which is faster than stacking them."""
    best = double(channels[0]).copy()
    labels = np.zeros(best.shape, np.uint8)
    for number, channel in enumerate(channels[1:], 1):
        scores = double(channel)
        np.copyto(labels, number, where=scores > best)
        np.maximum(best, scores, out=best)
    return labels


def export_with_itk(sitk: Any, x: Any) -> Work:
    def double(channel: Any) -> Any:
        return sitk.GetArrayFromImage(with_itk(sitk, channel, sitk.sitkLinear, (0.5, 0.5, 0.5)))

    return partial(export_with, double, [sitk.GetImageFromArray(channel) for channel in x])


def export_with_diplib(dip: Any, x: Any) -> Work:
    return partial(
        export_with, lambda c: np.asarray(dip.Resampling(c, [2], [0], "linear")), list(x)
    )


def like_numpy(key: str, title: str, dtype: str, voxmill: Any, work: Any, **more: Any) -> Row:
    """A row whose `work` takes NumPy or CuPy, and an array."""

    def check(source: Any, result: Any) -> None:
        assert np.allclose(result, work(np, source), rtol=1e-5), "differs from NumPy"

    def peer(library: Any, x: Any) -> Work:
        return partial(work, library, x)

    gpu = {"cupy": peer, **more.pop("gpu", {})}
    return Row(
        key, f"{title}, {dtype}", dtype, voxmill, check, cpu={"numpy": peer}, gpu=gpu, **more
    )


def projection(method: Any, axis: str, dtype: str, itk: str = "") -> Row:
    number = "zyx".index(axis)
    return like_numpy(
        f"project_{method}_{axis}",
        f"project {method} along {axis}",
        dtype,
        lambda x: vm.project(x, method, axis),
        lambda xp, x: getattr(xp, method)(x, axis=number),
        itk={"": lambda sitk, x: getattr(sitk, itk)(x, 2 - number)} if itk else {},
    )


def halve(xp: Any, x: Any) -> Any:
    z, y, width = (length // 2 * 2 for length in x.shape)
    x = xp.add(x[0:z:2], x[1:z:2], dtype="float32")
    x = x[:, 0:y:2] + x[:, 1:y:2]
    return (x[..., 0:width:2] + x[..., 1:width:2]) / 8


ROWS = [
    isotropic("linear", 1),
    isotropic("linear", 1, antialias=True),
    isotropic("cubic", 3),
    Row(
        "resample_argmax",
        "100 classes of 64x96x96 resampled 2x up, then argmax, float32",
        "float32",
        export,
        check_export,
        shape=CLASSES,
        cpu={"SimpleITK": export_with_itk, "diplib": export_with_diplib},
        gpu={"torch": export_with_torch},
        source=class_scores,
        image={"axes": "czyx"},
    ),
    like_numpy(
        "bin",
        "bin by 2",
        "uint16",
        vm.bin,
        halve,
        itk={"": lambda sitk, x: sitk.BinShrink(x, [2] * 3)},
    ),
    like_numpy(
        "pad",
        "pad by 16, reflect",
        "float32",
        lambda x: vm.pad(x, 16, "reflect"),
        lambda xp, x: xp.pad(x, 16, "symmetric"),
        itk={"": lambda sitk, x: sitk.MirrorPad(x, [16] * 3, [16] * 3)},
    ),
    projection("max", "z", "uint16", "MaximumProjection"),
    projection("mean", "z", "float32", "MeanProjection"),
    projection("argmax", "z", "float32"),
    projection("sum", "x", "float32", "SumProjection"),
]
