"""SciPy's linear filters. They compute in floats, and convert to the output's type once."""

import numbers
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

import voxmill as vm
from voxmill._ndimage_call import Call, PerAxis, on_host

__all__ = [
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "gaussian_filter",
    "gaussian_filter1d",
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "laplace",
    "prewitt",
    "sobel",
    "uniform_filter",
    "uniform_filter1d",
]


class _Linear(Call):
    def __init__(self, name: str, input: Any, output: Any, cval: Any) -> None:
        super().__init__(name, input, output, linear=True)
        if np.iscomplexobj(cval):
            raise TypeError(self.fault("cval", cval, "real"))
        self.cval = float(cval)

    def filter(
        self,
        step: Callable[..., vm.Image],
        image: vm.Image,
        options: PerAxis,
        modes: Mapping[int, Any],
        *,
        averages: bool,
    ) -> vm.Image:
        return self.apply_in_turn(
            step,
            image,
            options,
            modes,
            changes_border=self.cval != 0 and not averages,
            cval=self.cval,
            dtype=self.work,
        )

    def weights(self, given: Any) -> NDArray[np.float64]:
        weights = on_host(given)
        if weights.dtype.kind == "c":
            raise NotImplementedError(self.fault("weights", "complex", "real"))
        return weights.astype(float)

    def gaussian(self, image: vm.Image, options: PerAxis, modes: Mapping[int, Any]) -> vm.Image:
        averages = not any(own["order"] for own in options.values())
        return self.filter(vm.gaussian, image, options, modes, averages=averages)

    def bell(self, sigma: Any, order: Any, truncate: float, radius: Any) -> dict[str, Any]:
        """The options of a Gaussian along one axis."""
        if radius is None:
            radius = int(truncate * float(sigma) + 0.5)
        if not isinstance(radius, numbers.Integral) or int(radius) < 0:
            raise ValueError(self.fault("radius", radius, "an integer of at least 0"))
        if order < 0:
            raise ValueError(self.fault("order", order, "at least 0"))
        if sigma == 0:
            raise ZeroDivisionError(self.fault("sigma", sigma, "positive"))
        return {"sigma": abs(float(sigma)), "order": operator.index(order), "radius": int(radius)}

    def bells(
        self, axes: list[int], sigma: Any, order: Any, truncate: float = 4.0, radius: Any = None
    ) -> PerAxis:
        orders, radii = self.each("order", order, axes), self.each("radius", radius, axes)
        return {
            axis: self.bell(width, orders[axis], truncate, radii[axis])
            for axis, width in self.each("sigma", sigma, axes).items()
            if width > 1e-15
        }

    def derivatives(
        self, axes: list[int], sigma: Any, order: int, mode: Any, **cut: Any
    ) -> list[vm.Image]:
        """One along each of `axes`. Each is smoothed along all of the array's, in its own mode."""
        every = self.axes(None)
        options = {
            axis: self.bells(every, sigma, [order * (other == axis) for other in every], **cut)
            for axis in axes
        }
        image = self.open({axis for own in options.values() for axis in own})
        terms = [
            self.gaussian(image, options[axis], dict.fromkeys(every, own))
            for axis, own in self.each("mode", mode, axes).items()
        ]
        return [term if term.dtype == self.work else term.astype(self.work) for term in terms]


def _sum(terms: Iterable[vm.Image]) -> vm.Image:
    return reduce(operator.add, terms)


