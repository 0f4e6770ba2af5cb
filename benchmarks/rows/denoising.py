"""The denoising filters."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy import ndimage

import voxmill as vm
from row import Row, Work, at_corners, local

PHOTO = (2160, 3840, 3)
TV_STEPS = 20


def is_weighted_mean(
    search: int, patch: int, exponent: Callable[[int, Any], Any], tolerance: float, rank: int = 3
) -> Callable[[Any, Any], None]:
    """Checks voxels on the diagonal, given squared offsets and the patches' squared differences."""
    reach = search + patch
    offsets = list(itertools.product(range(-search, search + 1), repeat=rank))

    def check(source: Any, result: Any) -> None:
        for part in np.linspace(0, 1, 12):
            voxel = tuple(round((length - 1) * part) for length in source.shape[:rank])
            around = (
                np.clip(np.arange(at - reach, at + reach + 1), 0, length - 1)
                for at, length in zip(voxel, source.shape, strict=False)
            )
            block = source[np.ix_(*around)].astype(float)
            patches = [
                block[tuple(slice(search + o, search + o + 2 * patch + 1) for o in offset)]
                for offset in offsets
            ]
            weights = [
                np.exp(-exponent(np.dot(offset, offset), (other - patches[len(offsets) // 2]) ** 2))
                for offset, other in zip(offsets, patches, strict=True)
            ]
            mean = np.average([other[(patch,) * rank] for other in patches], 0, weights)
            assert np.allclose(result[voxel], mean, rtol=0, atol=tolerance), "is not the mean"

    return check


def gaussians(footprint: str, radius: int, space: float, value: float) -> Callable[[int, Any], Any]:
    def exponent(far: int, squares: Any) -> Any:
        if footprint == "ball" and far > radius**2:
            return np.inf
        return far / (2 * space**2) + squares.sum() / (2 * value**2)

    return exponent


def bilateral(footprint: Literal["box", "ball"], **peers: Any) -> Row:
    """SimpleITK's window is a box, and DIPlib's and OpenCV's are balls."""
    return Row(
        "bilateral" if footprint == "box" else "bilateral_ball",
        f"bilateral {footprint} radius 3, float32",
        "float32",
        lambda x: vm.bilateral(x, 1.2, sigma_color=100, radius=3, footprint=footprint),
        is_weighted_mean(3, 0, gaussians(footprint, 3, 1.2, 100), 0.01),
        **peers,
    )


def colour_bilateral(footprint: Literal["box", "ball"], **peers: Any) -> Row:
    return Row(
        f"bilateral_rgb_{footprint}",
        f"bilateral 9x9 {footprint}, 2160x3840 RGB uint8",
        "uint8",
        lambda x: vm.bilateral(x, 2, sigma_color=20, radius=4, footprint=footprint, dtype="uint8"),
        is_weighted_mean(4, 0, gaussians(footprint, 4, 2, 20), 0.501, rank=2),
        shape=PHOTO,
        image={"axes": "yxc"},
        **peers,
    )


def in_diplib(dip: Any, x: Any) -> Work:
    return partial(dip.BilateralFilter, x, None, [1.2], 100, 2.5, "full", ["zero order"])


def diffusion(method: Literal["gradient", "curvature"]) -> Row:
    def theirs(sitk: Any, x: Any) -> Any:
        return getattr(sitk, f"{method.title()}AnisotropicDiffusion")(x, 0.0625, 3, 1, 5)

    def check(source: Any, result: Any) -> None:
        """The peer is too slow for the volume, and a part of it would have another conductance."""
        assert source.min() <= result.min() <= result.max() <= source.max(), "overshoots"
        rough, smooth = (np.median(np.abs(np.diff(x[::16]))) for x in (source, result))
        assert smooth < rough / 1.5, "is not smoother"
        assert abs(result.mean(dtype=float) / source.mean(dtype=float) - 1) < 0.01, "drifts"

    return Row(
        "diffuse" if method == "gradient" else method,
        f"diffuse, 5 steps by {method}, float32",
        "float32",
        lambda x: vm.diffuse(x, 5, method=method),
        check,
        itk={"": theirs},
    )


def chambolle(restoration: Any, x: Any) -> Any:
    return restoration.denoise_tv_chambolle(x, 100, eps=0, max_num_iter=TV_STEPS)


def is_chambolles(source: Any, result: Any) -> None:
    from skimage import restoration

    corner, trusted = (slice(2 * TV_STEPS),) * 3, (slice(TV_STEPS),) * 3
    expected = chambolle(restoration, source[corner])
    assert np.allclose(result[trusted], expected[trusted], rtol=0, atol=0.01), "differs"


def sharpened(nd: Any, x: Any, **options: Any) -> Any:
    return 2 * x - nd.gaussian_filter(x, 2, mode="nearest", **options)


def near_a_gaussian(source: Any, result: Any) -> Any:
    return np.isclose(result, ndimage.gaussian_filter(source, 8, mode="nearest"), rtol=0, atol=15)


ROWS = [
    diffusion("gradient"),
    diffusion("curvature"),
    bilateral("box", itk={"": lambda sitk, x: sitk.Bilateral(x, 1.2, 100)}),
    bilateral("ball", cpu={"diplib": in_diplib}),
    colour_bilateral("box"),
    colour_bilateral("ball", cpu={"cv2": lambda cv2, x: partial(cv2.bilateralFilter, x, 9, 20, 2)}),
    Row(
        "non_local_means",
        "non_local_means, patch radius 1, search radius 3, float32",
        "float32",
        lambda x: vm.non_local_means(x, 60, patch_radius=1, search_radius=3),
        is_weighted_mean(3, 1, lambda _, d: d.mean() / 60**2, 0.01),
        cpu={"skimage.restoration": lambda r, x: partial(r.denoise_nl_means, x, 3, 3, 60)},
    ),
    Row(
        "total_variation",
        f"total_variation, {TV_STEPS} steps, float32",
        "float32",
        lambda x: vm.total_variation(x, 100, steps=TV_STEPS),
        is_chambolles,
        cpu={"skimage.restoration": lambda r, x: partial(chambolle, r, x)},
        gpu={"cucim.skimage.restoration": lambda r, x: partial(chambolle, r, x)},
    ),
    local(
        "unsharp",
        "unsharp sigma 2",
        "float32",
        8,
        lambda x: vm.unsharp(x, 2),
        sharpened,
        itk={"": lambda sitk, x: sitk.UnsharpMask(x, [2] * 3, 1)},
        cpu={"diplib": lambda dip, x: partial(dip.Sharpen, x, 1, [2])},
        separable=True,
    ),
    Row(
        "recursive_gaussian",
        "recursive_gaussian sigma 8, float32",
        "float32",
        lambda x: vm.recursive_gaussian(x, 8),
        at_corners(32, near_a_gaussian),
        lambda nd, x, **options: nd.gaussian_filter(x, 8, mode="nearest", **options),
        itk={"": lambda sitk, x: sitk.SmoothingRecursiveGaussian(x, 8)},
        cpu={"diplib": lambda dip, x: partial(dip.Gauss, x, [8], [0], "IIR")},
        separable=True,
    ),
]
