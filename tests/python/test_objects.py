"""Connected objects against SciPy, scikit-image and SimpleITK, in one piece and in blocks."""

import pickle
import subprocess

import numpy as np
import pytest
from scipy import ndimage
from skimage import feature, filters, measure, segmentation

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, count, everywhere, sampled
from voxmill import ndimage as ours


def specks(shape, density=0.3, seed=0):
    return np.random.default_rng(seed).random(shape) < density


def clouds(shape, sigma=1.5, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), sigma)
    return (field / field.std()).astype(np.float32)


def numbered(mask, connectivity=1):
    return ndimage.label(mask, ndimage.generate_binary_structure(mask.ndim, connectivity))[0]


def in_blocks(image, memory="100KB"):
    with vm.use(memory=memory):
        assert "a merge of their seams" in image.explain()
        return np.asarray(image)


@pytest.mark.parametrize(
    ("shape", "connectivity"), sampled([(9, 40, 70), (130, 200), (5000,)], [1, 2, 3])
)
def test_label_gives_scipys_numbers(shape, connectivity):
    mask = specks(shape, 0.45 / connectivity)
    assert_same_bits(everywhere(vm.label, mask, connectivity), numbered(mask, connectivity))


@pytest.mark.parametrize("density", [0, 0.05, 0.3, 0.5, 1])
@pytest.mark.parametrize("shape", [(40, 130, 190), (3, 600, 500), (1_100_000,)])
def test_threads_share_a_frame(shape, density):
    mask = specks(shape, density)
    for connectivity in (1, 3):
        assert_same_bits(vm.label(mask, connectivity), numbered(mask, connectivity))


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_anything_but_zero_is_foreground_and_labels_stay_apart(dtype):
    values = np.random.default_rng(1).integers(0, 3, (6, 9, 70))
    array = (values * (-1 if np.dtype(dtype).kind in "if" else 1)).astype(dtype)
    assert_same_bits(vm.label(array), numbered(values))
    image = vm.asimage(array, labels=True)
    apart = measure.label(array != 0 if dtype == "bool" else values, connectivity=2)
    np.testing.assert_array_equal(vm.label(image, 2), apart)
    kept = segmentation.clear_border(
        measure.label(apart > 0 if dtype == "bool" else values, connectivity=1)
    )
    assert_same_bits(vm.clear_border(image, 1), np.where(kept > 0, array, 0).astype(dtype))


def test_odd_values():
    assert vm.label(np.array([np.nan, 1, -0.0, np.inf])).tolist() == [1, 1, 0, 2]
    wide = vm.asimage(np.array([1, 2**63 + 1, 2**63, 0], np.uint64), labels=True)
    assert np.asarray(vm.label(wide)).tolist() == [1, 2, 3, 0]
    assert np.asarray(vm.clear_border(wide)).tolist() == [0, 2**63 + 1, 2**63, 0]


def test_frames_are_numbered_on_their_own():
    mask = specks((2, 3, 12, 40, 2), 0.4)
    image = vm.asimage(mask, axes="tzyxc")
    volumes, slices = everywhere(lambda: (vm.label(image), vm.label(image, axes="yx")))
    across = np.asarray(vm.label(image, 2, axes="ty"))
    for t, c in np.ndindex(2, 2):
        assert_same_bits(volumes[t, ..., c], numbered(mask[t, ..., c]))
        assert_same_bits(slices[t, 1, ..., c], numbered(mask[t, 1, ..., c]))
        assert_same_bits(across[:, 2, :, 7 * t, c], numbered(mask[:, 2, :, 7 * t, c], 2))
    assert_same_bits(everywhere(lambda: vm.label(image)[1, 1:, 5:, 3:-1]), volumes[1, 1:, 5:, 3:-1])


STEPS = {
    "label": lambda x, **more: vm.label(x > 0.8, **more),
    "labels": lambda x, **more: vm.label(vm.asimage((x * 2).astype("int8"), labels=True), **more),
    "int64": lambda x, **more: vm.label(x > 1, dtype="int64", **more),
    "hysteresis": lambda x, **more: vm.hysteresis(x, 0.8, 2, **more),
    "fill_holes": lambda x, **more: vm.fill_holes(x > -1, **more),
    "fill_labels": lambda x, **more: vm.fill_holes(vm.label(x > -1), **more),
    "clear_border": lambda x, **more: vm.clear_border(vm.label(x > 1), **more),
    "remove_small": lambda x, **more: vm.remove_small(x > 1, 9, **more),
    "keep_largest": lambda x, **more: vm.keep_largest(x > 1.5, **more),
}


