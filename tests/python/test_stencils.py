"""Users' stencils against NumPy's slices of a padded array."""

import math
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import voxmill as vm
from padding import Padded, by_slices
from support import BORDERS, DEVICES, assert_same_bits, count, everywhere, noise

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SCALE = 2.0


@vm.stencil
def heat(u, dt):
    """One explicit step."""
    return u[0, 0] + dt * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u[0, 0])


@pytest.mark.parametrize("mode", BORDERS)
def test_several_inputs_under_each_border(mode):
    def lopsided(u, v, k):
        return u[-1, 2, 0] - k * v[0, 0, -9] + u[1, 0, 1] * v[0, 0, 0]

    u, v = noise((3, 6, 7), "float32"), noise((3, 6, 7), "float32", 1)
    result = everywhere(vm.stencil(lopsided, mode=mode, cval=3), u, v, 0.5)
    assert_same_bits(result, by_slices(lopsided, u, v, 0.5, mode=mode, cval=3))


def test_a_volume_large_enough_to_march():
    def box(f, u):
        return sum((1 + i) * u[tuple(np.subtract(at, 1))] for i, at in cube) - f[0, 0, 0]

    cube = list(enumerate(np.ndindex(3, 3, 3)))
    f, u = noise((9, 19, 70), "int16"), noise((9, 19, 70), "float32")
    result = everywhere(vm.stencil(box), f, u, mode="mirror")
    assert_same_bits(result, by_slices(box, f, u, mode="mirror"))


def test_arrays_run_at_once_and_images_stay_lazy_and_fuse():
    array = noise((20, 30), "float32")
    expected = by_slices(heat.__wrapped__, array, 0.2)
    assert isinstance(heat(array, dt=0.2), np.ndarray)
    lazy = heat(dt=0.2, u=vm.asimage(array, spacing=(2, 3), unit="mm"))
    assert lazy.spacing == (2, 3)
    assert count(lambda: assert_same_bits(lazy > 0, expected > 0)) == 1


def test_several_outputs_coordinates_and_maths():
    @vm.stencil
    def polar(u):
        dy, dx = (u[1, 0] - u[-1, 0]) / u.spacing[0], (u[0, 1] - u[0, -1]) / u.spacing[1]
        y, x = u.coordinates
        return vm.sqrt(dy**2 + dx**2), np.arctan2(dy, dx), vm.where(x < u.shape[1] - 2, y, -1)

    array = noise((6, 9), "float64")
    length, angle, rows = everywhere(polar, vm.asimage(array, spacing=(2, 4), unit="mm"))
    u = Padded(array)
    dy, dx = (u[1, 0] - u[-1, 0]) / 2, (u[0, 1] - u[0, -1]) / 4
    np.testing.assert_allclose([length, angle], [np.hypot(dy, dx), np.arctan2(dy, dx)], rtol=1e-14)
    y, x = np.indices(array.shape)
    assert_same_bits(rows, np.where(x < 7, y, -1))
    assert all(isinstance(each, np.ndarray) for each in polar(array))


def test_channels():
    array = noise((5, 6, 3), "float32")
    image = vm.asimage(array, axes="yxc")
    r, g, b = (Padded(array[..., c]) for c in range(3))

    @vm.stencil
    def mix(u):
        r, g, b = u.channels
        return [r[0, 1] - g[0, 0], b[-1, 0]], r[0, 0] + b[0, 0], u[1, 0] - g[0, 0]

    pair, grey, each = everywhere(mix, image)
    assert_same_bits(pair, np.stack([r[0, 1] - g[0, 0], b[-1, 0]], -1))
    assert_same_bits(grey, r[0, 0] + b[0, 0])
    assert_same_bits(each, np.stack([u[1, 0] - g[0, 0] for u in (r, g, b)], -1))
    assert [result.axes for result in mix(image)] == ["yxc", "yx", "yxc"]
    with pytest.raises(ValueError, match="2 channels and reads an image of 3"):
        vm.stencil(lambda u: [u[0, 0], 1])(image)


