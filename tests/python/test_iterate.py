"""Time stepping against a loop over NumPy's slices."""

import numpy as np
import pytest

import voxmill as vm
from padding import by_slices
from support import BORDERS, DEVICES, assert_same_bits, count, everywhere, noise, sampled


def stepped(function, field, *others, steps, **border):
    for _ in range(steps):
        field = by_slices(function, field, *others, **border).astype(field.dtype)
    return field


# None is symmetric, or a border that was applied only once would pass.
def drift(u, f):
    around = u[-1, 0, 0] + 0.5 * u[1, 0, 0] + u[0, -1, 0] - u[0, 1, 0] + 2 * u[0, 0, -1]
    return (around + u[0, 0, 1] + f[0, 0, 0]) / 5


def corners(u, f):
    return 0.3 * (u[-1, -1, 1] + u[1, 1, 0] - u[1, -1, -1]) + f[0, 0, 0]


def flat(u, f):
    return 0.3 * (u[0, -2, 1] + u[0, 1, 0] - u[0, 2, -2]) + f[0, 0, 0]


def varying(u, f):
    return 0.01 * (u[2, 0, 0] * f[1, 0, -1] - u[-1, 0, 3])


def pointwise(u, f):
    return 0.5 * u[0, 0, 0] + f[0, 0, 0]


@pytest.mark.parametrize(
    ("function", "mode"), sampled([drift, corners, flat, varying, pointwise], BORDERS)
)
def test_every_device_takes_the_steps_that_numpy_does(function, mode):
    u, f = noise((7, 33, 67), "float32"), noise((7, 33, 67), "int8")
    result = everywhere(vm.iterate, vm.stencil(function), u, f, steps=12, mode=mode, cval=2)
    assert_same_bits(result, stepped(function, u, f, steps=12, mode=mode, cval=2))


@pytest.mark.parametrize("mode", BORDERS)
@pytest.mark.parametrize("function", [drift, corners, flat, varying, pointwise])
def test_shapes_and_counts_on_the_cpu(function, mode):
    for shape, steps in [((1, 1, 1), 5), ((2, 3, 2), 13), ((3, 50, 700), 7), ((300, 4, 3), 4)]:
        u, f = noise(shape, "float64"), noise(shape, "float64", 1)
        result = vm.iterate(vm.stencil(function, mode=mode), u[::-1], f, steps=steps)
        assert_same_bits(result, stepped(function, u[::-1], f, steps=steps, mode=mode))


@pytest.mark.parametrize("mode", BORDERS)
def test_tiles_under_a_budget(mode):
    u, f = noise((40, 60, 70), "float32"), noise((40, 60, 70), "int8")
    lazy = vm.iterate(vm.stencil(drift, mode=mode), vm.asimage(u), f, steps=27)
    with vm.use(memory="900kB"):
        assert "tiles" in lazy.explain()
        assert_same_bits(lazy, stepped(drift, u, f, steps=27, mode=mode))


def test_a_part_on_every_device_and_on_all_together():
    u, f = noise((40, 45, 70), "float32"), noise((40, 45, 70), "int8")
    lazy = vm.iterate(vm.stencil(drift, mode="reflect"), vm.asimage(u), f, steps=6)
    expected = stepped(drift, u, f, steps=6, mode="reflect")
    assert_same_bits(everywhere(lambda: lazy[9:, :30, 3:]), expected[9:, :30, 3:])
    with vm.use(device=",".join(DEVICES), memory="1MB"):
        assert_same_bits(lazy, expected)


def test_several_steps_share_a_pass():
    u = noise((8, 9, 10), "float32")
    f, step = u.astype("int8"), vm.stencil(drift, mode="reflect")
    for device in DEVICES:
        with vm.use(device=device):
            assert count(lambda: vm.iterate(step, u, f, steps=12)) <= 4


@pytest.mark.parametrize("mode", ["reflect", "wrap"])
def test_coordinates(mode):
    def ramp(u):
        y, x = u.coordinates
        return 0.5 * u[1, -1] + (y - 2 * x)

    u = noise((90, 300), "float64")
    lazy = vm.iterate(vm.stencil(ramp, mode=mode), vm.asimage(u), steps=4)
    assert_same_bits(everywhere(lambda: lazy[:9]), stepped(ramp, u, steps=4, mode=mode)[:9])