@pytest.mark.parametrize("shape", [(40, 0, 0), (0,), (1,), (1, 1, 1), (1, 7, 1)])
def test_empty_and_single_axes(shape):
    for step in [*STEPS.values(), vm.canny]:
        assert np.asarray(step(vm.asimage(np.full(shape, 3.0)))).shape == shape


@pytest.mark.parametrize("connectivity", [1, 2, 3])
@pytest.mark.parametrize("name", STEPS)
def test_blocks_give_what_one_piece_does(name, connectivity):
    field = clouds((37, 45, 300), 0.8)
    whole = STEPS[name](vm.asimage(field), connectivity=connectivity)
    parts = STEPS[name](vm.asimage(field), connectivity=connectivity)
    assert_same_bits(in_blocks(parts), whole)


def test_blocks_between_other_steps():
    field = clouds((2, 30, 40, 50, 2), 0.8)

    def chain():
        image = vm.asimage(field, axes="tzyxc")
        labels = vm.label(vm.threshold(image, above="otsu"))[1:, 3:]
        return vm.dilate(labels, 1) * 2 > vm.otsu(labels.astype("uint8"))

    assert_same_bits(in_blocks(chain(), "400KB"), chain())


def test_blocks_from_every_device():
    field = clouds((30, 40, 50))
    labels = everywhere(lambda: in_blocks(vm.label(vm.asimage(field) > 0.5), "200KB"))
    assert_same_bits(labels, numbered(field > 0.5))


def test_corners_join_across_blocks():
    mask = np.zeros((64, 64, 64), bool)
    mask[np.diag_indices(64, 3)] = True
    mask[np.arange(64), np.arange(64)[::-1], np.arange(64)[::-1]] = True
    assert_same_bits(in_blocks(vm.label(vm.asimage(mask), 3), "8KB"), numbered(mask, 3))


def test_a_reduction_before_blocks_is_not_cut_short_for_later_steps():
    field = clouds((3, 30, 40, 50))

    def chain():
        image = vm.asimage(field, axes="tzyx")
        bright = image > vm.otsu(image)
        return vm.label(bright[:1]) + bright[2:]

    assert_same_bits(in_blocks(chain()), chain())


def test_small_frames_stay_in_tiles():
    image = vm.asimage(specks((300, 20, 30)), axes="tyx")
    with vm.use(memory="200KB"):
        assert "seams" not in vm.label(image).explain()
        tiled = np.asarray(vm.label(image))
    assert_same_bits(tiled, vm.label(image))


@pytest.mark.parametrize("memory", [None, "100KB"])
def test_labels_are_found_once_and_pickle(memory):
    mask = specks((30, 40, 50))
    labels = vm.label(vm.asimage(mask))
    assert_same_bits(pickle.loads(pickle.dumps(labels)), numbered(mask))
    with vm.use(memory=memory):
        assert_same_bits(labels[3], numbered(mask)[3])
        assert count(lambda: np.asarray(labels[20])) == 0
        assert "components" not in labels[20].explain()
    assert_same_bits(pickle.loads(pickle.dumps(labels)), numbered(mask))


def test_too_many_labels_is_an_error():
    mask = np.zeros((64, 64, 64), bool)
    mask[::16, ::8, ::8] = True

    def refused():
        with pytest.raises(ValueError, match="256 objects, but dtype uint8 holds at most 255"):
            vm.label(mask, dtype="uint8")
        return 0

    everywhere(refused)
    with vm.use(memory="100KB"):
        refused()
    mask[0, 0, 0] = False
    assert_same_bits(vm.label(mask, dtype="uint8"), numbered(mask).astype(np.uint8))


def test_a_frame_past_31_bits_goes_by_blocks():
    huge = vm.asimage(np.broadcast_to(True, (1100, 2048, 2048)), copy=False)
    with vm.use(memory="1000GB"):
        assert "a merge of their seams" in vm.label(huge).explain()


