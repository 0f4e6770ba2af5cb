"""`relabel`, `boundaries` and `overlap`."""

import pickle

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import directed_hausdorff
from skimage.segmentation import find_boundaries

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, count, everywhere, noise, sampled


def patches(shape, labels=9, seed=0):
    """Objects that touch each other, the background and the edges."""
    coarse = np.random.default_rng(seed).integers(-3, labels, [-(-n // 3) for n in shape])
    return coarse.clip(0)[np.ix_(*[np.arange(n) // 3 for n in shape])].astype("int32")


def sparse(labels, dtype):
    """The same objects under values from all over the type's range."""
    values = noise(labels.max() + 1, dtype, 1)
    values[0] = 0
    return values[labels]


def numbered(frame, order="value"):
    values, counts = np.unique(frame[frame != 0], return_counts=True)
    if order == "size":
        values = values[np.argsort(-counts, kind="stable")]
    result = np.zeros(frame.shape, "int32")
    for number, value in enumerate(values, 1):
        result[frame == value] = number
    return result


@pytest.mark.parametrize(("dtype", "order"), sampled(PIXEL_TYPES, ["value", "size"]))
def test_relabel_numbers_any_values(dtype, order):
    labels = sparse(patches((5, 20, 70), 40), dtype)
    assert_same_bits(vm.relabel(labels, order), numbered(labels, order))


@pytest.mark.parametrize("dtype", ["int32", "uint64"])
def test_relabel_is_alike_on_every_device(dtype):
    labels = sparse(patches((5, 20, 72), 300), dtype)
    assert_same_bits(everywhere(vm.relabel, labels), numbered(labels))


def test_relabel_numbers_each_frame():
    labels = sparse(patches((2, 4, 9, 11, 3), 500), "int64")
    image = vm.asimage(labels, axes="tzyxc", spacing=2)
    by_frame, by_slice, by_channel = (vm.relabel(image, axes=axes) for axes in [None, "yx", "tzyx"])
    assert by_frame.labels
    assert by_frame.spacing == image.spacing
    by_frame, by_slice, by_channel = map(np.asarray, [by_frame, by_slice, by_channel])
    for t, z, c in np.ndindex(2, 4, 3):
        assert_same_bits(by_frame[t, ..., c], numbered(labels[t, ..., c]))
        assert_same_bits(by_slice[t, z, ..., c], numbered(labels[t, z, ..., c]))
        assert_same_bits(by_channel[..., c], numbered(labels[..., c]))


def test_relabel_never_wraps():
    labels = np.arange(257) * 1000
    assert vm.relabel(labels[:256], dtype="uint8").max() == 255
    with pytest.raises(ValueError, match="uint8, but must be a type that holds the 256 labels"):
        vm.relabel(labels, dtype="uint8")


@pytest.mark.parametrize("shape", [(40, 0, 0), (1, 1, 1), (3, 1)])
def test_images_without_objects(shape):
    labels = np.zeros(shape, "int32")
    assert_same_bits(vm.relabel(labels), labels)
    assert_same_bits(vm.boundaries(labels, "outer"), labels != 0)
    assert vm.overlap(labels, labels)["dice"].shape == (0,)


def test_relabel_follows_a_list():
    top = 2**64 - 1
    labels = np.array([0, 5, top, top - 1, 7, 5], "uint64")
    assert vm.relabel(labels, keep=[top, 5, -1, 2.5]).tolist() == [0, 2, 1, 0, 0, 2]
    assert vm.relabel(labels, keep=f"{top - 1},0,7", to="3,4,-5").tolist() == [4, 0, 0, 3, -5, 0]
    assert not vm.relabel(labels, keep=[]).any()
    painted = everywhere(vm.relabel, labels, keep=[5, 7], to=[0.5, np.nan], dtype="float32")
    assert_same_bits(painted, np.array([0, 0.5, 0, 0, np.nan, 0.5], "float32"))
    floats = np.array([-0.0, 0.1, -np.nan, 2], "float32")
    assert vm.relabel(floats, keep=[np.nan, 0.1, 0]).tolist() == [3, 2, 1, 0]


def test_relabel_keeps_the_rows_of_a_filtered_table():
    labels = vm.asimage(patches((6, 30, 40), 200))
    table = vm.measure(labels, columns=["count"])
    is_large = table["count"] > 27
    assert count(lambda: vm.relabel(labels, keep=table["label"][is_large])) == 0
    kept = vm.relabel(labels, keep=table["label"][is_large])
    assert np.bincount(kept.to_numpy().ravel())[1:].tolist() == table["count"][is_large].tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dtype": "float32"}, "dtype is float32"),
        ({"to": [1]}, "keep is missing"),
        ({"keep": [1, 2], "to": [1]}, "to is of length 1"),
        ({"keep": [1, 2, 1]}, "with 1 twice"),
        ({"keep": [1], "to": [0.5]}, "0.5, but must be one that int32 holds"),
        ({"keep": range(1, 129), "dtype": "int8"}, "the 128 labels"),
        ({"keep": [1], "order": "size"}, "neither order nor axes"),
        ({"keep": "1,two"}, "a list of numbers"),
        ({"axes": "tyx"}, "axes"),
    ],
)
def test_relabel_refuses(options, cause):
    with pytest.raises(ValueError, match=f"^relabel: .*{cause}"):
        vm.relabel(np.ones((2, 2), "int32"), **options)


@pytest.mark.parametrize("mode", ["thick", "inner", "outer"])
@pytest.mark.parametrize(
    ("shape", "connectivity", "dtype"),
    sampled([(30,), (20, 41), (7, 12, 20), (1, 9, 9)], [1, 2, 3], PIXEL_TYPES),
)
def test_boundaries_are_scikit_images(shape, connectivity, dtype, mode):
    labels = sparse(patches(shape), dtype)
    expected = find_boundaries(numbered(labels), connectivity, mode)
    assert_same_bits(vm.boundaries(labels, mode, connectivity=connectivity), expected)


def test_boundaries_take_frames_apart_on_every_device():
    labels = patches((2, 4, 9, 11, 2))
    found = everywhere(vm.boundaries, vm.asimage(labels, axes="tzyxc"), "outer", axes="yx")
    for t, z, c in np.ndindex(2, 4, 2):
        assert_same_bits(found[t, z, ..., c], find_boundaries(labels[t, z, ..., c], mode="outer"))


def test_all_nans_are_one_label_and_both_zeros_background():
    labels = np.array([0, -0.0, 0, np.nan, -np.nan, np.nan, np.nan])
    assert np.flatnonzero(vm.boundaries(labels)).tolist() == [2, 3]


def compared(a, b, spacing=1):
    """Dice, Jaccard and Hausdorff distance by their definitions."""
    p, q = np.argwhere(a) * spacing, np.argwhere(b) * spacing
    furthest = max(directed_hausdorff(p, q)[0], directed_hausdorff(q, p)[0])
    return [2 * (a & b).sum() / (a.sum() + b.sum()), (a & b).sum() / (a | b).sum(), furthest]


def scores(table, row=0):
    return [table[name][row] for name in ["dice", "jaccard", "hausdorff"]]


@pytest.mark.parametrize("shape", [(30, 41), (9, 20, 22)])
def test_overlap_of_masks_is_simpleitks(shape):
    sitk = pytest.importorskip("SimpleITK")
    a, b = (ndimage.gaussian_filter(noise(shape, "float32", k), 2) > 4 for k in [1, 2])
    images = [sitk.GetImageFromArray(mask.astype("uint8")) for mask in [a, b]]
    for image in images:
        image.SetSpacing([0.5, 0.7, 2][: len(shape)])
    measures, furthest = sitk.LabelOverlapMeasuresImageFilter(), sitk.HausdorffDistanceImageFilter()
    measures.Execute(*images)
    furthest.Execute(*images)
    expected = [
        measures.GetDiceCoefficient(),
        measures.GetJaccardCoefficient(),
        furthest.GetHausdorffDistance(),
    ]
    np.testing.assert_allclose(scores(vm.overlap(*images)), expected, rtol=1e-6)
    np.testing.assert_allclose(scores(vm.overlap(a, images[1])), expected, rtol=1e-6)


def test_overlap_has_a_row_for_each_label_and_frame():
    a = patches((2, 7, 12, 14), 30)
    b = np.roll(a[0], 1, 2).astype("uint8") % 25
    spacing = np.array([3, 0.5, 1])
    table = vm.overlap(vm.asimage(a, axes="tzyx", spacing=spacing), b)
    rows = [(t, k) for t in [0, 1] for k in np.union1d(a[t], b)[1:]]
    assert list(zip(table["t"], table["label"], strict=True)) == rows
    for row, (t, k) in enumerate(rows):
        masks = a[t] == k, b == k
        counts = [table[name][row] for name in ["count", "reference_count", "shared_count"]]
        assert counts == [mask.sum() for mask in [*masks, masks[0] & masks[1]]]
        expected = compared(*masks, spacing) if all(counts[:2]) else [0, 0, np.inf]
        np.testing.assert_allclose(scores(table, row), expected, rtol=1e-12)


def test_overlap_of_empty_masks_slice_by_slice():
    a, b = np.zeros((2, 4, 5, 6), bool)
    a[1, 0, 0] = b[2, 0, 0] = a[3, 0, 0] = b[3, 3, 4] = True
    table = vm.overlap(a, b, axes="yx")
    assert table["z"].tolist() == [0, 1, 2, 3]
    assert table["dice"].tolist() == table["jaccard"].tolist() == [1, 0, 0, 0]
    assert table["hausdorff"].tolist() == [0, np.inf, np.inf, 5]
    assert "hausdorff" not in vm.overlap(a, b, hausdorff=False)


@pytest.mark.exhaustive
def test_overlap_is_alike_on_every_device():
    a = patches((7, 12, 14), 4)
    table = everywhere(vm.overlap, a, a[::-1])
    np.testing.assert_allclose(scores(table), compared(a == 1, a[::-1] == 1), rtol=1e-12)


def test_the_furthest_voxel_may_lie_inside():
    solid = np.ones((9, 9), bool)
    assert vm.overlap(solid, ~ndimage.binary_erosion(solid))["hausdorff"] == 4


def test_overlap_refuses():
    a = vm.asimage(np.ones((2, 3, 3), "float32"), axes="tyx")
    with pytest.raises(ValueError, match=r"overlap: .*share a grid"):
        vm.overlap(a, a[:, 1:])
    with pytest.raises(ValueError, match=r"overlap: axes .*unless hausdorff"):
        vm.overlap(a, a, axes="tyx")
    with pytest.raises(ValueError, match="overlap: "):
        vm.overlap(a, a * np.nan)
    sheared = vm.asimage(np.eye(3), affine=np.eye(4) + np.eye(4, k=1) / 2)
    with pytest.raises(ValueError, match=r"overlap: .*sheared"):
        vm.overlap(sheared, sheared)
    assert vm.overlap(sheared, np.eye(3)[::-1], units="voxels")["hausdorff"] == np.sqrt(2)
    assert vm.overlap(a, a, False, axes="tyx")["count"].tolist() == [18]


def test_budgets_and_pickles_change_nothing():
    labels = vm.asimage(sparse(patches((30, 200, 240), 3), "int32"))

    def work():
        numbers = pickle.loads(pickle.dumps(vm.relabel(labels, "size")))
        edges = vm.boundaries(numbers, "outer")
        return numbers.to_numpy(), edges.to_numpy(), vm.overlap(numbers[1:], numbers[:-1])

    whole = work()
    with vm.use(memory="8MB"):
        assert_same_bits(work(), whole)


def test_dask_gives_the_same_pixels():
    pytest.importorskip("dask.array")
    numbers = vm.relabel(vm.asimage(sparse(patches((3, 20, 30), 50), "int64")), axes="yx")
    for image in [numbers, vm.boundaries(numbers, "outer")]:
        assert_same_bits(image.to_dask(chunks=(2, 8, 16)).compute(), image)


@pytest.mark.exhaustive
def test_more_than_2_to_the_32_voxels():
    line = np.zeros((1030, 1, 1), "uint8")
    line[3], line[-1] = 200, 9
    labels = vm.asimage(np.broadcast_to(line, (1030, 2048, 2048)), copy=False)
    assert vm.relabel(labels)[-2:, -1, -1].to_numpy().tolist() == [0, 1]
    assert vm.overlap(labels, labels)["shared_count"].tolist() == [2048**2] * 2
