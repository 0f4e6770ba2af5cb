"""`reconstruct` and `h_maxima` against scikit-image, and `binary_propagation` against SciPy."""

import pickle

import numpy as np
import pytest
from scipy import ndimage
from skimage import morphology

import voxmill as vm
import voxmill.ndimage
from support import PIXEL_TYPES, assert_same_bits, everywhere, noise, sampled

SHAPES = [(7, 19, 70), (45, 131), (300,), (1, 30, 1), (5, 70, 2)]


def structure(rank, connectivity):
    return ndimage.generate_binary_structure(rank, connectivity or rank)


def by_ranks(seed, mask, method="dilation", connectivity=None):
    """scikit-image computes in floats, which hold the ranks of any values."""
    seed = np.minimum(seed, mask) if method == "dilation" else np.maximum(seed, mask)
    values, ranks = np.unique(np.stack([seed, mask]), return_inverse=True)
    seed, mask = ranks.reshape(2, *mask.shape).astype(float)
    result = morphology.reconstruction(seed, mask, method, structure(mask.ndim, connectivity))
    return values[result.astype(int)]


def pair(shape, dtype, method="dilation"):
    seed, mask = noise(shape, dtype, 1), noise(shape, dtype)
    none = seed.min() if method == "dilation" else seed.max()
    return np.where(np.random.default_rng(2).random(shape) < 0.02, seed, none), mask


def snake(shape):
    """A path through every other row of every other plane, and each voxel's place along it."""
    rows = [(z, y) for z in range(0, shape[0], 2) for y in range(0, shape[1], 2)[:: 1 - z % 4]]
    places = np.zeros(shape, np.uint32)
    for k, (z, y) in enumerate(rows):
        way = 1 - k % 2 * 2
        places[z, y, ::way] = np.arange(shape[2]) + k * (shape[2] + 1) + 1
        if k + 1 < len(rows):
            turn = (z + rows[k + 1][0]) // 2, (y + rows[k + 1][1]) // 2, -1 + k % 2
            places[turn] = (k + 1) * (shape[2] + 1)
    return places


@pytest.mark.parametrize(
    ("dtype", "shape", "method", "connectivity"),
    sampled(PIXEL_TYPES, SHAPES, ["dilation", "erosion"], [None, 1, 2]),
)
def test_reconstruct_equals_scikit_image(dtype, shape, method, connectivity):
    seed, mask = pair(shape, dtype, method)
    with vm.use(device="cpu"):
        result = vm.reconstruct(seed, mask, method=method, connectivity=connectivity)
    assert_same_bits(result, by_ranks(seed, mask, method, connectivity))


def test_noise_on_every_device():
    seed, mask = pair((20, 100, 110), "uint32")
    result = everywhere(vm.reconstruct, seed, mask, connectivity=1)
    assert_same_bits(result, by_ranks(seed, mask, connectivity=1))