@pytest.mark.exhaustive
def test_an_object_past_32_bits():
    z = vm.asimage(np.isin(np.arange(1100), [0, 1, 1099]).reshape(-1, 1, 1), copy=False)
    mask = np.broadcast_to(np.asarray(z), (1100, 2048, 2048))
    with vm.use(memory="500MB"):
        labels = vm.label(vm.asimage(mask, copy=False))
        assert np.asarray(labels[:, -1, -1]).tolist() == [1, 1, *[0] * 1097, 2]


@pytest.mark.parametrize("memory", [None, "150KB"])
def test_stream(memory):
    frames = [specks((150, 200), 0.55, seed) for seed in range(3)]
    with vm.use(memory=memory):
        for result, frame in zip(vm.stream(vm.label, frames), frames, strict=True):
            assert_same_bits(result, numbered(frame))


@pytest.mark.parametrize("name", ["label", "clear_border", "keep_largest"])
def test_dask(name):
    pytest.importorskip("dask.array")
    image = vm.asimage(clouds((2, 30, 40, 70), 0.8), axes="tzyx")
    one, other = (STEPS[name](image - vm.otsu(image)).astype("uint8") for _ in range(2))
    for result in (one, vm.dilate(other, 1, mode="wrap") > vm.otsu(other)):
        lazy = result.to_dask((1, 16, 25, 70))
        assert sum(key[0].startswith("digest") for key in lazy.dask) > 2
        assert_same_bits(lazy.compute(scheduler="threads"), result)


@pytest.mark.parametrize("shape", [(80, 90), (20, 30, 40)])
def test_hysteresis(shape):
    field = clouds(shape)
    expected = filters.apply_hysteresis_threshold(field, 0.5, 2)
    assert 0 < expected.sum() < (field > 0.5).sum()
    assert_same_bits(everywhere(vm.hysteresis, field, 0.5, 2), expected)
    assert_same_bits(vm.hysteresis(field, np.full(shape, 0.5), 2), expected)


@pytest.mark.parametrize(("shape", "connectivity"), sampled([(60, 70), (20, 30, 40)], [1, 2]))
def test_cleaning(shape, connectivity):
    mask = clouds(shape, 1) > 1
    labels = numbered(mask, connectivity)
    sizes = np.bincount(labels.ravel()) * (np.arange(labels.max() + 1) > 0)
    structure = ndimage.generate_binary_structure(len(shape), connectivity)
    filled = ndimage.binary_fill_holes(~mask, structure)
    assert_same_bits(everywhere(vm.fill_holes, ~mask, connectivity), filled)
    rim = np.pad(np.zeros([n - 2 for n in shape], bool), 1, constant_values=True)
    inner = mask & ~np.isin(labels, labels[rim])
    assert_same_bits(vm.clear_border(mask, connectivity), inner)
    assert_same_bits(
        everywhere(vm.remove_small, mask, 5, connectivity=connectivity), sizes[labels] >= 5
    )
    assert_same_bits(
        vm.keep_largest(mask * np.uint8(7), connectivity), (labels == sizes.argmax()) * np.uint8(7)
    )
    image = vm.label(vm.asimage(mask), connectivity)
    assert_same_bits(vm.remove_small(image, 5), labels * (sizes[labels] >= 5))


@pytest.mark.parametrize(
    ("shape", "connectivity"), [((90, 100), 1), ((90, 100), 2), ((9, 30, 40), 1)]
)
def test_holes_take_the_one_label_around_them(shape, connectivity):
    labels = (np.where(clouds(shape, 4) > 0, 7, -2) * (clouds(shape, 0.7, 1) < 1)).astype(np.int16)
    structure = ndimage.generate_binary_structure(len(shape), connectivity)
    filled = ndimage.binary_fill_holes(labels, structure)
    result = vm.fill_holes(vm.asimage(labels, labels=True), connectivity)
    assert result.labels
    assert np.count_nonzero(labels) < np.count_nonzero(result) < filled.sum()
    holes = numbered(filled & (labels == 0), connectivity)
    expected = labels.copy()
    for k in range(1, holes.max() + 1):
        around = set(labels[ndimage.binary_dilation(holes == k, structure)]) - {0}
        expected[holes == k] = around.pop() if len(around) == 1 else 0
    assert_same_bits(result, expected)


