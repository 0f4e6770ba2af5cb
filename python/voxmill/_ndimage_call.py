"""One call to a function of `ndimage`: from SciPy's input to a lazy image, and on to its output."""

import operator
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

import voxmill as vm

# A step's options that have a value for each axis, by the array's axis.
PerAxis: TypeAlias = Mapping[int, Mapping[str, Any]]

_MODES = {name: name for name in ("reflect", "constant", "nearest", "mirror", "wrap")} | {
    "grid-mirror": "reflect",
    "grid-constant": "constant",
    "grid-wrap": "wrap",
}
# A last axis up to this long that is not filtered is taken for channels, which is faster.
_MOST_CHANNELS = 8
_DLPACK_HOST = 1


def library_of(array: Any) -> Any:
    cupy = sys.modules.get("cupy")
    return cupy if cupy and isinstance(array, cupy.ndarray) else np


def on_host(array: Any, dtype: Any = None) -> NDArray[Any]:
    return np.asarray(array if library_of(array) is np else array.get(), dtype)


def is_sequence(value: Any) -> bool:
    return not isinstance(value, str) and np.iterable(value)


class Call:
    """Checks arguments with SciPy's errors, and runs steps along an array's axes.

    Up to four axes are an image's own, and steps on it fuse. An array of more is held as a flat
    image, and each step is run on a view that has the other axes merged.
    """

    def __init__(self, name: str, input: Any, output: Any = None, *, linear: bool = False) -> None:
        self.name = name
        self.xp = library_of(input)
        self.input = self.xp.asarray(input)
        self.ndim: int = self.input.ndim
        self._letters = ""
        if self.input.dtype.kind == "c" and not linear:
            raise TypeError(f"{name}: input is complex, but must be real")
        self._check_dtype("input", self.input.dtype)
        self._target = None
        if output is None:
            self.dtype = self.input.dtype.newbyteorder("=")
        elif isinstance(output, type | np.dtype | str):
            self.dtype = np.dtype(output)
        else:
            self._target = library_of(output).asarray(output)
            self.dtype = self._target.dtype
            if self._target.shape != self.input.shape:
                raise RuntimeError(
                    self.fault("output", f"of shape {self._target.shape}", f"{self.input.shape}")
                )
        self._check_dtype("output", self.dtype)
        is_wide = any(t.itemsize >= 4 and t.char != "f" for t in (self.input.dtype, self.dtype))
        #: The type that sums are taken in.
        self.work: Literal["float32", "float64"] = "float64" if is_wide else "float32"

    def _check_dtype(self, argument: str, dtype: np.dtype[Any]) -> None:
        if dtype.kind not in "biu" and dtype.char not in "fd":
            raise NotImplementedError(
                self.fault(argument, f"of dtype {dtype}", "bool, an integer, float32 or float64")
            )

    def fault(self, argument: str, value: Any, allowed: str) -> str:
        return f"{self.name}: {argument} is {value}, but must be {allowed}"

    def axis(self, axis: Any) -> int:
        number = operator.index(axis)
        if not -self.ndim <= number < self.ndim:
            raise getattr(np, "exceptions", np).AxisError(number, self.ndim, self.name)
        return number % self.ndim

    def axes(self, axes: Any) -> list[int]:
        if axes is None:
            return list(range(self.ndim))
        several: Any = [axes] if np.isscalar(axes) else axes
        if not isinstance(several, Iterable):
            raise ValueError(self.fault("axes", axes, "an integer, several or None"))
        given = [operator.index(axis) for axis in several]
        if not all(-self.ndim <= axis < self.ndim for axis in given):
            raise ValueError(f"{self.name}: axes is {given}, out of range for rank {self.ndim}")
        numbers = [axis % self.ndim for axis in given]
        if len(set(numbers)) < len(numbers):
            raise ValueError(f"{self.name}: axes must be unique, but is {given}")
        return numbers

    def each(self, argument: str, value: Any, axes: Collection[int]) -> dict[int, Any]:
        """`value`, or its items, by axis."""
        values = list(value) if is_sequence(value) else [value] * len(axes)
        if len(values) != len(axes):
            raise RuntimeError(
                f"{self.name}: {argument} has {len(values)} values for {len(axes)} axes; a "
                "sequence argument must have length equal to input rank, or to that of axes"
            )
        return dict(zip(axes, values, strict=True))

    def mode(self, mode: Any) -> str:
        if not isinstance(mode, str) or mode not in _MODES:
            raise RuntimeError(self.fault("mode", repr(mode), f"one of {', '.join(_MODES)}"))
        return _MODES[mode]

    def before(self, size: int, origin: Any) -> int:
        """How many samples of a window come before its own."""
        before = size // 2 + operator.index(origin)
        if not 0 <= before < size:
            allowed = f"from {-(size // 2)} to {(size - 1) // 2} for a window of {size}"
            raise ValueError(self.fault("origin", origin, allowed))
        return before

    def open(self, axes: Collection[int]) -> vm.Image:
        """The input, laid out for steps along `axes`."""
        last = self.ndim - 1
        has_channels = last > 0 and last not in axes and self.input.shape[last] <= _MOST_CHANNELS
        if 0 < self.ndim <= 4 + has_channels:
            self._letters = "tzyx"[4 + has_channels - self.ndim :] + "c" * has_channels
        return self.image(self.input)

    def image(self, array: Any) -> vm.Image:
        """An array of the input's shape, laid out as that is. One sample stands for none."""
        if array.size == 0:
            array = np.zeros((1,) * self.ndim, array.dtype)
        if not self._letters:
            array = array.reshape(-1)
        return vm.asimage(array, axes=self._letters or "x", copy=False)

    def pixels(self, image: vm.Image) -> Any:
        if self.xp is not np and image.__dlpack_device__()[0] != _DLPACK_HOST:
            return self.xp.from_dlpack(image)
        return self.xp.asarray(image.to_numpy())

    def apply(
        self, step: Callable[..., vm.Image], image: vm.Image, options: PerAxis, **shared: Any
    ) -> vm.Image:
        """Runs `step` along the axes that `options` has."""
        axes = sorted(options)
        if len(axes) > 4:
            raise NotImplementedError(
                self.fault("size", f"over {len(axes)} axes", "over 4 at most")
            )
        if not axes:
            return image
        shared |= {name: [options[axis][name] for axis in axes] for name in options[axes[0]]}
        if self._letters:
            return self._build(step, image, "".join(self._letters[axis] for axis in axes), shared)
        shape = self.input.shape if self.input.size else (1,) * self.ndim
        array = self.pixels(image).reshape(shape)
        order = [axis for axis in range(self.ndim) if axis not in axes] + axes
        moved = array.transpose(order)
        letters = "tzyx"[-len(axes) :]
        merged = vm.asimage(
            moved.reshape(-1, *moved.shape[-len(axes) :]),
            axes=("c" if "t" in letters else "t") + letters,
            copy=False,
        )
        result = self.pixels(self._build(step, merged, letters, shared))
        if "t" in letters:
            result = result.transpose(4, 0, 1, 2, 3)
        return self.image(result.reshape(moved.shape).transpose(np.argsort(order).tolist()))

    def _build(
        self, step: Callable[..., vm.Image], image: vm.Image, letters: str, options: dict[str, Any]
    ) -> vm.Image:
        try:
            return step(image, axes=letters, **options)
        except ValueError as error:
            # What SciPy refuses has been refused already, so this is a limit of the step's.
            raise NotImplementedError(f"{self.name}: {error}") from None

    def apply_in_turn(
        self,
        step: Callable[..., vm.Image],
        image: vm.Image,
        options: PerAxis,
        modes: Mapping[int, Any],
        *,
        changes_border: bool = False,
        **shared: Any,
    ) -> vm.Image:
        """Runs a separable `step` as SciPy would, an axis at a time, but in the fewest passes.

        `changes_border` says that filtering a constant border would not leave it as it is.
        """
        runs: list[tuple[str, dict[int, Mapping[str, Any]]]] = []
        for axis, own in options.items():
            mode = self.mode(modes[axis])
            is_apart = changes_border and mode == "constant"
            if not runs or runs[-1][0] != mode or len(runs[-1][1]) == 4 or is_apart:
                runs.append((mode, {}))
            runs[-1][1][axis] = own
        for mode, run in runs:
            image = self.apply(step, image, run, mode=mode, **shared)
        return image

    def finish(self, image: vm.Image) -> Any:
        """Converts the result once, and puts it where `output` says."""
        if self.input.size > 0:
            return self.deliver(image)
        return self.xp.empty(self.input.shape, self.dtype) if self._target is None else self._target

    def deliver(self, image: vm.Image, order: Sequence[int] | None = None) -> Any:
        """The same for an image that has the output's axes in `order`, some of them merged."""
        if self.dtype.kind == "b" and image.dtype.kind == "f":
            image = vm.round(image)
        if image.dtype != self.dtype:
            image = image.astype(self.dtype.newbyteorder("="))
        target, shape = self._target, self.input.shape
        moved = list(order) if order is not None and list(order) != sorted(order) else None
        if (
            type(target) is np.ndarray
            and not moved
            and image.shape == shape
            and self.dtype.isnative
        ):
            vm.write(image, target)
            return target
        result = self.pixels(image).reshape([shape[axis] for axis in moved] if moved else shape)
        if moved:
            result = result.transpose(np.argsort(moved).tolist())
        if target is None:
            return result.astype(self.dtype, order="C" if moved else "K", copy=False)
        xp = library_of(target)
        target[...] = on_host(result) if xp is np else xp.asarray(result)
        return target