def gaussian_filter1d(
    input: Any,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Any:
    """Smooths along one axis with a Gaussian, or with its derivative of `order`."""
    call = _Linear("gaussian_filter1d", input, output, cval)
    options = {call.axis(axis): call.bell(sigma, order, truncate, radius)}
    return call.finish(call.gaussian(call.open(options), options, dict.fromkeys(options, mode)))


def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Any:
    """Smooths with a Gaussian, or with its derivatives of `order`."""
    call = _Linear("gaussian_filter", input, output, cval)
    axes = call.axes(axes)
    options = call.bells(axes, sigma, order, truncate, radius)
    return call.finish(call.gaussian(call.open(options), options, call.each("mode", mode, axes)))


def gaussian_laplace(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Any:
    """The sum of the second derivatives of a Gaussian. Also takes `truncate` and `radius`."""
    call = _Linear("gaussian_laplace", input, output, cval)
    axes = call.axes(axes)
    sigmas = call.each("sigma", sigma, axes)
    # With all the axes, in whatever order, SciPy takes the sigmas in the array's.
    if len(axes) < call.ndim:
        sigma = [sigmas.get(axis, 0) for axis in range(call.ndim)]
    terms = call.derivatives(axes, sigma, 2, mode, **kwargs)
    return call.finish(_sum(terms) if terms else call.open(axes))


def gaussian_gradient_magnitude(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Any:
    """The length of the gradient along `axes` of the array, once that is smoothed along all."""
    call = _Linear("gaussian_gradient_magnitude", input, output, cval)
    terms = call.derivatives(call.axes(axes), sigma, 1, mode, **kwargs)
    return call.finish(vm.sqrt(_sum(term * term for term in terms)) if terms else call.open(()))


def laplace(
    input: Any, output: Any = None, mode: Any = "reflect", cval: float = 0.0, *, axes: Any = None
) -> Any:
    """The sum of the second differences."""
    call = _Linear("laplace", input, output, cval)
    axes = call.axes(axes)
    image = call.open(axes)
    by_mode: dict[str, list[int]] = {}
    for axis, own in call.each("mode", mode, axes).items():
        by_mode.setdefault(call.mode(own), []).append(axis)
    terms = [
        call.apply(
            vm.laplace,
            image,
            {axis: {} for axis in group[first : first + 4]},
            mode=own,
            cval=call.cval,
            dtype=call.work,
        )
        for own, group in by_mode.items()
        for first in range(0, len(group), 4)
    ]
    return call.finish(_sum(terms) if terms else image)


def _mean(call: _Linear, sizes: dict[int, int], modes: dict[int, Any], origin: Any) -> Any:
    options = {axis: {"size": size, "origin": origin[axis]} for axis, size in sizes.items()}
    for own in options.values():
        call.before(own["size"], own["origin"])
    return call.finish(call.filter(vm.mean, call.open(options), options, modes, averages=True))


def uniform_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """The mean of `size` samples along one axis."""
    call = _Linear("uniform_filter1d", input, output, cval)
    axis = call.axis(axis)
    if size < 1:
        raise RuntimeError(call.fault("size", size, "at least 1"))
    return _mean(call, {axis: operator.index(size)}, {axis: mode}, {axis: origin})


def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The mean of a box."""
    call = _Linear("uniform_filter", input, output, cval)
    axes = call.axes(axes)
    sizes = {axis: int(own) for axis, own in call.each("size", size, axes).items() if own > 1}
    return _mean(call, sizes, call.each("mode", mode, axes), call.each("origin", origin, axes))


def _correlate(
    call: _Linear, weights: Any, axis: int, mode: str, origin: int, *, reverses: bool
) -> Any:
    taps = call.weights(weights)
    if taps.ndim != 1 or taps.size == 0:
        raise RuntimeError(call.fault("weights", f"of shape {taps.shape}", "a list of numbers"))
    axis = call.axis(axis)
    before = call.before(taps.size, origin)
    if reverses:
        taps, before = taps[::-1], taps.size - 1 - before
    options = {axis: {"weights": taps, "origin": before - taps.size // 2}}
    image = call.filter(vm.separable, call.open(options), options, {axis: mode}, averages=False)
    return call.finish(image)


def correlate1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """Correlates with `weights` along one axis."""
    call = _Linear("correlate1d", input, output, cval)
    return _correlate(call, weights, axis, mode, origin, reverses=False)


def convolve1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Any:
    """Convolves with `weights` along one axis."""
    call = _Linear("convolve1d", input, output, cval)
    return _correlate(call, weights, axis, mode, origin, reverses=True)


def _weigh(
    call: _Linear, step: Callable[..., vm.Image], weights: Any, mode: str, origin: Any, axes: Any
) -> Any:
    kernel = call.weights(weights)
    axes = call.axes(axes)
    origins = call.each("origin", origin, axes)
    if kernel.ndim != len(axes) or kernel.size == 0:
        raise RuntimeError(
            f"{call.name}: weights.ndim ({kernel.ndim}) must match len(axes) ({len(axes)}), and "
            "no axis may be empty"
        )
    mode = call.mode(mode)
    # As in SciPy, the kernel's axes are in the array's order, whatever that of `axes`.
    sizes = dict(zip(sorted(axes), kernel.shape, strict=True))
    if len(axes) == call.ndim:
        origins = dict(enumerate(origins.values()))
    for axis, size in sizes.items():
        call.before(size, origins[axis])
    options = {axis: {"origin": origins[axis]} for axis, size in sizes.items() if size > 1}
    image = call.open(options)
    if not options:
        return call.finish(image.astype(call.work) * float(kernel.item()))
    if len(options) > 4:
        raise NotImplementedError(
            call.fault("weights", f"over {len(options)} axes", "over 4 at most")
        )
    own = vm.asimage(kernel.squeeze(), axes="tzyx"[-len(options) :], copy=False)
    return call.finish(
        call.apply(step, image, options, weights=own, mode=mode, cval=call.cval, dtype=call.work)
    )


def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Correlates with `weights`."""
    call = _Linear("correlate", input, output, cval)
    return _weigh(call, vm.correlate, weights, mode, origin, axes)


def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Convolves with `weights`."""
    call = _Linear("convolve", input, output, cval)
    return _weigh(call, vm.convolve, weights, mode, origin, axes)


def _edges(call: _Linear, axis: int, mode: Any, smoothing: list[int]) -> Any:
    axis, every = call.axis(axis), call.axes(None)
    options = {axis: {"weights": [-1, 0, 1]}}
    options |= {other: {"weights": smoothing} for other in every if other != axis}
    modes = call.each("mode", mode, every)
    return call.finish(call.filter(vm.separable, call.open(every), options, modes, averages=False))


def sobel(
    input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: float = 0.0
) -> Any:
    """The difference along `axis`, weighted by 1, 2, 1 along each of the others."""
    return _edges(_Linear("sobel", input, output, cval), axis, mode, [1, 2, 1])


def prewitt(
    input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: float = 0.0
) -> Any:
    """The difference along `axis`, summed over three samples along each of the others."""
    return _edges(_Linear("prewitt", input, output, cval), axis, mode, [1, 1, 1])