def test_the_first_of_the_largest_stays():
    mask = np.zeros((40, 50, 60), bool)
    mask[1, 30, 5:7] = mask[1:3, 40, 1] = mask[30, 2, 3:5] = mask[0, 0, 0] = True
    for result in (vm.keep_largest(mask), in_blocks(vm.keep_largest(vm.asimage(mask)))):
        assert np.argwhere(result).tolist() == [[1, 30, 5], [1, 30, 6]]


def test_physical_sizes():
    mask = np.zeros((3, 5, 9), bool)
    mask[1, 1, :4] = mask[1, 3, :3] = True
    image = vm.asimage(mask, spacing=(2.5, np.float32(0.7), np.float32(0.7)), unit="mm")
    for size, axes in [("4.9mm3", None), ("0.004cm3", None), ("1.96mm2", "yx")]:
        assert np.asarray(vm.remove_small(image, size, axes=axes)).sum() == 4
    for size in ("4.9ul", "4.9 \u00b5L", "0.0049ml", "4.9e-6l"):
        assert np.asarray(vm.remove_small(image, size)).sum() == 4
    for size in ("4.91mm3", "4.91ul", "0.00491ml", "4.91e-6l"):
        assert np.asarray(vm.remove_small(image, size)).sum() == 0


def test_region_grow():
    image = (clouds((12, 30, 40), 2) * 40).astype(np.int8)
    seed = (5, 10, 20)
    expected = segmentation.flood(image.astype(int), seed, connectivity=1, tolerance=25)
    assert 1 < expected.sum() < image.size
    assert_same_bits(everywhere(vm.region_grow, image, seed=seed, tolerance=25), expected)
    assert_same_bits(vm.region_grow(image / 2, seed=seed, tolerance=12.5), expected)
    seeds = np.zeros(image.shape, bool)
    seeds[seed] = True
    low, high = int(image[seed]) - 25, int(image[seed]) + 25
    assert_same_bits(vm.region_grow(image, seeds=seeds, low=low, high=high), expected)
    assert not vm.region_grow(image, seed=seed, low=high).any()


@pytest.mark.parametrize("sigma", [1, 2.5])
def test_canny_is_scikit_images(sigma):
    # That never marks the outermost pixels, so they are flat here.
    image = np.pad(clouds((90, 110), 2).astype(float), 16)
    expected = feature.canny(image, sigma, 8 * 0.05, 8 * 0.15, mode="nearest")
    assert expected.sum() > 500
    assert_same_bits(vm.canny(image, sigma, low=0.05, high=0.15), expected)


def ball(spacing):
    """A ball of radius 12, and each voxel's distance from its surface."""
    grids = np.ix_(*((np.arange(36 / step) * step - 17.8) for step in spacing))
    gap = np.sqrt(sum(grid**2 for grid in grids)) - 12
    return (100 / (1 + np.exp(2 * gap))).astype(np.float32), gap


def test_canny_finds_simpleitks_surface():
    sitk = pytest.importorskip("SimpleITK")
    image, gap = ball((1, 1, 1))
    edges = everywhere(vm.canny, image, 1.5, low=5, high=10)
    itks = sitk.CannyEdgeDetection(sitk.GetImageFromArray(image), 5, 10, [1.5**2] * 3)
    theirs = sitk.GetArrayFromImage(itks) > 0
    for one, other in [(edges, theirs), (theirs, edges)]:
        assert other.any()
        assert ndimage.distance_transform_edt(~other)[one].max() < 1.5
    assert abs(gap[edges]).max() < 1.1
    assert vm.fill_holes(edges)[18, 18, 18]


def test_canny_in_physical_units():
    image, gap = ball((2, 0.5, 0.5))
    image = vm.asimage(image, spacing=(2, 0.5, 0.5), unit="mm")
    # The steepest slope is near 23 for each mm, but twice that for each voxel along z.
    edges = vm.canny(image, "1.5mm", low=10, high=15)
    assert not np.asarray(vm.canny(image, "1.5mm", high=30)).any()
    assert abs(gap[np.asarray(edges)]).max() < 1.5
    assert np.asarray(vm.fill_holes(edges))[9, 36, 36]
    assert_same_bits(in_blocks(vm.canny(image, "1.5mm"), "300KB"), vm.canny(image, "1.5mm"))


