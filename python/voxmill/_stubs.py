"""Writes the type stubs of the steps from the registry: `python -m voxmill._stubs _steps.pyi`."""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path

from voxmill import _core

_HEAD = """\
# Generated from the registry of steps.
from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, overload

from numpy.typing import DTypeLike

from voxmill._core import Array, Image, Table, Target
"""


def _definition(name: str, types: dict[str, str]) -> str:
    function = _core.functions[name]
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parameters:
            parameters.append("*")
        stars = "**" if parameter.kind is parameter.VAR_KEYWORD else ""
        text = f"{stars}{parameter.name}: {types[parameter.name]}".replace("ArrayLike", "Array")
        if parameter.default is not parameter.empty:
            text += " | None" * (parameter.default is None) + f" = {parameter.default!r}"
        parameters.append(text)
    return f"def {name}({', '.join(parameters)}) -> {types['return']}:\n    {function.__doc__!r}\n"


def _lazy(annotation: str) -> str:
    return "Sequence[Image]" if annotation.startswith("Sequence") else "Image"


def _overloads(name: str) -> Iterator[str]:
    """An image in any input gives an image; arrays give their own kind, whichever that is."""
    types = _core.annotations(name)
    inputs = [
        parameter.name
        for parameter in inspect.signature(_core.functions[name]).parameters.values()
        if parameter.default is parameter.empty and "Image" in types[parameter.name]
    ]
    if not inputs or types["return"] != "Image":
        yield _definition(name, types)
        return
    for lazy in inputs:
        yield "@overload\n" + _definition(name, types | {lazy: _lazy(types[lazy])})
    yield "@overload\n" + _definition(name, types | {"return": "Any"})


def main(path: str) -> None:
    parts = [_HEAD, f"__all__ = {list(_core.functions)!r}\n"]
    parts += [text for name in _core.functions for text in _overloads(name)]
    Path(path).write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
