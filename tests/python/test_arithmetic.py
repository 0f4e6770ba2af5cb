"""Arithmetic, comparisons and conversions against Python's exact integers and NumPy's floats."""

import itertools
import math
import operator

import numpy as np
import pytest

import voxmill as vm
from support import INTEGER_TYPES, PIXEL_TYPES, assert_same_bits, count, everywhere, noise, sampled

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

WHOLE_TYPES = ["bool", *INTEGER_TYPES]
FLOAT_TYPES = ["float32", "float64"]
WHOLE_NUMBERS = [0, 1, -1, 2, 3, -7, 128, 255, 300, -40000, 2**32, 2**63 - 1, -(2**63), 2**64 - 1]
EXACT = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": lambda a, b: a // b if b else 0,
    "remainder": lambda a, b: a % b if b else 0,
    "minimum": min,
    "maximum": max,
}
RELATIONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}


def edge_values(dtype):
    """The values of a type at which arithmetic goes wrong, and a few others."""
    if dtype == "bool":
        return np.array([False, True])
    powers = [0, 1, 2, 3, 7, 8, 16, 24, 31, 32, 53, 62, 63, 64]
    near = sorted({s * 2**p + d for p in powers for s in (1, -1) for d in (-1, 0, 1)})
    if dtype in FLOAT_TYPES:
        limits = np.finfo(dtype)
        special = [-0.0, 0.1, 0.5, -2.5, np.inf, -np.inf, np.nan, limits.max, limits.tiny / 4]
        values = np.array([*map(float, near), *special], dtype)
    else:
        limits = np.iinfo(dtype)
        ends = [limits.min, limits.min + 1, limits.max - 1, limits.max]
        values = np.array([v for v in near if limits.min < v < limits.max] + ends, dtype)
    return np.concatenate([values, noise(8, dtype)])


def pairs(first, second):
    return [grid.copy() for grid in np.meshgrid(edge_values(first), edge_values(second))]


def exactly(function, *operands):
    """`function` of Python's own numbers, which neither wrap nor round in comparisons."""
    objects = [np.asarray(each).astype(object) for each in operands]
    return np.frompyfunc(function, len(operands), 1)(*objects)


def assert_widened(result, exact):
    """Nothing is lost unless the type has 64 bits, and then only by saturation."""
    if result.dtype.itemsize == 8:
        limits = np.iinfo(result.dtype)
        assert limits.min < 0 or exact.min() >= 0
        exact = np.clip(exact, limits.min, limits.max)
    np.testing.assert_array_equal(result.astype(object), exact)


def whole_power(base, exponent):
    return base ** min(exponent, 100 + exponent % 2)


@pytest.mark.parametrize("name", EXACT)
def test_integers_widen_and_then_saturate(name):
    step = getattr(vm, name)
    for types in itertools.product(WHOLE_TYPES, repeat=2):
        a, b = pairs(*types)
        assert_widened(step(a, b), exactly(EXACT[name], a, b))
    for dtype, number in itertools.product(WHOLE_TYPES, WHOLE_NUMBERS):
        a = edge_values(dtype)
        assert_widened(step(a, number), exactly(EXACT[name], a, number))
        assert_widened(step(number, a), exactly(EXACT[name], number, a))


