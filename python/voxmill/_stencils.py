"""Users' own stencils."""

import functools
import operator
from collections.abc import Callable, Hashable
from typing import Any, overload

from voxmill._core import Image, Neighbourhood, TracedStencil, call_built
from voxmill._fingerprint import ChangeableError, fingerprint

__all__ = ["Neighbourhood", "iterate", "stencil"]

_MOST_TRACES = 64
_Function = Callable[..., Any]


@functools.lru_cache(maxsize=256)
def _is_never_image(kind: type) -> bool:
    import numpy as np  # Not at the top, since the command line starts without it.

    return issubclass(kind, int | float | type | np.generic | np.dtype)


def _is_image(value: Any) -> bool:
    kind: type = type(value)
    if _is_never_image(kind):
        return False
    return hasattr(kind, "__dlpack__") or hasattr(value, "shape") or hasattr(value, "GetPixelID")


class _Stencil:
    """A function, its options and its traces."""

    def __init__(self, function: _Function, options: dict[str, Any]) -> None:
        self.function = function
        self.options = options
        self.name: str = getattr(function, "__name__", "stencil")
        code = getattr(function, "__code__", None)
        self.parameters = code.co_varnames[: code.co_argcount] if code else ()
        own = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if code else ()
        self.call_options = options.keys() - own
        self.traces: dict[Hashable, tuple[TracedStencil, bool]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Stencil, (self.function, self.options)

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any], steps: int | None) -> Any:
        options = self.options
        if kwargs:
            if given := self.call_options & kwargs.keys():
                options = options | {name: kwargs.pop(name) for name in given}
            # Images count in the order of the function's parameters, however they were given.
            for name in self.parameters[len(args) :]:
                if name not in kwargs:
                    break
                args += (kwargs.pop(name),)
        places: list[int | str] = []
        arrays: dict[str, Any] = {}
        others: dict[Any, Any] = {}
        numbered: tuple[tuple[int | str, Any], ...] = (*enumerate(args), *kwargs.items())
        for place, value in numbered:
            if _is_image(value):
                places.append(place)
                arrays[self._name_of(place)] = value
            else:
                others[place] = value
        is_tuple = False

        def body(images: list[Image], inputs: list[Neighbourhood]) -> tuple[Any, ...]:
            nonlocal is_tuple
            values = dict(others)
            for place, image, neighbourhood in zip(places, images, inputs, strict=True):
                values[place] = neighbourhood if image.axes else neighbourhood[()]
            positional = [values.pop(number) for number in range(len(args))]
            result = self.function(*positional, **values)
            is_tuple = isinstance(result, tuple)
            return result if is_tuple else (result,)

        def build(images: list[Image]) -> list[Image]:
            nonlocal is_tuple
            iterates = steps is not None
            key: Hashable = None
            try:
                outside = self.function, *others.values()
                if options is not self.options:
                    outside += (options,)
                names = tuple(places), tuple(others)
                key = TracedStencil.key(images), iterates, names, *map(fingerprint, outside)
                traced, is_tuple = self.traces[key]
            except (ChangeableError, KeyError):
                traced = None
            if traced is None:
                traced = TracedStencil.trace(
                    self.name, functools.partial(body, images), images, **options, iterates=iterates
                )
                if len(self.traces) >= _MOST_TRACES:
                    self.traces.clear()
                if key is not None:
                    self.traces[key] = traced, is_tuple
            return traced.run(images, steps)

        results = call_built(self.name, arrays, build)
        return results if is_tuple else results[0]

    def _name_of(self, place: int | str) -> str:
        if isinstance(place, str):
            return place
        return self.parameters[place] if place < len(self.parameters) else f"argument {place + 1}"


@overload
def stencil(
    function: _Function, /, *, mode: str = ..., cval: float = ..., axes: str | None = ...
) -> _Function: ...
@overload
def stencil(
    *, mode: str = ..., cval: float = ..., axes: str | None = ...
) -> Callable[[_Function], _Function]: ...
def stencil(
    function: _Function | None = None,
    /,
    *,
    mode: str = "nearest",
    cval: float = 0,
    axes: str | None = None,
) -> _Function:
    """Turns a function of one voxel's neighbours into a step that runs like a built-in one.

    The function receives a `Neighbourhood` for each array or image, and other arguments as they
    are. It returns a value, a list of values for channels, or a tuple of these for several images.
    It is traced, not run for each voxel: choose between values with `where`, not with `if`.

    `mode` and `cval` say what lies past the edges, and `axes` which axes the offsets count along,
    by default the spatial ones. A call may give these three too.
    """
    if function is None:
        return functools.partial(stencil, mode=mode, cval=cval, axes=axes)
    if not callable(function):
        raise TypeError(f"stencil: function is {function!r}, but must be a function")
    inner = _Stencil(function, {"mode": mode, "cval": cval, "axes": axes})

    @functools.wraps(function)
    def step(*args: Any, **kwargs: Any) -> Any:
        # Another stencil's function may use this one as a formula.
        if any(isinstance(value, Neighbourhood) for value in (*args, *kwargs.values())):
            return function(*args, **kwargs)
        return inner.run(args, kwargs, None)

    step.__dict__["_voxmill_stencil"] = inner
    return step


def iterate(stencil: _Function, /, *args: Any, steps: int, **kwargs: Any) -> Any:
    """Applies a stencil `steps` times, and takes several steps in each pass over memory.

    The arguments are the stencil's. Its results replace the first images among them, and keep
    their types; the others stay as they are. The border applies at every step.
    """
    inner = getattr(stencil, "_voxmill_stencil", None)
    if inner is None:
        raise TypeError(f"iterate: stencil is {stencil!r}, but must be made by vm.stencil")
    try:
        steps = max(-(2**62), min(operator.index(steps), 2**62))
    except TypeError:
        raise TypeError(f"iterate: steps is {steps!r}, but must be an integer") from None
    return inner.run(args, kwargs, steps)
