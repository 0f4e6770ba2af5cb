"""Helpers for the tests."""

import itertools
import random

import numpy as np
import pytest

import voxmill as vm
from voxmill import _core

INTEGER_TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
PIXEL_TYPES = ["bool", *INTEGER_TYPES, "float32", "float64"]
BORDERS = ["nearest", "reflect", "mirror", "wrap", "constant"]
DEVICES = [device.name for device in vm.devices() if device.available]


def assert_same_bits(actual, expected, context=""):
    """Type, shape and every bit agree, except that any NaN equals any NaN."""
    if isinstance(expected, dict):
        assert list(actual) == list(expected), context
        actual, expected = tuple(actual.values()), tuple(expected.values())
    if isinstance(expected, tuple):
        for one, other in zip(actual, expected, strict=True):
            assert_same_bits(one, other, context)
        return
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    np.testing.assert_array_equal(actual, expected, err_msg=context)
    if expected.dtype.kind == "f":
        signs_agree = (np.signbit(actual) == np.signbit(expected)) | np.isnan(expected)
        assert signs_agree.all(), f"zeros differ in sign {context}"


def _pixels(result):
    if isinstance(result, dict):
        return {name: _pixels(value) for name, value in result.items()}
    if isinstance(result, tuple | list):
        return tuple(map(_pixels, result))
    return np.asarray(result) if isinstance(result, vm.Image) else result


def everywhere(function, *args, **kwargs):
    """Calls `function` on each device, asserts that all give the CPU's bits, and returns those.

    It may return an array, a number or an image (which comes back as an array), or a tuple or a
    dict of them.
    """
    results = {}
    for device in DEVICES:
        with vm.use(device=device):
            results[device] = _pixels(function(*args, **kwargs))
    for device in DEVICES:
        assert_same_bits(results[device], results["cpu"], f"on {device}")
    return results["cpu"]


def noise(shape, dtype, seed=0):
    """Samples over the whole range of an integer type, or floats of either sign around 100."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "f":
        return rng.normal(0, 100, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def sampled(*choices, seed=0):
    """Every combination, for `parametrize`. All are exhaustive but a few that hold each value."""
    rng = random.Random(seed)
    orders = [rng.sample(range(len(values)), len(values)) for values in choices]
    quick = {tuple(o[i % len(o)] for o in orders) for i in range(max(map(len, choices)))}
    return [
        pytest.param(
            *(values[i] for values, i in zip(choices, picks, strict=True)),
            marks=() if picks in quick else pytest.mark.exhaustive,
        )
        for picks in itertools.product(*(range(len(values)) for values in choices))
    ]


def count(function, counter="passes"):
    """How far one of the engine's counters rises while `function` runs."""
    before = _core.counters()[counter]
    function()
    return _core.counters()[counter] - before
