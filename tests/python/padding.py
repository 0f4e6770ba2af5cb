"""Runs a stencil's function on whole arrays, with NumPy alone."""

import numpy as np

_NUMPY_MODES = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect"}
_MARGIN = 9


class Padded:
    def __init__(self, array, mode="nearest", cval=0):
        extra = {"constant_values": cval} if mode == "constant" else {}
        self.shape = array.shape
        self.coordinates = np.indices(array.shape)
        self.padded = np.pad(array, _MARGIN, _NUMPY_MODES.get(mode, mode), **extra)

    def __getitem__(self, offsets):
        starts = _MARGIN + np.atleast_1d(offsets)
        return self.padded[tuple(map(slice, starts, starts + self.shape))]


def by_slices(function, *args, **border):
    return function(*(Padded(a, **border) if isinstance(a, np.ndarray) else a for a in args))
