"""Tells when a function is sure to trace as it did before."""

import functools
from opcode import opmap
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

_STEADY_MODULES = {"builtins", "functools", "itertools", "math", "numpy", "operator", "voxmill"}
_STEADY_MODULES |= {"_functools", "_operator"}
# What these give differs from call to call, though they come from a steady module.
_UNSTEADY_NAMES = {"random", "load", "loadtxt", "fromfile", "open", "eval", "globals", "read"}
_LARGEST_ARRAY = 4096
_MOST_TABLES = 256
# Tuples of numbers by their identity, each with its text, so that a table is gone through once.
_tables: dict[int, tuple[Any, str]] = {}


class ChangeableError(Exception):
    """The value could change without a sign."""


@functools.lru_cache(maxsize=256)
def _names(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that the code, and the functions within it, may refer to."""
    if opmap["IMPORT_NAME"] in code.co_code[::2]:
        raise ChangeableError
    inner = [_names(each) for each in code.co_consts if isinstance(each, CodeType)]
    return tuple(set(code.co_names).union(*inner))


def _is_table(value: Any) -> bool:
    return type(value) in (bool, int, float) or (
        type(value) is tuple and all(map(_is_table, value))
    )


def _of_function(function: FunctionType, within: tuple[int, ...]) -> object:
    names, scope = _names(function.__code__), function.__globals__
    if function.__dict__ or not _UNSTEADY_NAMES.isdisjoint(names):
        raise ChangeableError
    try:
        outside = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:
        raise ChangeableError from None
    outside += [scope[name] for name in names if name in scope]
    outside += function.__defaults__ or ()
    outside += (function.__kwdefaults__ or {}).values()
    return function.__code__, *[fingerprint(value, within) for value in outside]


def fingerprint(value: Any, within: tuple[int, ...] = ()) -> object:
    """Equal only for values that act alike, with all that a function takes from outside itself."""
    kind = type(value)
    if value is None or kind in (bool, int, str, range):
        return kind, value
    if kind is float:
        return value.hex()
    if table := _tables.get(id(value)):
        return kind, table[1]
    if _is_table(value):
        if len(_tables) >= _MOST_TABLES:
            _tables.clear()
        return kind, _tables.setdefault(id(value), (value, repr(value)))[1]
    import numpy as np  # Not at the top, since the command line starts without it.

    if isinstance(value, np.generic | np.ndarray) and not value.dtype.hasobject:
        if value.size <= _LARGEST_ARRAY:
            return kind, value.dtype, value.shape, value.tobytes()
    elif id(value) in within:
        return within.index(id(value))
    elif kind in (tuple, list, dict):
        items = value.items() if kind is dict else value
        return kind, *[fingerprint(item, (*within, id(value))) for item in items]
    elif kind is FunctionType:
        return _of_function(value, (*within, id(value)))
    elif kind is np.ufunc or isinstance(value, np.dtype):
        return value
    elif kind is ModuleType and value.__name__ in _STEADY_MODULES:
        return kind, value.__name__
    elif kind in (BuiltinFunctionType, type) and value.__module__ in _STEADY_MODULES:
        return value
    raise ChangeableError
