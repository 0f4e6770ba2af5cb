"""`median` and `rank` with any window, against SciPy, and every device against the CPU."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import voxmill as vm
from support import BORDERS, PIXEL_TYPES, assert_same_bits, everywhere, noise, sampled


def ball(radius, rank):
    return ((np.indices((2 * radius + 1,) * rank) - radius) ** 2).sum(axis=0) <= radius**2


def sorted_windows(array, footprint, mode="nearest", cval=0):
    """By NumPy, which keeps all 64 bits and sorts NaN last."""
    modes = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect"}
    options = {"constant_values": cval} if mode == "constant" else {}
    widths = [(length // 2, (length - 1) // 2) for length in footprint.shape]
    padded = np.pad(array, widths, modes.get(mode, mode), **options)
    windows = np.lib.stride_tricks.sliding_window_view(padded, footprint.shape)
    return np.sort(windows[..., footprint.astype(bool)], axis=-1)


FOOTPRINTS = {
    "even": np.ones((4, 2)),
    "ring": ball(3, 2) ^ np.pad(ball(2, 2), 1),
    "corner": np.eye(3)[::-1] * [0, 0, 1],
    "spread": np.outer(np.arange(81) % 40 == 0, np.arange(101) % 50 == 0),
    "disc": ball(12, 2),
    "box": np.ones((25, 22)),
    "line": np.ones((1, 301)),
    "column": np.ones((270, 1)),
    "scatter": np.random.default_rng(0).random((40, 33)) < 0.6,
}


@pytest.mark.parametrize(("name", "dtype", "mode"), sampled(list(FOOTPRINTS), PIXEL_TYPES, BORDERS))
def test_any_footprint_type_and_border(name, dtype, mode):
    array, footprint = noise((37, 71), dtype), FOOTPRINTS[name]
    expected = sorted_windows(array, footprint, mode, 1)
    options = {"footprint": footprint, "mode": mode, "cval": 1}
    assert_same_bits(vm.median(array, **options), expected[..., expected.shape[-1] // 2])
    for rank in (0, expected.shape[-1] // 5, -1):
        assert_same_bits(vm.rank(array, rank, **options), expected[..., rank])


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "theirs"),
    [
        ((9, 11, 37), "int16", {"radius": 2, "footprint": "ball"}, {"footprint": ball(2, 3)}),
        ((60, 70), "float32", {"footprint": FOOTPRINTS["spread"]}, None),
        ((21, 40), "uint8", {"size": (2, 5), "origin": (-1, 2)}, None),
    ],
)
def test_devices_agree_with_scipy(shape, dtype, options, theirs):
    array = noise(shape, dtype)
    expected = ndimage.median_filter(array, mode="nearest", **(theirs or options))
    assert_same_bits(everywhere(vm.median, array, **options), expected)


@pytest.mark.parametrize(
    ("shape", "size"),
    [((200, 530), (15, 11)), ((9, 12, 70), (5, 7, 9)), ((5, 9), (255, 255)), ((4, 6), (256, 129))],
)
def test_large_boxes_of_bytes(shape, size):
    array = noise(shape, "uint8") // 2 + (np.arange(shape[-1]) * 5 % 128).astype("uint8")
    expected = sorted_windows(array, np.ones(size), "reflect")
    for rank in (0, expected.shape[-1] // 2, -1):
        assert_same_bits(vm.rank(array, rank, size=size, mode="reflect"), expected[..., rank])


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
@pytest.mark.parametrize(("size", "channels"), [(3, 1), (5, 1), (3, 3), (5, 2)])
def test_small_medians_of_long_rows(dtype, size, channels):
    array = noise((21, 333, channels), dtype)
    if array.dtype.kind == "f":
        array[3:9, 100:200] = np.resize(
            [np.nan, -np.nan, np.inf, 1, np.nan, -np.inf, 2], (6, 100, 1)
        )
    for view in (array, array[::-1, 5:]):
        result = vm.median(vm.asimage(view, axes="yxc", copy=False), size=size, mode="wrap")
        expected = sorted_windows(view, np.ones((size, size, 1)), "wrap")
        assert_same_bits(result, expected[..., size**2 // 2])


def test_negative_zero_sorts_below_zero():
    array = np.where(noise((20, 300), "bool"), 0.0, -0.0).astype("float32")
    for radius in (1, 2, 3, 9):
        expected = ndimage.median_filter(np.signbit(array), 2 * radius + 1, mode="nearest")
        np.testing.assert_array_equal(np.signbit(vm.median(array, radius)), expected)


@pytest.mark.parametrize("axes", ["yx", "tz", "tzyx"])
def test_large_windows_keep_to_their_axes(axes):
    array = noise((4, 5, 6, 7, 2), "float32")
    size = 5 if len(axes) == 4 else 15
    result = vm.median(vm.asimage(array, axes="tzyxc"), size=size, axes=axes)
    expected = sorted_windows(array, np.ones([size if axis in axes else 1 for axis in "tzyxc"]))
    assert_same_bits(result, expected[..., expected.shape[-1] // 2])


def test_a_physical_ball_follows_the_spacing():
    array = noise((6, 20, 21), "uint16")
    z, y, x = np.ogrid[-1:2, -4:5, -4:5]
    footprint = (2 * z) ** 2 + (y / 2) ** 2 + (x / 2) ** 2 <= 4
    image = vm.asimage(array, spacing=(2, 0.5, 0.5), unit="mm")
    expected = ndimage.median_filter(array, footprint=footprint, mode="nearest")
    assert_same_bits(vm.median(image, "2mm", footprint="ball"), expected)


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("uint8", {"radius": 8}),
        ("uint16", {"radius": 1, "origin": 1}),
        ("float32", {"radius": 9, "footprint": "ball", "mode": "wrap"}),
        ("int16", {"size": (4, 6), "origin": (1, -2)}),
    ],
)
def test_tiles_and_pickles_keep_the_bits(dtype, options):
    array = noise((300, 700), dtype)
    image = pickle.loads(pickle.dumps(vm.median(vm.asimage(array), **options)))
    with vm.use(memory=array.nbytes // 2):
        assert "tiles: " in image.explain()
        tiled = np.asarray(image)
    assert_same_bits(tiled, vm.median(array, **options))


def test_an_empty_image_stays_empty():
    assert vm.median(np.zeros((40, 0), "uint8"), 20, footprint="ball").shape == (40, 0)


def test_nuclei(data):
    array = np.asarray(vm.read(data / "real" / "nuclei_2d_16bit.tif"))[:80, :90]
    expected = ndimage.median_filter(array, footprint=ball(15, 2), mode="nearest")
    assert_same_bits(vm.median(array, 15, footprint="ball"), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": 1024}, "radius is 1024, but must be small enough for a box of 4194304 voxels"),
        ({"size": 1_000_000}, "size is 1000000, but must be small enough"),
        ({"rank": 5, "footprint": "ball"}, "rank is 5, but must be from -5 to 4"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        vm.rank(noise((3, 4), "uint8"), **{"rank": 0, **options})
