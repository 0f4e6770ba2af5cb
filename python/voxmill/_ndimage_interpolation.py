"""SciPy's interpolation, on the step `interpolate`."""

import math
import operator
import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import voxmill as vm
from voxmill._ndimage_call import Call, library_of, on_host

__all__ = [
    "affine_transform",
    "map_coordinates",
    "rotate",
    "shift",
    "spline_filter",
    "spline_filter1d",
    "zoom",
]

_KINDS: dict[int, Literal["nearest", "linear", "cubic"]] = {0: "nearest", 1: "linear", 3: "cubic"}
# B-splines of the orders that need a prefilter, at whole distances from their centres.
_KNOTS = {2: (6, 1), 3: (4, 1), 4: (230, 76, 1), 5: (66, 26, 1)}
# The border of a spline's coefficients, where SciPy does not take that of the samples.
_SPLINE_MODES = {"constant": "mirror", "grid-constant": "mirror", "wrap": "mirror"}
_SPLINE_MODES["nearest"] = "reflect"


class _Spline(Call):
    """A call whose result may have another shape than its input."""

    def __init__(
        self, name: str, input: Any, output: Any, order: int, shape: Sequence[int] | None = None
    ) -> None:
        if not 0 <= order <= 5:
            raise RuntimeError(f"{name}: order is {order}, but must be from 0 to 5")
        xp = library_of(input)
        self.source = xp.asarray(input)
        if shape is not None:
            if self.source.ndim < 1 or len(shape) < 1:
                raise RuntimeError(f"{name}: input and output rank must be > 0")
            # `Call` takes the output's shape and type from its input.
            input = xp.broadcast_to(xp.zeros((), self.source.dtype), tuple(shape))
        super().__init__(name, input, output, linear=True)
        self.order = operator.index(order)

    def prefiltered(self, axes: list[int], mode: Any) -> Any:
        image = self.open(axes)
        if self.order < 2:
            return self.finish(image)
        self.mode(mode)
        knots = _KNOTS[self.order]
        # The inverse falls geometrically, so a long ring holds all of it that matters.
        ring = np.zeros(256)
        for distance, knot in enumerate(knots):
            ring[distance] = ring[-distance] = knot
        half = np.fft.irfft(ring.sum() / np.fft.rfft(ring))[:48]
        half = half[: (np.abs(half) > np.finfo(self.work).eps).argmin() + 1]
        weights = {"weights": [*half[:0:-1], *half]}
        modes = dict.fromkeys(axes, _SPLINE_MODES.get(mode, mode))
        options = dict.fromkeys(axes, weights)
        return self.finish(self.apply_in_turn(vm.separable, image, options, modes, dtype=self.work))

    def padding(self, mode: Any, prefilter: bool) -> int:
        """How far to continue the input, in the modes where its spline goes on past the ends."""
        if self.source.size == 0:
            return 0
        if self.order == 3 and mode in ("nearest", "grid-constant"):
            return (28 if self.work == "float64" else 12) if prefilter else 3
        return int(mode == "grid-constant" and self.order == 1)

    def read(
        self, array: Any, axes: str, mode: Any, cval: Any, prefilter: bool, **where: Any
    ) -> vm.Image:
        """`array` at positions that allow for the padding."""
        border: Any = self.mode(mode)
        if self.order not in _KINDS:
            raise NotImplementedError(self.fault("order", self.order, "0, 1 or 3"))
        if np.iscomplexobj(cval):
            raise TypeError(self.fault("cval", cval, "real"))
        if pad := self.padding(mode, prefilter):
            widths = [(pad, pad) if letter in "zyx" else (0, 0) for letter in axes]
            fill = {"mode": "edge"} if mode == "nearest" else {"constant_values": cval}
            array = self.xp.pad(array.astype(self.work, copy=False), widths, **fill)
        with np.errstate(invalid="ignore", over="ignore"):
            is_held = mode not in ("constant", "grid-constant") or (
                np.array(cval).astype(array.dtype) == cval
            )
        try:
            image: vm.Image = vm.interpolate(
                vm.asimage(array, axes=axes, copy=False),
                interpolation=_KINDS[self.order],
                mode=border,
                cval=float(cval) if border == "constant" else 0,
                grid_mode=mode.startswith("grid-"),
                prefilter=bool(prefilter),
                dtype=None if self.order == 0 and is_held else self.work,
                **where,
            )
        except ValueError as error:
            raise NotImplementedError(f"{self.name}: {error}") from None
        return image

    def affine(
        self,
        matrix: NDArray[Any],
        offset: NDArray[Any],
        mode: Any,
        cval: Any,
        prefilter: bool,
        moving: Sequence[int] | None = None,
    ) -> Any:
        """Axes that are not `moving` become time or channels."""
        source, shape = self.source, self.input.shape
        rows, columns = list(range(source.ndim)), list(range(self.ndim))
        if source.ndim == self.ndim:
            differs = matrix != np.eye(self.ndim)
            moves = (
                differs.any(0) | differs.any(1) | (offset != 0) | np.not_equal(source.shape, shape)
            )
            if moving is not None or prefilter or self.order < 2:
                rows = columns = list(moving or np.flatnonzero(moves).tolist() or [self.ndim - 1])
        if max(len(rows), len(columns)) > 3:
            value = f"along {max(len(rows), len(columns))} axes"
            raise NotImplementedError(self.fault("the transform", value, "along 3 at most"))
        before = [axis for axis in range(source.ndim) if axis not in rows and axis < rows[-1]]
        after = list(range(rows[-1] + 1, source.ndim))
        lengths = [
            [math.prod(source.shape[a] for a in part)] * bool(part) for part in (before, after)
        ]
        array = source.transpose(before + rows + after)
        array = array.reshape(*lengths[0], *(source.shape[axis] for axis in rows), *lengths[1])
        axes = "t" * bool(before) + "zyx"[-len(rows) :] + "c" * bool(after)
        moved = np.c_[matrix[np.ix_(rows, columns)], offset[rows] + self.padding(mode, prefilter)]
        sides = [shape[axis] for axis in columns]
        image = self.read(array, axes, mode, cval, prefilter, matrix=moved, shape=sides)
        return self.deliver(image, before + columns + after)

    def numbers(self, argument: str, value: Any) -> NDArray[Any]:
        """One for each axis of the input."""
        given = on_host(value, float)
        if given.ndim > 1:
            raise RuntimeError(self.fault(argument, f"of rank {given.ndim}", "of rank 0 or 1"))
        return np.array([*self.each(argument, given.tolist(), range(self.source.ndim)).values()])


