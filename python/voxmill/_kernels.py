"""Users' own kernels."""

import functools
import numbers
import operator
import os
import sys
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any

from voxmill import _core

__all__ = ["Kernel", "kernel"]


class Kernel(_core.RawKernel):
    """What `kernel` returns.

    A call takes a value for each IN, TABLE, INOUT and SCALAR, by position or by name, and returns
    each INOUT, OUT and RAW_OUT, as a tuple if there are several. Arrays alone give arrays at once;
    with an `Image` among them, or with no arrays, the results are lazy images.

    An output has the grid of the first IN or INOUT, unless its name is given a shape or an image.
    A global kernel takes `items=` or `blocks=`, and `halo=` replaces the kernel's own.
    """

    def __init__(self, text: bytes, file: bytes, line: int, options: dict[str, Any]) -> None:
        super().__init__(
            text,
            file,
            line,
            options["name"],
            _lengths("halo", options["halo"]),
            options["threads"],
            _lengths("block", options["block"]),
            {name: _token(value) for name, value in options["define"].items()},
            options["cost"],
        )
        self._source = (text, file, line)
        self._options = options

    def replace(self, **options: Any) -> "Kernel":
        """The same source with some of the options of `kernel` changed."""
        if unknown := options.keys() - self._options.keys():
            raise TypeError(f"kernel: there is no option {min(unknown)}")
        return Kernel(*self._source, self._options | options)

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (*self._source, self._options)

    def __repr__(self) -> str:
        return f"<kernel {self.name} of {os.fsdecode(self._source[1])}>"


def kernel(
    source: str | os.PathLike[str],
    *,
    name: str = "",
    halo: int | Iterable[int] | None = None,
    threads: int = 256,
    block: int | Iterable[int] | None = None,
    define: Mapping[str, int | float | str] | None = None,
    cost: float = 50,
) -> Kernel:
    """A raw kernel for CUDA and OpenCL, in the dialect of docs/kernels.md.

    source: the text, or a `pathlib.Path` to it.
    name: which KERNEL of the source, if it has several.
    halo: how far from an output pixel its inputs may lie, for all spatial axes or for each. With
        one the kernel may run on tiles; without one it is global.
    threads: of one block.
    block: the pixels that a block takes along the last spatial axes.
    define: macros, each a number or a name.
    cost: roughly, the operations for an item. It guides the choice of devices and tiles.
    """
    options = {
        "name": name,
        "halo": halo,
        "threads": threads,
        "block": block,
        "define": dict(define or {}),
        "cost": cost,
    }
    if isinstance(source, os.PathLike):
        with open(source, "rb") as stream:
            return Kernel(stream.read(), os.fsencode(source), 1, options)
    if not isinstance(source, str):
        raise TypeError(
            f"kernel: source is of type {type(source).__name__}, but must be text or a Path"
        )
    if "KERNEL" not in source and os.path.isfile(source):
        raise ValueError(f"kernel: source is the text {source!r}; give a file as a pathlib.Path")
    file, line = _locate(source, sys._getframe(1))
    return Kernel(source.encode(), os.fsencode(file), line, options)


def _lengths(name: str, value: int | Iterable[int] | None) -> list[int]:
    if value is None:
        return []
    try:
        return [
            operator.index(each) for each in (value if isinstance(value, Iterable) else [value])
        ]
    except TypeError:
        raise TypeError(f"kernel: {name} is {value!r}, but must be whole numbers") from None


def _token(value: object) -> str:
    return str(int(value) if isinstance(value, numbers.Integral) else value)


def _locate(text: str, caller: FrameType) -> tuple[str, int]:
    """Where `text` is written as a literal in the caller's file; else its lines count from 1."""
    import linecache

    file = caller.f_code.co_filename
    lines = _literals("".join(linecache.getlines(file, caller.f_globals))).get(text)
    if not lines:
        return "<kernel>", 1
    return file, min(lines, key=lambda line: abs(line - caller.f_lineno))


@functools.lru_cache(maxsize=8)
def _literals(program: str) -> dict[str, list[int]]:
    """The first lines of the kernels whose lines are those of the program."""
    import ast

    found: dict[str, list[int]] = {}
    try:
        nodes = ast.walk(ast.parse(program))
    except (SyntaxError, ValueError):
        return found
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.end_lineno:
            # Counted from the end, since a backslash often joins the first line to the second.
            first = node.end_lineno - node.value.count("\n")
            if "KERNEL" in node.value and node.lineno <= first <= node.lineno + 1:
                found.setdefault(node.value, []).append(first)
    return found