def test_life_keeps_its_type():
    @vm.stencil(mode="wrap")
    def life(u):
        near = sum(u[y - 1, x - 1] for y, x in np.ndindex(3, 3)) - u[0, 0]
        return (near == 3) | ((near == 2) & u[0, 0])

    glider = np.zeros((8, 9), bool)
    glider[[0, 1, 2, 2, 2], [1, 2, 0, 1, 2]] = True
    assert_same_bits(everywhere(vm.iterate, life, glider, steps=40), np.roll(glider, 10, (0, 1)))


def test_integers_round_and_saturate_at_every_step():
    grow = vm.stencil(lambda u: u[0] * 1.5)
    assert vm.iterate(grow, np.array([1, 3, 200], "uint8"), steps=3).tolist() == [4, 9, 255]


def test_a_field_that_is_also_the_source():
    u = noise((5, 6, 7), "float32")
    image = vm.asimage(u)
    result = vm.iterate(vm.stencil(drift), image, image, steps=6)
    assert_same_bits(result, stepped(drift, u, u, steps=6))


def test_coupled_fields():
    def wave(now, before, speed):
        return 2 * now[0] - before[0] + speed[0] * (now[-1] - 2 * now[0] + now[1]), now[0]

    fields = start = noise(50, "float32"), noise(50, "float32", 1)
    speed = np.linspace(0.1, 0.5, 50, dtype="float32")
    for _ in range(9):
        fields = by_slices(wave, *fields, speed)
    assert_same_bits(everywhere(vm.iterate, vm.stencil(wave), *start, speed, steps=9), fields)


def test_channels_apart_and_mixed():
    array = noise((9, 8, 2), "float32")
    image = vm.asimage(array, axes="yxc")
    shift = vm.stencil(lambda u: u[0, 1], mode="wrap")
    assert_same_bits(everywhere(vm.iterate, shift, image, steps=4), np.roll(array, -4, 1))
    swap = vm.stencil(lambda u: [c[1, 0] for c in u.channels[::-1]], mode="wrap")
    assert_same_bits(vm.iterate(swap, image, steps=3), np.roll(array, -3, 0)[..., ::-1])


def test_ten_thousand_steps():
    array = noise((7, 11), "int16")
    shift = vm.stencil(lambda u: u[1, -1], mode="wrap")
    assert_same_bits(
        vm.iterate(shift, array, steps=10_000), np.roll(array, (-(10**4), 10**4), (0, 1))
    )
    feed = vm.stencil(lambda u, v: (u[0, 0] + 1, v[0, 0] + u[0, 0]))
    zeros = np.zeros((30, 30), "int32")
    with vm.use(memory="200kB"):
        assert (vm.iterate(feed, zeros, zeros, steps=2000)[1] == 1999 * 1000).all()


def test_no_steps_give_a_copy():
    array = noise(5, "float32")
    result = vm.iterate(vm.stencil(lambda u: u[1]), array, steps=0)
    assert_same_bits(result, array)
    assert not np.shares_memory(result, array)


def test_refusals():
    array, shift = np.ones((3, 3)), vm.stencil(lambda u: u[0, 1])
    with pytest.raises(TypeError, match=r"made by vm\.stencil"):
        vm.iterate(drift, array, steps=1)
    with pytest.raises(TypeError, match=r"steps is 1\.5"):
        vm.iterate(shift, array, steps=1.5)
    for steps in (-1, 10**7, 10**30):
        with pytest.raises(ValueError, match="from 0 to 1000000"):
            vm.iterate(shift, array, steps=steps)
    with pytest.raises(ValueError, match="gives 2 images"):
        vm.iterate(vm.stencil(lambda u: (u[0, 0], 1)), array, steps=1)
    with pytest.raises(ValueError, match="the one it replaces"):
        vm.iterate(vm.stencil(lambda u: [u[0, 0], 1]), array, steps=1)