def test_axes_and_broadcasting():
    series, still = noise((4, 5, 6), "float32"), noise((5, 6), "float32")
    change = vm.stencil(lambda u, v: u[1] - v[0], axes="t")
    result = change(vm.asimage(series, axes="tyx"), still)
    assert_same_bits(result, series[[1, 2, 3, 3]] - still)
    slices = [by_slices(heat.__wrapped__, plane, 0.1) for plane in series]
    assert_same_bits(heat(series, 0.1, axes="yx"), np.stack(slices))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "uint16", "int32", "uint64", "int64"])
def test_integers_are_as_in_the_arithmetic_of_images(dtype):
    def formulas(a, b, c):
        total = a + b + c + a + b + c
        return (
            total,
            total / 6,
            -total * b - 300 * c,
            (total - 5 * a) * (b - c) * c * 70000 * total,
            vm.where(total > 3 * c, vm.minimum(total, 200), abs(a - total) // 3),
            (total - b - b - b).astype("int8") + vm.maximum(a - b, c) ** 2,
        )

    array = noise(300, dtype)
    if dtype != "bool":
        array[:8] = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype).repeat(4)
    u = Padded(array)
    expected = formulas(*(vm.asimage(u[k]) for k in (-1, 0, 1)))
    assert_same_bits(vm.stencil(lambda u: formulas(u[-1], u[0], u[1]))(array), expected)


def test_a_sum_of_bytes_is_exact_and_short():
    total = vm.stencil(lambda u: sum(u[k] for k in range(-4, 5)))
    image = vm.asimage(np.full(9, 255, "uint8"))
    assert everywhere(total, image).tolist() == [9 * 255] * 9
    assert int(total(image).explain().split("operations: ")[1].split()[0]) < 25


def test_single_values_go_in_as_arguments_or_from_outside():
    array = noise((8, 9), "uint8")
    image = vm.asimage(array)
    level = vm.otsu(image)
    expected = Padded(array)[0, 1] > level.item()
    assert_same_bits(vm.stencil(lambda u, t: u[0, 1] > t)(image, level), expected)
    assert_same_bits(vm.stencil(lambda u: u[0, 1] > vm.otsu(image))(image), expected)


def test_more_weights_than_a_kernel_has_arguments():
    def long(u):
        return sum(u[k % 5] * (k + 0.5) for k in range(600))

    array = noise(40, "float32")
    assert_same_bits(everywhere(vm.stencil(long), array), by_slices(long, array))


def test_a_new_parameter_compiles_nothing():
    array = noise((8, 9), "float32")
    everywhere(heat, array, 0.1)
    assert count(lambda: everywhere(heat, array, 0.15), "kernels_compiled") == 0
    for device in DEVICES:
        with vm.use(device=device):
            assert_same_bits(heat(array, 0.125), by_slices(heat.__wrapped__, array, 0.125))


def test_a_repeated_call_is_not_traced_again(capsys):
    @vm.stencil
    def noisy(u, k):
        print("traced")
        return u[0] * k

    for k in (2, 2, 2.0, 2, 2.0):
        assert noisy(np.ones(3, "uint8"), k).dtype == ("uint16" if type(k) is int else "float32")
    assert capsys.readouterr().out.count("traced") == 2


def test_changes_outside_the_function_are_seen(monkeypatch):
    class Settings:
        gain = 1

    weights, ones = np.ones(2), np.ones(3)
    by_global = vm.stencil(lambda u: (lambda: SCALE)() * u[0])
    by_array = vm.stencil(lambda u: weights[0] * u[0])
    by_object = vm.stencil(lambda u: Settings.gain * u[0])
    assert [f(ones)[0] for f in (by_global, by_array, by_object)] == [2, 1, 1]
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    weights[0], Settings.gain = 4, 5
    assert [f(ones)[0] for f in (by_global, by_array, by_object)] == [3, 4, 5]