@pytest.mark.parametrize(("dtype", "connectivity"), sampled(["uint8", "int16", "float64"], [2, 3]))
def test_a_maze_that_sweeps_cannot_finish(dtype, connectivity):
    walls = snake((13, 41, 30)) == 0
    mask = (noise(walls.shape, "uint8") // 8 + np.where(walls, 0, 30)).astype(dtype)
    seed = np.zeros_like(mask)
    seed[0, 0, 0] = mask[0, 0, 0] = 99
    with vm.use(device="cpu"):
        result = vm.reconstruct(seed, mask, connectivity=connectivity)
    assert_same_bits(result, by_ranks(seed, mask, connectivity=connectivity))


@pytest.mark.parametrize("relief", ["flat", "rising", "falling", "rough"])
def test_a_long_path(relief):
    places = snake((41, 41, 100))
    along = np.argsort(places, axis=None)[-int(places.max()) :]
    heights = {
        "flat": np.full(along.size, 7),
        "rising": np.arange(along.size) + 1,
        "falling": np.arange(along.size, 0, -1),
        "rough": np.arange(along.size, 0, -1)
        + np.random.default_rng(0).integers(0, 99, along.size),
    }[relief]
    seed, mask, expected = np.zeros((3, *places.shape), np.uint32)
    mask.flat[along] = heights
    seed.flat[along[0]] = heights[0]
    expected.flat[along] = np.minimum.accumulate(heights)
    assert_same_bits(everywhere(vm.reconstruct, seed, mask, connectivity=1), expected)


@pytest.mark.parametrize(("axes", "memory"), [("zyx", "300kB"), ("yx", "60kB"), ("tz", "300kB")])
def test_frames_budgets_and_pickles(axes, memory):
    seed, mask = pair((2, 12, 50, 70, 2), "float32", "erosion")
    images = [vm.asimage(array, axes="tzyxc") for array in (seed, mask)]
    footprint = np.ones([3 if axis in axes else 1 for axis in "tzyxc"], bool)
    expected = morphology.reconstruction(np.maximum(seed, mask), mask, "erosion", footprint)
    for budget in (None, memory):
        with vm.use(device="cpu", memory=budget):
            result = pickle.loads(
                pickle.dumps(vm.reconstruct(*images, method="erosion", axes=axes))
            )
            assert_same_bits(result[1:, 3:, :, 5:9], expected[1:, 3:, :, 5:9])
            assert_same_bits(result, expected)


def test_nan_is_no_seed_and_a_wall():
    seed = np.float32([9, np.nan, 0, 0, 0, 0, np.nan])
    mask = np.float32([4, 5, 3, np.nan, 6, np.nan, 2])
    expected = np.float32([4, 4, 3, np.nan, 0, np.nan, np.nan])
    assert_same_bits(vm.reconstruct(seed, mask), expected)
    assert_same_bits(vm.reconstruct(-seed, -mask, method="erosion"), -expected)


def test_types_mix_and_a_seed_repeats_over_time():
    seed, mask = noise((9, 11), "int8"), noise((3, 9, 11), "uint8")
    result = vm.reconstruct(vm.asimage(seed), vm.asimage(mask, axes="tyx"))
    expected = [by_ranks(seed.astype("int16"), frame.astype("int16")) for frame in mask]
    assert_same_bits(result, np.stack(expected))


def test_labels_keep_their_seeded_objects():
    labels = vm.asimage(np.int32([[3, 3, 5, 5, 0, 3]]), labels=True)
    result = vm.reconstruct(vm.asimage(np.bool_([[0, 1, 0, 0, 1, 0]])), labels)
    assert_same_bits(result, np.int32([[3, 3, 0, 0, 0, 0]]))
    with pytest.raises(ValueError, match="reconstruct: method is erosion"):
        vm.reconstruct(labels, labels, method="erosion")


@pytest.mark.parametrize("shape", [(0, 4), (40, 0, 0), (1, 1, 1)])
def test_empty_and_single(shape):
    image = np.full(shape, 3, np.uint16)
    assert_same_bits(vm.reconstruct(image - 1, image), image - 1)
    assert_same_bits(vm.h_maxima(image, 1), np.zeros(shape, bool))


@pytest.mark.parametrize(
    ("dtype", "shape", "h", "connectivity"),
    sampled(["uint8", "int16", "float32", "float64"], SHAPES, [1, 2.5, 40, 0.1], [None, 1]),
)
def test_h_maxima_equals_scikit_image(dtype, shape, h, connectivity):
    image = (noise(shape, "uint8") // 3 * (0.1 if "float" in dtype and h < 1 else 1)).astype(dtype)
    exact = image if "float" in dtype else image.astype(float) + 1000
    expected = morphology.h_maxima(exact, h, structure(len(shape), connectivity))
    with vm.use(device="cpu"):
        assert_same_bits(vm.h_maxima(image, h, connectivity=connectivity), expected > 0)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int64", "uint64"])
def test_h_maxima_at_the_ends_of_a_type(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    image = np.array([low + 2, low, high, high - 2, high - 1, low, low + 3], dtype)
    for h, peaks in ((1, [0, 2, 4, 6]), (2, [0, 2, 6]), (3, [2, 6]), (255, [2]), (1e30, [])):
        assert np.flatnonzero(vm.h_maxima(image, h)).tolist() == peaks


def test_h_maxima_of_nan_and_infinity():
    image = np.float32([0, np.inf, np.inf, 1, 5, np.nan, 3, 2, -np.inf, 9])
    assert np.flatnonzero(everywhere(vm.h_maxima, image, 2)).tolist() == [1, 2, 4, 6, 9]
    assert not vm.h_maxima(np.float32([np.inf, np.inf]), 1).any()


@pytest.mark.parametrize("axes", ["yx", "zy", "x"])
def test_h_maxima_measures_each_frame(axes):
    image = noise((6, 7, 8), "uint8") // 16 + 100
    image[2], image[:, :, 3] = 120, 120
    moved = ["zyx".index(axis) for axis in axes], range(-len(axes), 0)
    frames = np.moveaxis(image, *moved)
    expected = [
        morphology.h_maxima(one, 9) for one in frames.reshape(-1, *frames.shape[-len(axes) :])
    ]
    result = np.moveaxis(vm.h_maxima(image, 9, axes=axes), *moved)
    assert_same_bits(result, np.reshape(expected, frames.shape) > 0)


@pytest.mark.parametrize("h", [0, -1, np.nan, np.inf])
def test_h_must_be_positive(h):
    with pytest.raises(ValueError, match="h_maxima: h is"):
        vm.h_maxima(np.zeros((3, 3)), h)


@pytest.mark.parametrize("border_value", [0, 1])
@pytest.mark.parametrize("window", [None, np.ones((3, 3)), [[0, 1, 1], [0, 1, 0], [1, 0, 0]]])
def test_binary_propagation_equals_scipy(window, border_value):
    seeds, mask = noise((30, 41), "uint8") < 3, noise((30, 41), "uint8", 1) < 110
    with vm.use(device="cpu"):
        result = vm.ndimage.binary_propagation(seeds, window, mask, border_value=border_value)
    expected = ndimage.binary_propagation(seeds, window, mask, border_value=border_value)
    assert_same_bits(result, expected)