def spline_filter1d(
    input: Any, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Any:
    """The coefficients of the B-spline through the samples along one axis."""
    call = _Spline("spline_filter1d", input, output, order)
    return call.prefiltered([call.axis(axis)] if order > 1 else [], mode)


def spline_filter(
    input: Any, order: int = 3, output: Any = np.float64, mode: str = "mirror"
) -> Any:
    """The coefficients of the B-spline through the samples."""
    call = _Spline("spline_filter", input, output, order)
    if order < 2:
        raise RuntimeError(call.fault("order", order, "from 2 to 5"))
    return call.prefiltered(call.axes(None), mode)


def map_coordinates(
    input: Any,
    coordinates: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
) -> Any:
    """The input at `coordinates`, whose first axis runs over the input's axes."""
    xp = library_of(input)
    points = on_host(coordinates) if xp is np else xp.asarray(coordinates)
    if points.dtype.kind == "c":
        raise TypeError("map_coordinates: coordinates is complex, but must be real")
    call = _Spline("map_coordinates", input, output, order, points.shape[1:])
    rank = call.source.ndim
    if len(points) != rank:
        raise RuntimeError(call.fault("coordinates", f"of shape {points.shape}", f"({rank}, ...)"))
    if rank > 3:
        raise NotImplementedError(call.fault("input", f"of rank {rank}", "of rank 3 at most"))
    if call.ndim > 3:
        points = points.reshape(rank, math.prod(points.shape[1:-2]), *points.shape[-2:])
    if points.dtype.char == "e":
        points = points.astype("float32")
    positions = vm.asimage(points, axes="c" + "zyx"[1 - points.ndim :], copy=False)
    if pad := call.padding(mode, prefilter):
        positions = positions.astype("float64") + pad
    axes = "zyx"[-rank:]
    return call.deliver(call.read(call.source, axes, mode, cval, prefilter, positions=positions))


def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
) -> Any:
    """The input at `matrix @ index + offset`, for each index of the output."""
    if output_shape is None:
        output_shape = output.shape if hasattr(output, "__array_function__") else np.shape(input)
    call = _Spline("affine_transform", input, output, order, output_shape)
    rank = call.source.ndim
    matrix = on_host(matrix, float)
    if matrix.shape in ((rank, rank + 1), (rank + 1, rank + 1)):
        if (matrix[rank:] != np.eye(rank + 1)[rank]).any():
            raise ValueError(
                call.fault("matrix", matrix.tolist(), "with a last row of 0, ..., 0, 1")
            )
        matrix, offset = matrix[:rank, :rank], matrix[:rank, rank]
    if matrix.ndim == 1:
        matrix = np.diag(matrix)
    if matrix.shape != (rank, call.ndim):
        raise RuntimeError(call.fault("matrix", f"of shape {matrix.shape}", f"{(rank, call.ndim)}"))
    return call.affine(matrix, call.numbers("offset", offset), mode, cval, prefilter)


