"""Skeletons against topology, closed forms and scikit-image, in one piece and in rounds."""

import pickle
import subprocess

import numpy as np
import pytest
from scipy import ndimage
from skimage import measure, morphology

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, everywhere, sampled


def clouds(shape, sigma, share=0.5, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), sigma)
    return field < np.quantile(field, share)


def topology(mask):
    """Objects, parts of the background and the Euler number, which together give the tunnels."""
    mask = np.pad(mask, 1)
    objects = ndimage.label(mask, np.ones((3,) * mask.ndim))[1]
    return objects, ndimage.label(~mask)[1], measure.euler_number(mask, mask.ndim)


def count_ends(mask):
    around = ndimage.correlate(mask.astype(int), np.ones((3,) * mask.ndim, int), mode="constant")
    return (around[mask] == 2).sum()


def gaps(one, other):
    return ndimage.distance_transform_edt(~other)[one]


def along_and_across(direction, side=48):
    """Each voxel's position along a line through the middle, and its distance from that."""
    points = np.moveaxis(np.indices((side,) * 3), 0, -1) - (side / 2 - np.array([0.7, 0.8, 0.1]))
    direction = np.divide(direction, np.linalg.norm(direction))
    along = points @ direction
    return along, np.linalg.norm(points - along[..., None] * direction, axis=-1)


@pytest.mark.parametrize(
    ("shape", "sigma", "share"), sampled([(30, 41, 70), (150, 203)], [0, 1, 3], [0.2, 0.5, 0.85])
)
def test_topology_is_kept(shape, sigma, share):
    mask = clouds(shape, sigma, share)
    lines = everywhere(vm.skeletonize, mask)
    assert not (lines & ~mask).any()
    assert topology(lines) == topology(mask)
    labels, objects = ndimage.label(mask, np.ones((3,) * mask.ndim))
    assert len(np.unique(labels[lines])) == objects
    assert_same_bits(vm.skeletonize(lines), lines)


@pytest.mark.parametrize("shape", [(12, 13, 14), (40, 41)])
def test_only_ends_of_lines_could_still_go(shape):
    lines = np.pad(vm.skeletonize(clouds(shape, 0.7, 0.6)), 1)
    for point in np.argwhere(lines):
        near = lines[tuple(slice(at - 1, at + 2) for at in point)]
        without = near.copy()
        without[(1,) * near.ndim] = False
        assert without.sum() == 1 or topology(without) != topology(near)


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 0, 1), (0, 1, 1), (1, 1, 1), (1, -2, 3)])
def test_a_tube_gives_its_axis_and_a_torus_its_circle(direction):
    along, across = along_and_across(direction)
    rough = 0.4 * np.random.default_rng(0).standard_normal(along.shape)
    to_axis = np.hypot(np.maximum(abs(along) - 16, 0), across)
    to_circle = np.hypot(along, across - 15)
    for distance, ends in [(to_axis, 2), (to_circle, 0)]:
        for mask in (distance < 5, ndimage.binary_opening(distance + rough < 5.3)):
            mask = ndimage.binary_fill_holes(mask)
            lines = vm.skeletonize(mask)
            assert count_ends(lines) <= ends + (mask != (distance < 5)).any()
            assert np.median(distance[lines]) < 1.2
            assert gaps(distance < 0.7, lines).mean() < 2
            if (theirs := morphology.skeletonize(mask)).any():
                assert np.median(gaps(lines, theirs)) < 1.5


@pytest.mark.parametrize("shape", [(2, 2), (4, 6), (2, 2, 2), (4, 4, 4), (6, 6, 20), (9, 9, 30)])
def test_a_box_leaves_a_line_in_its_middle(shape):
    points = np.argwhere(vm.skeletonize(np.ones(shape, bool)))
    assert 0 < len(points) <= shape[-1] - shape[0] + 3
    assert (abs(points[:, :-1] - (np.array(shape[:-1]) - 1) / 2) <= 0.5).all()


def test_a_coin_has_no_branches():
    along, across = along_and_across((1, 0, 0))
    assert vm.skeletonize((abs(along) < 2) & (across < 20)).sum() <= 3


