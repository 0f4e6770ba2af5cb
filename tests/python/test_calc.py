"""calc against Python's own reading of the same text."""

import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import voxmill as vm
from support import assert_same_bits, count, everywhere, noise

A, B, F = noise((5, 7), "uint8"), noise((5, 7), "int16", 1), noise((5, 7), "float32", 2)
NAMES = {name: getattr(vm, name) for name in ("sqrt", "where", "clip", "arctan2", "abs")}


def used(expression, **operands):
    names = compile(expression.strip(), "calc", "eval").co_names
    return {name: value for name, value in operands.items() if name in names}


@pytest.mark.parametrize(
    "expression",
    [
        "a - b - a",
        "a + b * 2 // 3 % 7",
        "-a ** 2",
        "2 ** -f",
        "a ** 2 ** 2",
        "(a + b) / (a - b)",
        "a | b & 0xff ^ 3",
        "(a > 100) & ~(b <= 0)",
        "a + 1 == b | 1",
        "a - - b",
        "f * 1e-3 + .5 - 2. + 1E+2",
        "f * (2 + 3) / (1 / 3)",
        "a * -1",
        "a * (2 ** 8 + 1)",
        "b & ~1",
        "where(a > 100, sqrt(abs(b)), 0)",
        "clip(f, -1, 1) + arctan2(f, b)",
        " (a\t+\n1)",
        "a + 18446744073709551615",
    ],
)
def test_calc_equals_the_operators(expression):
    images = {"a": vm.asimage(A), "b": vm.asimage(B), "f": vm.asimage(F)}
    result = vm.calc(expression, **used(expression, a=A, b=B, f=F))
    assert_same_bits(result, eval(expression.strip(), NAMES | images))


@pytest.mark.parametrize(
    "expression",
    [
        "50 < a <= 200 != b",
        "not a > 100 and b > 0 or a < 10",
        "a if b > 0 else -1 if a > 100 else b",
        "a << 2 + 1 | b >> 3",
        "+a * True",
    ],
)
def test_calc_equals_python_at_each_voxel(expression):
    expected = [eval(expression, {"a": int(a), "b": int(b)}) for a, b in np.broadcast(A, B)]
    assert vm.calc(expression, **used(expression, a=A, b=B)).ravel().tolist() == expected


def test_constants_numbers_and_conversions():
    assert_same_bits(vm.calc("f * pi / sqrt(2)", f=F), F * np.pi / 2**0.5)
    assert_same_bits(vm.calc("größe * e", größe=F, e=2), F * 2)
    assert_same_bits(vm.calc("uint8(f)", f=F), np.clip(np.rint(F), 0, 255).astype("uint8") + 0)
    assert_same_bits(vm.calc("a * float64(1)", a=F), F.astype("float64"))
    assert np.asarray(vm.calc("7 // 2")) == 3


def test_an_expression_is_one_pass_on_every_device():
    image = vm.calc("where(a > 9, sqrt(a) - b, a / b)", a=vm.asimage(A), b=vm.asimage(B))
    assert count(lambda: np.asarray(image)) == 1
    everywhere(lambda: image)


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        ("", ValueError, 'position 1: expected a number, a name or "\\(", but found the end'),
        ("(a + 1", ValueError, 'position 7: expected "\\)", but found the end'),
        ("a $ 2", ValueError, 'position 3: expected an operator, but found "\\$"'),
        ("a + c", ValueError, 'position 5: no operand is called "c"'),
        ("a + 2x", ValueError, 'position 5: "2x" is not a usable number'),
        ("a if a", ValueError, 'expected "else"'),
        ("a + not a", ValueError, 'found "not"'),
        ("otsu(a)", ValueError, 'position 1: "otsu" is not a function of single voxels'),
        ("calc(1, a)", ValueError, '"calc" is not a function of single voxels'),
        ("sqrt(a, a)", TypeError, "sqrt takes 1 argument, not 2"),
        ("a & 1.5", TypeError, "position 3: bitwise_and: b is float64"),
        ("1 + 1", ValueError, 'does not use the operand "a"'),
        pytest.param("(" * 200 + "a" + ")" * 200, ValueError, "more than 100 levels", id="deep"),
        pytest.param("-" * 9000 + "a", ValueError, "more than 100 levels", id="signs"),
        pytest.param("a+" * 6000 + "a", ValueError, "must be at most 10000", id="long"),
    ],
)
def test_errors_say_where(expression, error, message):
    with pytest.raises(error, match=message):
        vm.calc(expression, a=A)


def test_the_longest_expression_runs():
    np.testing.assert_array_equal(vm.calc("a+" * 4999 + "a", a=A), A.astype(int) * 5000)


@settings(max_examples=300, deadline=None, database=None, derandomize=True)
@given(st.lists(st.sampled_from([*"a1.e-+*/()<&~, é\1", " if ", " else ", "sqrt("]), max_size=9))
def test_any_text_gives_an_image_or_a_message(words):
    try:
        outcome = vm.calc("a+" + "".join(words), a=A).shape
    except (TypeError, ValueError) as error:
        outcome = str(error)[:17]
    assert outcome in (A.shape, "calc: at position")


def test_the_command_line_pipes_a(cli, tmp_path):
    vm.write(vm.asimage(A), tmp_path / "a.nii")
    vm.write(vm.asimage(B), tmp_path / "b.nii")
    steps = ["read", "a.nii", "!", "calc", "a - k * b", "--b", "b.nii", "--k", "-3"]
    subprocess.run([cli, *steps, "!", "write", "c.nii"], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(vm.read(tmp_path / "c.nii"), A + 3 * B.astype(int))