@pytest.mark.parametrize("dtype", WHOLE_TYPES)
def test_integer_powers_shifts_and_signs(dtype):
    a = edge_values(dtype)
    assert_widened(vm.negative(a), exactly(operator.neg, a))
    assert_widened(vm.abs(a), exactly(abs, a))
    assert_widened(vm.sign(a), exactly(lambda v: (v > 0) - (v < 0), a))
    for n in (0, 1, 2, 3, 7, 8, 40, 63):
        assert_widened(vm.left_shift(a, n), exactly(operator.lshift, a, n))
        assert_widened(vm.right_shift(a, n), exactly(operator.rshift, a, n))
    for n in (0, 1, 2, 3, 7, 40, 63, 64, 65, 2**63 + 1):
        assert_widened(vm.power(a, n), exactly(whole_power, a, n))
    for exponents in ("bool", "uint8", "uint64"):
        a, b = pairs(dtype, exponents)
        assert_widened(vm.power(a, b), exactly(whole_power, a, b))
        assert_widened(vm.power(-2, b), exactly(whole_power, -2, b))


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("add", ["bool", "bool"], "uint8"),
        ("add", ["uint8", "uint8"], "uint16"),
        ("add", ["uint8", 0], "uint8"),
        ("add", ["int8", 128], "uint8"),
        ("add", ["uint64", "uint64"], "uint64"),
        ("add", ["uint64", "int8"], "int64"),
        ("subtract", ["uint16", "uint16"], "int32"),
        ("subtract", [255, "uint8"], "uint8"),
        ("multiply", ["uint16", "bool"], "uint16"),
        ("multiply", ["uint8", 257], "uint16"),
        ("multiply", ["uint8", 258], "uint32"),
        ("multiply", ["uint16", 0.5], "float32"),
        ("multiply", ["int32", 0.5], "float64"),
        ("multiply", ["float32", 2**40], "float32"),
        ("multiply", ["float32", "int16"], "float32"),
        ("multiply", ["float32", "int32"], "float64"),
        ("divide", ["uint8", "uint16"], "float32"),
        ("floor_divide", ["uint16", 256], "uint8"),
        ("floor_divide", ["int8", "int8"], "int16"),
        ("remainder", ["int64", 10], "uint8"),
        ("power", ["int8", 2], "uint16"),
        ("power", ["uint8", -1], "float32"),
        ("power", ["uint8", "int8"], "float32"),
        ("negative", ["uint8"], "int16"),
        ("abs", ["int16"], "uint16"),
        ("maximum", ["bool", "bool"], "bool"),
        ("maximum", ["uint64", "int64"], "uint64"),
        ("clip", ["int16", -100, 100], "int16"),
        ("clip", ["uint64", -1, 100], "uint64"),
        ("where", ["bool", "uint8", -1], "int16"),
        ("where", ["float64", 1, 0], "uint8"),
        ("bitwise_and", ["uint8", "int8"], "int16"),
        ("sqrt", ["uint16"], "float32"),
        ("sqrt", ["int32"], "float64"),
    ],
)
def test_result_types(name, operands, expected):
    arrays = [np.ones(3, each) if isinstance(each, str) else each for each in operands]
    assert getattr(vm, name)(*arrays).dtype == expected


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_float_arithmetic_is_numpys(dtype):
    a, b = pairs(dtype, dtype)
    for name in ("add", "subtract", "multiply", "divide"):
        assert_same_bits(getattr(vm, name)(a, b), getattr(np, name)(a, b), name)
        assert_same_bits(getattr(vm, name)(0.1, b), getattr(np, name)(0.1, b), name)
    for name in ("minimum", "maximum"):
        np.testing.assert_array_equal(getattr(vm, name)(a, b), getattr(np, name)(a, b))
    for name in ("negative", "abs", "sign", "floor", "ceil", "trunc", "round"):
        assert_same_bits(getattr(vm, name)(a), getattr(np, name)(a), name)
    assert_same_bits(vm.power(a, 2), a * a)


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_float_quotients_and_remainders(dtype):
    tenths = np.arange(-3000, 3000).astype(dtype) / 10
    for a, b in [pairs(dtype, dtype), (tenths, np.full_like(tenths, 0.1))]:
        digits = np.finfo(dtype).nmant
        quotient = np.abs(a.astype(np.longdouble) / b)
        small = ~(quotient > 2.0 ** (digits - 2)) | (b == 0)
        assert_same_bits(vm.floor_divide(a, b)[small], (a // b)[small])
        rest = vm.remainder(a, b)
        is_right = ~(quotient > 2.0 ** (3 * digits)) | ~np.isnan(rest)
        assert_same_bits(rest[is_right], (a % b)[is_right])


@pytest.mark.parametrize("name", RELATIONS)
def test_comparisons_are_exact(name):
    step, relation = getattr(vm, name), RELATIONS[name]
    for types in itertools.product(PIXEL_TYPES, repeat=2):
        a, b = pairs(*types)
        assert_same_bits(step(a, b), exactly(relation, a, b).astype(bool), str(types))
    fractions = [0.1, 0.5, -0.5, 7.0, 254.5, 255.5, 2.0**63, 2.0**64, 1e300, -np.inf, np.nan]
    for dtype, number in itertools.product(PIXEL_TYPES, WHOLE_NUMBERS + fractions):
        a = edge_values(dtype)
        seen = np.array(number).astype(dtype) if dtype in FLOAT_TYPES else number
        assert_same_bits(step(a, number), exactly(relation, a, seen).astype(bool))
        assert_same_bits(step(number, a), exactly(relation, seen, a).astype(bool))


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_logic_and_selection_are_numpys(dtype):
    a, b = pairs(dtype, dtype)
    for name in ("isnan", "isinf", "isfinite", "logical_not"):
        assert_same_bits(getattr(vm, name)(a), getattr(np, name)(a), name)
    for name in ("logical_and", "logical_or", "logical_xor"):
        assert_same_bits(getattr(vm, name)(a, b), getattr(np, name)(a, b), name)
    assert_same_bits(vm.where(a, b, a), np.where(a, b, a))
    np.testing.assert_array_equal(vm.clip(a, 1, 100), np.clip(a, 1, 100))
    if dtype in WHOLE_TYPES:
        for name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
            assert_same_bits(getattr(vm, name)(a, b), getattr(np, name)(a, b), name)
        assert_same_bits(vm.invert(a), ~a)
        assert_same_bits(vm.round(a), a)


@pytest.mark.parametrize("target", INTEGER_TYPES)
def test_astype_rounds_to_nearest_and_saturates(target):
    limits = np.iinfo(target)

    def converted(value):
        return 0 if math.isnan(value) else round(min(max(value, limits.min), limits.max))

    for source in PIXEL_TYPES:
        a = edge_values(source)
        assert_same_bits(vm.astype(a, target), exactly(converted, a).astype(target), source)


def test_astype_to_the_same_type_runs_nothing():
    image = vm.asimage(noise((4, 5), "int16"))
    assert count(lambda: vm.astype(image, "int16").compute()) == 0


def test_operators_call_the_steps():
    a, b = noise((6, 7), "int16"), noise((6, 7), "uint8", 1) % 3 + 1
    wide = a.astype("int64")
    for name in ("add", "sub", "mul", "floordiv", "mod", "pow", "and_", "or_", "xor", "lt", "ne"):
        function = getattr(operator, name)
        np.testing.assert_array_equal(function(vm.asimage(a), vm.asimage(b)), function(wide, b))
        np.testing.assert_array_equal(function(5, vm.asimage(b)), function(5, b.astype("int64")))
    np.testing.assert_array_equal(abs(-~vm.asimage(a)), abs(-~wide))


def test_time_channels_and_single_values_broadcast():
    series, flat = noise((2, 3, 4, 5, 3), "uint8"), noise((3, 4, 5), "uint8", 1)
    image = vm.asimage(series, axes="tzyxc")
    peaks = vm.statistics(image)["max"]
    result = vm.asimage(flat) - image + vm.asimage(peaks, axes="tc")
    assert result.axes == "tzyxc"
    expected = flat[..., None].astype(int) - series + series.max((1, 2, 3), keepdims=True)
    np.testing.assert_array_equal(result, expected)


def test_grids_must_agree_but_not_to_the_last_digit():
    def placed(origin):
        affine = np.eye(4)
        affine[0, 3] = origin
        return vm.asimage(np.ones((2, 3, 4), "uint8"), affine=affine)

    assert (placed(108.0) + placed(108.00001)).affine[0, 3] == 108
    with pytest.raises(ValueError, match=r"add: .*share a grid"):
        placed(108.0) + placed(108.5)
    with pytest.raises(ValueError, match=r"where: .*2x3.*3x2"):
        vm.where(np.ones((2, 3)), np.ones((3, 2)), 0)


def test_labels_stay_labels_while_they_keep_their_meaning():
    labels = vm.asimage(noise((4, 5), "uint8"), labels=True)
    grey = vm.asimage(noise((4, 5), "uint8", 1))
    mask = grey > 9
    kept = [labels.astype("int32"), labels * mask, vm.where(mask, labels, 0)]
    lost = [labels + grey, labels / 2, labels > 0, vm.where(labels, grey, 0), labels * grey]
    assert all(image.labels for image in kept)
    assert not any(image.labels for image in lost)


def test_bad_operands_are_refused():
    floats, integers = np.ones(3, "float32"), np.ones(3, "uint64")
    with pytest.raises(TypeError, match="bitwise_and: b is float32, but must be a mask or an int"):
        vm.bitwise_and(integers, floats)
    with pytest.raises(TypeError, match="no type holds both"):
        vm.bitwise_or(integers, -1)
    with pytest.raises(ValueError, match="left_shift: count is 64, but must be from 0 to 63"):
        vm.left_shift(integers, 64)
    with pytest.raises(ValueError, match="clip: min is 5, but must be at most max, which is 2"):
        vm.clip(floats, 5, 2)
    with pytest.raises(ValueError, match=r'add: b is "x", but must be an image or a number'):
        vm.add(floats, "x")


def test_a_new_number_needs_no_new_kernel():
    image = vm.asimage(noise((5, 6), "uint16"))

    def run(k):
        return everywhere(lambda: vm.where(image > 100.5 * k, image * (k + 0.25), image // k))

    run(3)
    assert count(lambda: run(7), "kernels_compiled") == 0


@pytest.mark.parametrize(("first", "second"), sampled(PIXEL_TYPES, PIXEL_TYPES))
def test_devices_agree(first, second):
    a, b = pairs(first, second)
    names = ["subtract", "multiply", "floor_divide", "remainder", "maximum", "less_equal"]
    x, y = (vm.asimage(np.tile(each, (len(names), 1))) for each in (a, b))
    choice = vm.asimage(np.arange(len(names), dtype="uint8").repeat(a.size).reshape(x.shape))
    # One kernel for all the steps, each in a band of its own.
    result = 0
    for k, name in enumerate(names):
        result = vm.where(choice == k, getattr(vm, name)(x, y), result)
    everywhere(lambda: result)