def test_a_thin_line_stays_whole():
    mask = np.zeros((20, 30, 70), bool)
    steps = np.arange(70)
    mask[steps // 4, steps // 3, steps] = mask[19, :, 0] = mask[0, 29, 69] = True
    assert_same_bits(vm.skeletonize(mask), mask)


def test_more_cycles_than_a_byte_counts():
    lines = everywhere(vm.skeletonize, np.ones((561, 700), bool))
    rows, columns = lines.nonzero()
    assert set(rows) == {280}
    assert abs(columns.min() - 280) <= 1
    assert abs(columns.max() - 419) <= 1


def test_threads_share_a_frame():
    mask = np.pad(clouds((24, 100, 150), 3, 0.6), ((1, 1), (1, 1), (1, 1)))
    assert_same_bits(
        vm.skeletonize(np.tile(mask, (3, 2, 2))), np.tile(vm.skeletonize(mask), (3, 2, 2))
    )


@pytest.mark.parametrize("shape", [(20, 30, 70), (90, 140)])
def test_labels_thin_apart(shape):
    labels = (clouds(shape, 3, 0.7) * (1 + clouds(shape, 2, seed=1) * 999)).astype(np.int32)
    lines = vm.skeletonize(vm.asimage(labels, labels=True))
    assert_same_bits(lines, sum(vm.skeletonize(labels == k) * np.int32(k) for k in (1, 1000)))


@pytest.mark.exhaustive
@pytest.mark.parametrize("shape", [(30, 40, 70), (190, 140)])
def test_labels_on_every_device(shape):
    labels = np.random.default_rng(0).integers(0, 3, shape, np.uint8).repeat(2, axis=-1)
    assert everywhere(vm.skeletonize, vm.asimage(labels, labels=True)).max() == 2


@pytest.mark.exhaustive
def test_a_rod_past_32_bits():
    rod = np.zeros((1100, 2048, 2048), bool)
    rod[-5:, -5:, -40:] = True
    with vm.use(device="cpu", memory="1GB"):
        corner = np.asarray(vm.skeletonize(vm.asimage(rod, copy=False))[-8:, -8:, -64:])
    assert_same_bits(corner, vm.skeletonize(rod[-8:, -8:, -64:]))


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_every_type(dtype):
    values = np.zeros((9, 12), dtype)
    values[1:4], values[4:7] = 1, 2
    if values.dtype.kind == "f":
        values[1:4], values[8] = np.nan, -0.0
    with vm.use(device="cpu"):
        assert_same_bits(vm.skeletonize(values), vm.skeletonize(values != 0))
        result = np.asarray(vm.skeletonize(vm.asimage(values, labels=True)))
    assert result.dtype == dtype
    assert len(set(result.nonzero()[0])) == (1 if dtype == "bool" else 2)


@pytest.mark.parametrize("axes", [None, "yx", "zy", "tx", "tyx"])
def test_frames(axes):
    mask = clouds((7, 8, 9, 10, 2), (1, 1, 1, 1, 0), 0.7)
    result = np.asarray(vm.skeletonize(vm.asimage(mask, axes="tzyxc"), axes=axes))
    inner = ["tzyx".index(letter) for letter in axes or "zyx"]
    masks, results = (np.moveaxis(x, inner, range(-len(inner), 0)) for x in (mask, result))
    for frame in np.ndindex(masks.shape[: -len(inner)]):
        assert_same_bits(results[frame], vm.skeletonize(masks[frame]))


def test_short_axes():
    mask = clouds((30, 40), 2)
    for axis in range(3):
        result = vm.skeletonize(np.expand_dims(mask, axis))
        assert_same_bits(result.squeeze(), vm.skeletonize(mask))
    for part in (mask[0], mask[:1], mask[:1, :1], mask[:0], np.ones((40, 0, 0), bool)):
        assert_same_bits(vm.skeletonize(part), part)
    with pytest.raises(ValueError, match='skeletonize: axes is "tzyx", but must be at most three'):
        vm.skeletonize(vm.asimage(np.ones((2, 2, 2, 2)), axes="tzyx"), axes="tzyx")


@pytest.mark.parametrize("shape", [(61, 83, 101), (701, 803)])
@pytest.mark.parametrize("has_labels", [False, True])
def test_a_budget_changes_nothing(shape, has_labels):
    values = clouds(shape, 4, 0.6) * (1 + clouds(shape, 5, seed=1).astype(np.uint8))
    values[:20] = clouds(values[:20].shape, 0, 0.6)
    image = vm.skeletonize(vm.asimage(values, labels=has_labels))
    with vm.use(device="cpu", memory="2MB" if has_labels else "500kB"):
        assert "round" in image.explain()
        result = np.asarray(pickle.loads(pickle.dumps(image)))
    assert_same_bits(result, image)


def test_command_line(cli, tmp_path):
    mask = clouds((20, 30, 40), 2)
    vm.write(vm.asimage(mask.astype(np.uint8), spacing=2, unit="mm"), tmp_path / "in.nii")
    words = "read in.nii ! skeletonize --axes zx ! write out.nii"
    subprocess.run([cli, *words.split()], cwd=tmp_path, check=True)
    result = vm.read(tmp_path / "out.nii")
    assert result.spacing == (2, 2, 2)
    np.testing.assert_array_equal(result, vm.skeletonize(mask, axes="zx"))


def test_the_horse(data):
    mask = np.asarray(vm.read(data / "formats" / "png" / "horse.png").select(c=0)) < 128
    lines, theirs = vm.skeletonize(mask), morphology.skeletonize(mask)
    assert topology(lines) == topology(mask)
    assert count_ends(lines) <= count_ends(theirs) + 2
    assert np.median(gaps(lines, theirs)) <= 1