def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
) -> Any:
    """Moves the contents towards higher indices."""
    call = _Spline("shift", input, output, order, np.shape(input))
    return call.affine(np.eye(call.ndim), -call.numbers("shift", shift), mode, cval, prefilter)


def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Any:
    """Scales each axis, without anti-aliasing."""
    old = np.array(np.shape(input))
    factors = _Spline("zoom", input, None, order, old.tolist()).numbers("zoom", zoom)
    new = np.array([round(length) for length in old * factors])
    call = _Spline("zoom", input, output, order, new.tolist())
    if (factors == 1).all() and prefilter:
        return call.deliver(vm.asimage(call.source.reshape(-1), copy=False))
    if grid_mode and mode in ("constant", "wrap"):
        warnings.warn(
            f"It is recommended to use mode = grid-{mode} instead of {mode} "
            "when grid_mode is True.",
            stacklevel=2,
        )
    spans = (old, new) if grid_mode else (old - 1, new - 1)
    steps = np.divide(spans[0], spans[1], out=np.ones(len(old)), where=spans[1] != 0)
    offset = (steps - 1) / 2 if grid_mode else np.zeros(len(old))
    return call.affine(np.diag(steps), offset, mode, cval, prefilter)


def rotate(
    input: Any,
    angle: float,
    axes: Any = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: float = 0.0,
    prefilter: bool = True,
) -> Any:
    """Turns the contents by `angle` degrees in the plane of two axes."""
    old = np.array(np.shape(input))
    given = list(axes)
    plane = sorted({int(a) % len(old) for a in given if a == int(a) and -len(old) <= a < len(old)})
    if len(given) != 2 or len(plane) != 2:
        raise ValueError(f"rotate: axes is {axes}, but must be two of the input's {len(old)} axes")
    # Whole quarters are taken off first, so that they are exact.
    quarters = round(float(angle) / 90)
    rest = math.radians(float(angle) - 90 * quarters)
    phase = complex(math.cos(rest), math.sin(rest)) * (1, 1j, -1, -1j)[quarters % 4]
    turn = np.array([[phase.real, phase.imag], [-phase.imag, phase.real]])
    new = old.copy()
    if reshape:
        new[plane] = np.abs(turn) @ old[plane] + 0.5
    matrix = np.eye(len(old))
    matrix[np.ix_(plane, plane)] = turn
    call = _Spline("rotate", input, output, order, new.tolist())
    return call.affine(
        matrix, (old - 1) / 2 - matrix @ ((new - 1) / 2), mode, cval, prefilter, plane
    )