def test_other_arguments_arrive_as_they_are():
    @vm.stencil
    def weighted(u, weights, dtype):
        return sum(w * u[k] for k, w in enumerate(weights)).astype(dtype)

    array = np.array([1, 2, 3], "uint8")
    assert_same_bits(weighted(array, (1, 2), np.int8), np.array([5, 8, 9], "int8"))
    assert_same_bits(weighted(array, (1, 2, -1), np.dtype("f4")), np.array([2, 5, 6], "float32"))


def test_a_stencil_can_use_another():
    array = noise((5, 6), "float32")
    assert_same_bits(vm.stencil(lambda u: heat(u, 0.1) * 2)(array), heat(array, 0.1) * 2)


def test_it_pickles_like_a_function():
    array = noise((5, 6), "float32")
    assert pickle.loads(pickle.dumps(heat)) is heat
    assert (heat.__name__, heat.__doc__) == ("heat", "One explicit step.")
    local = vm.stencil(lambda u: u[0, 1], mode="wrap")
    local(array)
    copy = pickle.loads(pytest.importorskip("cloudpickle").dumps(local))
    assert_same_bits(copy(array), np.roll(array, -1, 1))


@pytest.mark.parametrize("mode", ["wrap", "constant"])
def test_tiles_give_the_same_bits(mode):
    step = vm.stencil(lambda u: u[-2, 1] + u[1, 0] * u.coordinates[0], mode=mode)
    image = vm.asimage(noise((300, 200), "float32"))
    whole = step(step(np.asarray(image)))
    with vm.use(memory="100kB"):
        assert count(lambda: assert_same_bits(step(step(image)), whole)) > 2


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda u: 1 if u[0, 0] > 0 else 2, TypeError, "vm.where"),
        (lambda u: u[0, 0] and u[0, 1], TypeError, "vm.where"),
        (lambda u: min(u[0, 0], u[0, 1]), TypeError, "vm.where"),
        (lambda u: math.sqrt(u[0, 0]), TypeError, "vm.sqrt"),
        (lambda u: np.where(u[0, 0] > 0, 1, 2), TypeError, "vm.where"),
        (lambda u: vm.sqrt(u), TypeError, r"u\[0, 0\]"),
        (lambda u: u[0], ValueError, r'offset is \[0\].*"yx"'),
        (lambda u: u[0, 0.5], TypeError, "offset is of type float"),
        (lambda u: u[0, 10**30], ValueError, "at most 1000000"),
        (lambda u: None, TypeError, "gives a NoneType"),
        (lambda u: (), ValueError, "gives nothing"),
        (lambda u: u.channels, ValueError, "axis c"),
        (lambda u: u[0, 0] + np.ones((4, 4)), TypeError, "not one of its arguments"),
        (lambda u: sum(u[0, 0] * 0.5 for _ in range(11_000)), ValueError, "operations allowed"),
    ],
)
def test_faults_in_the_function(function, error, message):
    with pytest.raises(error, match=message):
        vm.stencil(function)(np.ones((4, 4), "uint8"))


def test_faults_in_the_call():
    array = np.ones((4, 4), "uint8")
    with pytest.raises(ValueError, match=r"heat: cval is -1.*uint8"):
        heat(array, 1, mode="constant", cval=-1)
    with pytest.raises(ValueError, match="heat: mode"):
        heat(array, 1, mode="edge")
    with pytest.raises(ValueError, match="heat: the images must share a grid"):
        heat(array, array[1:])
    with pytest.raises(TypeError, match="must be an image"):
        heat(1, 2)
    assert heat(np.ones((4, 0), "float32"), 1).shape == (4, 0)


@pytest.mark.parametrize("name", ["stencil.py", "iterate.py", "voxmill_stencil"])
def test_examples(name, cli):
    python = [sys.executable, EXAMPLES / name]
    command = python if name.endswith(".py") else [Path(cli).with_name(name)]
    if not Path(command[0]).exists():
        pytest.skip("the C++ examples have not been built")
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    expected = {"stencil.py": "steepest slope 0.5", "iterate.py": "variance 40.0"}
    assert expected.get(name, "variance 40.0\nsteepest slope 0.5") in printed
