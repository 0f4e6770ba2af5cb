"""The maths functions against the C library's long double ones."""

import numpy as np
import pytest

import voxmill as vm
from support import assert_same_bits, everywhere, sampled

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FLOAT_TYPES = ["float32", "float64"]
LARGEST_ANGLE = 2.0**46
CIRCULAR = ("sin", "cos", "tan")
# Bounds in units of the last place, a little above the measured errors in docs/types.md.
ULPS = {
    "sqrt": 0.501, "exp": 1.5, "exp2": 1.5, "expm1": 2.5, "log": 1.5, "log2": 2, "log10": 2.5,
    "log1p": 2, "sin": 2, "cos": 2, "tan": 4, "arcsin": 3, "arccos": 1.5, "arctan": 2.5,
    "sinh": 3, "cosh": 2.5, "tanh": 3, "arctan2": 2.5, "hypot": 1.5, "power": 1.5,
}  # fmt: skip


def special_values(dtype):
    limits = np.finfo(dtype)
    values = [0, limits.smallest_subnormal, limits.tiny, 0.5, 1, 2, 3, 2**25, limits.max, np.inf]
    return np.array([*values, *(-float(v) for v in values), np.nan], dtype)


def arguments(dtype, size, seed):
    """Every exponent, the ranges where functions curve or overflow, and the hard spots."""
    rng = np.random.default_rng(seed)
    width = np.dtype(dtype).itemsize
    overflow = np.log(np.finfo(dtype).max)
    parts = [
        np.frombuffer(rng.bytes(size * width), dtype),
        *(rng.uniform(-reach, reach, size) for reach in (1, 4, 1.6 * overflow)),
        rng.uniform(overflow - 1, overflow + 1, size),
        rng.choice([-1, 0, 1], size) + rng.normal(0, 1, size) * 2 ** rng.uniform(-55, 0, size),
        np.round(2 ** rng.uniform(0, 45, size)) * np.pi / 2,
        rng.integers(-40, 40, size),
    ]
    return rng.permutation(np.concatenate([part.astype(dtype) for part in parts]))


def operands(name, dtype, size=20_000, seed=0):
    x, special = arguments(dtype, size, seed), special_values(dtype)
    if getattr(np, name).nin == 1:
        x = np.concatenate([x, special])
        return [x[~(np.abs(x) > LARGEST_ANGLE)] if name in CIRCULAR else x]
    y = arguments(dtype, size, seed + 1)
    if name == "power":  # Half of the results spread over the type's whole range.
        logarithms = np.random.default_rng(seed).uniform(-1, 1, x.size) * np.log(special[8])
        y[::2] = (logarithms / np.log(np.abs(x)))[::2]
    grids = np.meshgrid(special, special)
    return [np.concatenate([v, grid.ravel()]) for v, grid in zip((x, y), grids, strict=True)]


def largest_error(name, inputs):
    """In ulps; asserts that signs, NaN and overflow are right."""
    result = getattr(vm, name)(*inputs)
    # Multiplying by one quiets signalling NaNs.
    exact = getattr(np, name)(*(each.astype(np.longdouble) * 1 for each in inputs))
    rounded = exact.astype(result.dtype)
    assert result.dtype == inputs[0].dtype
    special = ~np.isfinite(rounded) | (exact == 0)
    assert_same_bits(result[special], rounded[special])
    assert (np.signbit(result) == np.signbit(exact))[~special].all()
    limits = np.finfo(result.dtype)
    ulp = np.ldexp(np.longdouble(limits.eps), np.maximum(np.frexp(exact)[1] - 1, limits.minexp))
    return (np.abs(result - exact) / ulp)[~special].max()


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("name", ULPS)
@pytest.mark.parametrize("size", [10_000, pytest.param(500_000, marks=pytest.mark.exhaustive)])
def test_error_bounds_and_special_values(name, dtype, size):
    assert largest_error(name, operands(name, dtype, size)) <= ULPS[name]


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_round_results_are_exact(dtype):
    limits = np.finfo(dtype)
    twos = np.arange(limits.minexp - limits.nmant, limits.maxexp)
    assert_same_bits(vm.exp2(twos.astype(dtype)), np.ldexp(np.ones(1, dtype), twos))
    assert_same_bits(vm.log2(np.ldexp(np.ones(1, dtype), twos)), twos.astype(dtype))
    tens = np.arange(11 if dtype == "float32" else 23)
    powers = np.array([float(10 ** int(k)) for k in tens], dtype)
    assert_same_bits(vm.log10(powers), tens.astype(dtype))
    assert_same_bits(vm.power(10, tens.astype(dtype)), powers)
    base, exponent = np.meshgrid(np.arange(-27, 28), np.arange(6))
    expected = (base**exponent).astype(dtype)
    assert_same_bits(vm.power(base.astype(dtype), exponent.astype(dtype)), expected)
    assert vm.hypot(np.array([3], dtype), 4) == 5
    assert vm.sin(np.array([np.pi / 2], dtype)) == vm.cos(np.zeros(1, dtype)) == 1


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 4, 5, 6, -1, -2, -3, 0.45, -2.5, np.inf, np.nan])
def test_powers_with_a_number(dtype, exponent):
    (x,) = operands("exp", dtype, 1000)
    exact = np.power(x.astype(np.longdouble) * 1, np.array(exponent, dtype)).astype(dtype)
    result = vm.power(x, exponent)
    limits = np.finfo(dtype)
    np.testing.assert_allclose(result, exact, 3 * limits.eps, 2 * limits.smallest_subnormal)
    assert (np.signbit(result) == np.signbit(exact))[~np.isnan(exact)].all()


@pytest.mark.parametrize("name", CIRCULAR)
def test_angles_past_the_limit_give_nan(name):
    for dtype in FLOAT_TYPES:
        result = getattr(vm, name)(np.array([1, -1, 1.01, -1e20, np.inf], dtype) * LARGEST_ANGLE)
        assert np.isnan(result).tolist() == [False, False, True, True, True]


def test_integers_become_floats():
    a = np.arange(256, dtype="uint8")
    assert_same_bits(vm.log1p(a), vm.log1p(a.astype("float32")))
    assert_same_bits(vm.arctan2(a.astype("int32"), 2), vm.arctan2(a.astype("float64"), 2))


@pytest.mark.parametrize(("name", "dtype"), sampled(list(ULPS), FLOAT_TYPES))
def test_devices_agree(name, dtype):
    everywhere(getattr(vm, name), *operands(name, dtype, 2000))
