"""A function for each step in the registry. `_stubs` writes their types at build time."""

from voxmill._core import functions

__all__ = list(functions)
globals().update(functions)
