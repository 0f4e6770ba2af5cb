"""The watershed against scikit-image and closed forms, and the splitting of round objects."""

import pickle
import re

import numpy as np
import pytest
from scipy import ndimage
from skimage import morphology, segmentation

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, everywhere, noise, sampled


@pytest.fixture(autouse=True)
def on_the_cpu():
    with vm.use(device="cpu"):
        yield


def clouds(shape, seed=0):
    """Smooth heights that all differ."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), 1.5)
    return field.argsort(None).argsort().reshape(shape).astype(np.float32)


def scattered(shape, count=12, seed=0):
    markers = np.zeros(shape, np.int32)
    places = np.random.default_rng(seed).choice(markers.size, count, replace=False)
    markers.flat[places] = np.arange(1, count + 1)
    return markers


def two_balls(direction, radius, apart, spacing=1):
    """Their mask, markers at their centres, and the signed distance from their midplane."""
    axis = np.asarray(direction) / np.linalg.norm(direction)
    shape = np.ceil((2 * radius + apart * abs(axis) + 5) / spacing).astype(int)
    points = (np.moveaxis(np.indices(shape), 0, -1) - shape / 2 + 0.3) * spacing
    gaps = [np.linalg.norm(points + side * apart / 2 * axis, axis=-1) for side in (1, -1)]
    markers = np.zeros(shape, np.int32)
    markers.flat[[gap.argmin() for gap in gaps]] = 1, 2
    return np.minimum(*gaps) <= radius, markers, points @ axis


def stray(labels, markers, side):
    """How far past the midplane either of two labels reaches."""
    first, second = (labels == labels[markers == k] for k in (1, 2))
    assert np.array_equal(first ^ second, labels > 0)
    return max(side[first].max(), -side[second].min())


DIRECTIONS = [(0, 1), (1, 1), (2, -5), (1, 0, 0), (0, 1, -1), (1, 1, 1), (-2, 3, 7), (5, -4, 1)]


@pytest.mark.parametrize(
    ("shape", "connectivity", "masked"),
    sampled([(12, 30, 40), (90, 130), (900,)], [1, 2, 3], [False, True]),
)
def test_distinct_heights_give_scikit_images_labels(shape, connectivity, masked):
    image, markers = clouds(shape), scattered(shape)
    mask = clouds(shape, 1) > image.size / 4 if masked else None
    options = {"mask": mask, "connectivity": min(connectivity, len(shape))}
    expected = segmentation.watershed(image, markers, **options)
    assert_same_bits(vm.watershed(image, markers, **options), expected)
    del options["mask"]
    assert_same_bits(vm.watershed(image, **options), segmentation.watershed(image, **options))


def test_devices_agree_on_terraces():
    image, markers = clouds((9, 30, 40)) // 1500, scattered((9, 30, 40))
    labels = everywhere(vm.watershed, image, markers, mask=image != 3)
    assert np.array_equal(labels == 0, segmentation.watershed(image, markers, mask=image != 3) == 0)


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_only_the_order_of_heights_counts(dtype):
    image, markers = noise((20, 45), dtype), scattered((20, 45))
    if image.dtype.kind in "iu":
        limits = np.iinfo(dtype)
        image[3], image[7:9] = limits.min, limits.max
        image[9:11] = limits.max - (1 if image.itemsize < 8 else 2)
    ranks = np.unique(image, return_inverse=True)[1].reshape(image.shape).astype(np.float32)
    for given in (markers, None):
        assert_same_bits(vm.watershed(image, given), vm.watershed(ranks, given))


@pytest.mark.parametrize("dtype", PIXEL_TYPES[1:])
def test_markers_keep_their_values_and_type(dtype):
    image, markers = clouds((20, 45)), scattered((20, 45))
    values = noise(13, dtype)
    values[0] = 0
    assert_same_bits(vm.watershed(image, values[markers]), values[vm.watershed(image, markers)])


@pytest.mark.parametrize("connectivity", [1, 2])
def test_a_mask_of_markers_is_numbered(connectivity):
    image, mask = clouds((40, 50)), clouds((40, 50), 2) > 500
    seeds = clouds((40, 50), 1) > 1800
    structure = ndimage.generate_binary_structure(2, connectivity)
    numbers = ndimage.label(seeds & mask, structure)[0]
    assert_same_bits(
        vm.watershed(image, seeds, mask=mask.astype("uint8"), connectivity=connectivity),
        segmentation.watershed(image, numbers, connectivity, mask=mask),
    )


@pytest.mark.parametrize("connectivity", [1, 2])
def test_regional_minima_are_the_default_markers(connectivity):
    image = clouds((50, 60)) // 400
    structure = ndimage.generate_binary_structure(2, connectivity)
    minima = ndimage.label(morphology.local_minima(image, connectivity=connectivity), structure)[0]
    expected = vm.watershed(image, minima, connectivity=connectivity)
    assert_same_bits(vm.watershed(image, connectivity=connectivity), expected)
    assert np.array_equal(vm.watershed(image, mask=image > 3) > 0, image > 3)
    assert (vm.watershed(np.zeros((4, 5))) == 1).all()


def test_nan_floods_last_and_the_zeros_are_equal():
    image = np.array([0, 1, np.nan, np.inf, 5, 0, np.nan, 3], np.float32)
    assert vm.watershed(image, np.array([1, 0, 0, 0, 0, 2, 0, 0])).tolist() == [1] * 3 + [2] * 5
    zeros = np.array([0.0, -0.0, -0.0, -0.0, -0.0, 0.0, 0.0, 0.0])
    assert vm.watershed(zeros, np.array([1, 0, 0, 0, 0, 0, 0, 2])).tolist() == [1] * 4 + [2] * 4


@pytest.mark.parametrize(("connectivity", "norm"), [(1, 1), (3, np.inf)])
def test_a_flat_image_divides_by_distance(connectivity, norm):
    markers = scattered((30, 140, 150), 6)
    points = np.moveaxis(np.indices(markers.shape, np.float32), 0, -1)
    gaps = np.stack([np.linalg.norm(points - points[markers == k + 1], norm, -1) for k in range(6)])
    labels = vm.watershed(np.zeros(markers.shape, "uint8"), markers, connectivity=connectivity)
    assert np.array_equal(np.take_along_axis(gaps, labels[None] - 1, 0)[0], gaps.min(0))


def test_a_plateau_is_measured_within_the_mask():
    mask = np.ones((3, 40), bool)
    mask[1, :-1] = False
    markers = np.zeros(mask.shape, int)
    markers[0, 0], markers[2, 29] = 1, 2
    labels = vm.watershed(mask, markers, mask=mask)
    assert labels[0].tolist() == [1] * 26 + [2] * 14
    assert (labels[2] == 2).all()


@pytest.mark.parametrize("slope", [(1, 0), (1, 1), (1, -1), (1, 1, 1), (-1, 1, -1), (0, 1, -1)])
@pytest.mark.parametrize("is_flat", [False, True])
def test_ties_bring_no_drift(slope, is_flat):
    """Each voxel of a plane across a ramp is a marker, and the ramp drains straight down to it."""
    points = np.moveaxis(np.indices((41,) * len(slope)), 0, -1) - 20
    ramp = points @ slope
    markers = np.where(ramp == -18, 1 + np.arange(ramp.size).reshape(ramp.shape), 0)
    labels = vm.watershed(ramp * (not is_flat), markers)
    near = (abs(points) < 3).all(-1)
    ends = points.reshape(-1, len(slope))[labels[near] - 1]
    feet = points[near] - np.outer(ramp[near] + 18, slope) / np.dot(slope, slope)
    assert abs(ends - feet).max() < 1


def test_a_ramp_drains_along_faces_before_corners():
    markers = np.zeros((30, 50), int)
    markers[0] = np.arange(1, 51)
    labels = vm.watershed(np.indices(markers.shape)[0], markers, connectivity=2)
    assert (labels == markers[0]).all()


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_touching_balls_part_at_their_midplane(direction):
    mask, markers, side = two_balls(direction, 12, 23.5)
    labels = vm.watershed(-ndimage.distance_transform_edt(mask), markers, mask=mask)
    assert stray(labels, markers, side) <= 1


def test_frames_are_flooded_apart():
    image, markers = clouds((2, 3, 20, 30, 2)) // 500, scattered((20, 30))
    stack = vm.asimage(image, axes="tzyxc")
    planes = vm.asimage(np.stack([markers] * 3), axes="zyx")
    labels = vm.watershed(stack, planes, axes="yx")
    assert labels.labels
    for t, z, c in np.ndindex(2, 3, 2):
        expected = vm.watershed(image[t, z, ..., c], markers)
        assert_same_bits(np.asarray(labels)[t, z, ..., c], expected)
    assert_same_bits(pickle.loads(pickle.dumps(labels))[1, 1:, 4:9], np.asarray(labels)[1, 1:, 4:9])


@pytest.mark.parametrize("shape", [(0,), (40, 0, 0), (1,), (1, 1, 1), (5, 1, 1)])
def test_empty_and_thin_images(shape):
    ones = np.ones(shape, np.int32)
    assert_same_bits(vm.watershed(ones), ones)
    assert_same_bits(vm.watershed(ones, ones), ones)
    assert_same_bits(vm.watershed(ones, 0 * ones), 0 * ones)
    assert_same_bits(vm.split_touching(ones), ones)
    assert_same_bits(vm.split_touching(0 * ones), 0 * ones)


@pytest.mark.parametrize("connectivity", [1, 3])
def test_a_budget_changes_nothing(connectivity):
    shape = (20, 50, 70)
    image, markers = vm.asimage(clouds(shape) // 20_000), vm.asimage(scattered(shape))
    mask = vm.asimage(clouds(shape, 1) > 30_000)
    for make in (
        lambda: vm.watershed(image, markers, mask=mask, connectivity=connectivity),
        lambda: vm.watershed(image, connectivity=connectivity),
        lambda: vm.split_touching(mask, connectivity=connectivity),
    ):
        expected = np.asarray(make())
        with vm.use(memory="1MB"):
            assert re.search("drainage.* blocks", make().explain())
            assert_same_bits(make(), expected)


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("apart", [15, 19, 23])
def test_split_touching_cuts_at_the_midplane(direction, apart):
    mask, markers, side = two_balls(direction, 12, apart)
    labels = vm.split_touching(mask)
    assert np.array_equal(labels > 0, mask)
    assert stray(labels, markers, side) <= 1


@pytest.mark.parametrize("direction", [(1, 2), (-3, 1), (5, 4)])
def test_a_wide_neck_is_cut_as_well(direction):
    mask, markers, side = two_balls(direction, 100, 150)
    assert stray(vm.split_touching(mask), markers, side) <= 1


def test_split_touching_follows_the_spacing():
    spacing = np.array([2, 0.5, 0.5])
    mask, markers, side = two_balls((1, 1, 0), 10, 16, spacing)
    image = vm.asimage(mask, spacing=tuple(spacing), unit="um")
    assert stray(np.asarray(vm.split_touching(image)), markers, side) <= 2
    assert np.asarray(vm.split_touching(image, h="2um")).max() == 2
    assert np.asarray(vm.split_touching(image, h="5um")).max() == 1


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_an_ellipsoid_stays_whole(direction):
    axis = np.asarray(direction) / np.linalg.norm(direction)
    points = np.moveaxis(np.indices((47,) * len(axis)), 0, -1) - 23.2
    mask = (points**2).sum(-1) - 0.84 * (points @ axis) ** 2 <= 8**2
    assert_same_bits(vm.split_touching(mask), mask.astype(np.int32))


def test_specks_are_kept_and_numbered_as_label_does():
    mask = np.random.default_rng(0).random((60, 70)) < 0.3
    for connectivity in (1, 2):
        labels = vm.split_touching(mask, h=3, connectivity=connectivity)
        assert_same_bits(labels, vm.label(mask, connectivity))


def test_the_thickness_of_a_single_slice_changes_no_cut():
    mask = clouds((1, 60, 60)) > 1500
    thin = vm.asimage(mask, spacing=(1, 30, 30), unit="um")
    assert_same_bits(vm.split_touching(thin), vm.split_touching(mask))


def test_split_touching_joins_no_labels():
    mask, markers, side = two_balls((0, 1), 12, 20)
    labels = np.where(mask, np.uint8(9), np.uint8(0))
    labels[:, -10:][labels[:, -10:] == 0] = 200
    parts = np.asarray(vm.split_touching(vm.asimage(labels, labels=True)))
    assert stray(parts * mask, markers, side) <= 1
    assert not set(parts[mask]) & set(parts[~mask])


def test_real_nuclei_are_found(data):
    truth = np.asarray(vm.read(data / "real" / "nuclei_2d_dsb2018_labels.tif"))
    nuclei = np.unique(truth)[1:]
    for image in (vm.asimage(truth > 0), vm.asimage(truth, labels=True)):
        labels = np.asarray(vm.split_touching(image))
        shared = np.zeros((truth.max() + 1, labels.max() + 1))
        np.add.at(shared, (truth, labels), 1)
        unions = shared.sum(0) + shared.sum(1)[:, None] - shared
        assert (shared > unions / 2)[nuclei].sum() >= 0.96 * max(len(nuclei), labels.max())


@pytest.mark.exhaustive
def test_split_touching_gives_the_same_on_every_device():
    everywhere(vm.split_touching, clouds((9, 30, 40)) > 5000)


def test_refusals():
    image = np.zeros((4, 5))
    with pytest.raises(ValueError, match="watershed: the images must share a grid"):
        vm.watershed(image, np.zeros((4, 6), int))
    with pytest.raises(ValueError, match="watershed: connectivity is 0"):
        vm.watershed(image, connectivity=0)
    with pytest.raises(ValueError, match="split_touching: h is -1"):
        vm.split_touching(image, h=-1)
    with pytest.raises(ValueError, match="split_touching: h is 1mm, but the image has no spacing"):
        vm.split_touching(image, h="1mm")