def test_canny_of_a_step_is_one_voxel_thick():
    image = np.zeros((20, 30), np.uint8)
    assert not vm.canny(image).any()
    image[:, 10:] = 200
    for sigma in (0, 1):
        assert vm.canny(image, sigma).sum(axis=1).tolist() == [1] * 20
    spoilt = image.astype(np.float32)
    spoilt[3, 25], spoilt[15, 25] = np.nan, np.inf
    assert_same_bits(vm.canny(spoilt), vm.canny(image))


def test_a_structure_is_given_as_any_footprint():
    mask = specks((12, 13), 0.5)
    for given, structure in [
        ("0,1,0/0,1,0/0,1,0", [[0, 1, 0]] * 3),
        ("box", np.ones((3, 3))),
        ("ball", None),
        (np.zeros((3, 3)), np.zeros((3, 3))),
    ]:
        assert_same_bits(vm.label(mask, structure=given), ndimage.label(mask, structure)[0])


@pytest.mark.parametrize("shape", [(9, 10, 11), (1, 10, 11)])
def test_ndimage_fills_holes(shape):
    mask = specks(shape, 0.7)
    for options in [
        {},
        {"structure": np.ones((3, 3, 3))},
        {"axes": (1, 2)},
        {"structure": [[1, 1, 0], [0, 1, 0]], "axes": (0, 2)},
        {"origin": (0, 1, 0)},
    ]:
        expected = ndimage.binary_fill_holes(mask, **options)
        assert_same_bits(ours.binary_fill_holes(mask, **options), expected)


def test_ndimage_label():
    mask = specks((4, 5, 6, 7), 0.4)
    half = specks((3, 3, 3, 3), 0.1)
    for structure in (None, half | np.flip(half)):
        expected, objects = ndimage.label(mask, structure)
        assert_same_bits(ours.label(mask, structure), (expected, objects))
        target = np.empty(mask.shape, np.float32)
        assert ours.label(mask, structure, target) == objects
        np.testing.assert_array_equal(target, expected)
    with pytest.raises(RuntimeError, match="insufficient bit-depth"):
        ours.label(np.arange(600) % 2, output=np.uint8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: vm.label(x, 0), "label: connectivity is 0"),
        (lambda x: vm.label(x, dtype="float32"), "dtype is float32, but must be an integer"),
        (lambda x: vm.label(x, structure=np.ones((3, 5))), "structure is an array of 3x5"),
        (lambda x: vm.label(x, structure=np.tri(3)), "not symmetric"),
        (lambda x: vm.hysteresis(x, 2, 1), "low is 2, but must be at most high"),
        (lambda x: vm.hysteresis(x, np.nan, 1), "low is nan"),
        (lambda x: vm.canny(x, low=2, high=1), "canny: low is 2"),
        (lambda x: vm.canny(x, "1mm"), "no spacing"),
        (lambda x: vm.remove_small(x, "1mm2"), "no spacing"),
        (lambda x: vm.remove_small(x, "1mm"), "min_size"),
        (lambda x: vm.remove_small(x, -1), "at least 0"),
        (lambda x: vm.region_grow(x, seed=(4, 0)), "from 0 to 3 along y"),
        (lambda x: vm.region_grow(x, seed=1), "2 indices"),
        (lambda x: vm.region_grow(x, low=1), "seed or seeds"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(vm.asimage(np.zeros((4, 5))))


def test_command_line(cli, tmp_path):
    field = clouds((20, 30, 40))
    vm.write(vm.asimage(field, spacing=2, unit="mm"), tmp_path / "in.nii")
    words = "read in.nii ! hysteresis --low 1 --high 2 ! remove_small --min-size 400mm3 ! label"
    subprocess.run([cli, *words.split(), "!", "write", "out.nii"], cwd=tmp_path, check=True)
    expected = vm.label(vm.remove_small(vm.hysteresis(field, 1, 2), 50))
    assert_same_bits(vm.read(tmp_path / "out.nii"), expected)


def test_real_nuclei(data):
    mask = vm.threshold(vm.gaussian(vm.read(data / "real" / "nuclei_3d.tif"), 1), above="otsu")
    assert_same_bits(vm.label(mask), numbered(np.asarray(mask)))
    assert_same_bits(vm.fill_holes(mask), ndimage.binary_fill_holes(np.asarray(mask)))
