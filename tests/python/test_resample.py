"""resample, against SciPy, scikit-image, SimpleITK and closed forms."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import skimage.transform
from scipy import ndimage

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, count, everywhere, noise, sampled

DOCS = (Path(__file__).parents[2] / "docs" / "resampling.md").read_text()
RECIPES = [code for code in re.findall(r"```python\n(.*?)```", DOCS, re.S) if "theirs" in code]
ITK = {
    "nearest": sitk.sitkNearestNeighbor,
    "linear": sitk.sitkLinear,
    "cubic": sitk.sitkBSpline,
}


def close(actual, expected, atol=2e-3):
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=0, atol=atol)


def placed(array, spacing=(0.7, 0.8, 2.5), origin=(3, -4, 5), direction=None):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    image.SetDirection(np.ravel(np.eye(3) if direction is None else direction).astype(float))
    return image


def positions(image, weights=(1, -2, 3)):
    """A linear function of each voxel's place in the world."""
    index = np.stack([*np.indices(image.shape)[::-1], np.ones(image.shape)], axis=-1)
    return index @ np.asarray(image.affine)[:3].T @ weights


@pytest.mark.parametrize("code", RECIPES, ids=range(len(RECIPES)))
def test_the_documented_calls_reproduce_the_peers(code):
    array = noise((12, 17, 29), "float32")
    names = {"vm": vm, "sitk": sitk, "skimage": skimage, "array": array, "image": placed(array)}
    names["reference"] = placed(np.zeros((9, 30, 11)), (2.1, 0.6, 3.1), (1, -5.1, 6))
    exec(code, names)
    theirs = names["theirs"]
    close(
        names["ours"], theirs if isinstance(theirs, np.ndarray) else sitk.GetArrayFromImage(theirs)
    )


@pytest.mark.parametrize(
    ("order", "mode", "antialias", "shape"),
    sampled([1, 3], ["nearest", "reflect", "mirror"], [True, False],
            [(31, 9, 50), (3, 40, 5), (20, 23, 13), (1, 4, 37)]),
)  # fmt: skip
def test_resizes_as_scikit_image_does(order, mode, antialias, shape):
    array = noise((20, 23, 37), "float64")
    theirs = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect"}[mode]
    expected = skimage.transform.resize(
        array, shape, order, theirs, clip=False, anti_aliasing=antialias
    )
    kind = "linear" if order == 1 else "cubic"
    close(
        vm.resample(array, shape=shape, interpolation=kind, mode=mode, antialias=antialias),
        expected,
        1e-4,
    )


@pytest.mark.parametrize("kind", ITK)
@pytest.mark.parametrize(
    ("origin", "direction"),
    [
        ((0.1, -5.2, 9.3), None),
        ((20.1, -5.2, 40.3), np.diag([-1, 1, -1])),
        ((5.1037, -5.2113, 9.3), [[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]]),
        ((0.1, -5.2, 9.3), [[0, 0, 1], [0, 1, 0], [1, 0, 0]]),
    ],
)
def test_takes_another_grid_as_simpleitk_does(kind, origin, direction):
    image = placed(noise((12, 17, 29), "float32"))
    like = placed(np.zeros((14, 30, 19)), (1.31, 0.57, 2.03), origin, direction)
    expected = sitk.Resample(image, like, sitk.Transform(), ITK[kind], -5)
    result = vm.resample(
        vm.asimage(image), like=vm.asimage(like), interpolation=kind, antialias=False, cval=-5
    )
    close(result, sitk.GetArrayFromImage(expected))
    close(result.affine, vm.asimage(like).affine, 1e-12)


def test_lanczos_is_a_normalised_sinc():
    line = noise(40, "float64")
    at = (np.arange(93) + 0.5) * 40 / 93 - 0.5
    taps = np.floor(at)[:, None] + np.arange(-2, 4)
    weights = np.sinc(taps - at[:, None]) * np.sinc((taps - at[:, None]) / 3)
    expected = (weights * line[taps.clip(0, 39).astype(int)]).sum(1) / weights.sum(1)
    close(vm.resample(line, shape=93, interpolation="lanczos"), expected, 1e-9)


def test_interpolation_may_differ_by_axis():
    array = noise((5, 12, 14), "float32")
    result = vm.resample(
        array, shape=(15, 30, 9), interpolation=("nearest", "cubic", "linear"), antialias=False
    )
    expected = ndimage.zoom(array.repeat(3, 0), (1, 2.5, 1), order=3, mode="mirror", grid_mode=True)
    close(result, ndimage.zoom(expected, (1, 1, 9 / 14), order=1, mode="nearest", grid_mode=True))


@pytest.mark.parametrize("align", ["edges", "first"])
@pytest.mark.parametrize(
    "grid", [{"spacing": "1700um"}, {"spacing": (2, 0.5, 2.3)}, {"shape": (21, 9, 30)}]
)
def test_values_stay_where_they_were_in_the_world(align, grid):
    turned = [[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, -1]]
    model = vm.asimage(placed(np.zeros((14, 40, 60)), direction=turned))
    result = vm.resample(vm.asimage(positions(model), like=model), align=align, **grid)
    close(np.asarray(result)[2:-2, 2:-2, 2:-2], positions(result)[2:-2, 2:-2, 2:-2], 1e-9)
    if align == "first":
        close(np.asarray(result.affine)[:, 3], np.asarray(model.affine)[:, 3], 1e-12)
    else:
        assert positions(result).mean() == pytest.approx(positions(model).mean())


def test_the_spacing_is_exact_and_the_shape_rounded():
    image = vm.asimage(np.zeros((20, 51, 51), "int16"), spacing=(2.5, 0.7, 0.7))
    result = vm.resample(image, spacing="1mm")
    assert (result.shape, result.dtype) == ((50, 36, 36), "float32")
    assert result.spacing == pytest.approx((1, 1, 1))
    assert vm.resample(image, spacing=1000).shape == (1, 1, 1)
    assert vm.resample(image, spacing=1.4, axes="yx").shape == (20, 26, 26)


def test_shrinking_removes_stripes_and_keeps_a_constant():
    stripes = np.tile(np.float32([0, 1]), (10, 150))
    assert np.ptp(vm.resample(stripes, shape=(10, 60), antialias=False)) == 1
    close(vm.resample(stripes, shape=(10, 60))[:, 2:-2], 0.5, 0.01)
    for kind in ["nearest", "linear", "cubic", "lanczos"]:
        close(
            vm.resample(np.ones((768, 1024), "uint8"), shape=(96, 128), interpolation=kind), 1, 1e-6
        )


def test_a_turned_grid_is_smoothed_too():
    stripes = vm.asimage(placed(np.tile(np.float32([0, 1]), (3, 90, 45)), (1, 1, 1), (0, 0, 0)))
    turned = [[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]]
    like = vm.asimage(placed(np.zeros((3, 6, 6)), (5, 5, 1), (40, 20, 0), turned))
    close(vm.resample(stripes, like=like), 0.5, 0.01)


def test_cval_stays_outside_when_shrinking_far():
    image = vm.asimage(np.ones((40, 40, 40), "float32"), spacing=1)
    like = vm.asimage(placed(np.zeros((12, 12, 12)), (5, 5, 5), (-8, -8, -8)))
    result = np.asarray(vm.resample(image, like=like, cval=np.inf))
    close(result, np.pad(np.ones((8, 8, 8)), 2, constant_values=np.inf), 1e-6)


@pytest.mark.parametrize("kind", [None, "linear", "cubic", "label"])
def test_masks_and_labels_are_never_blended(kind):
    disc = np.hypot(*(np.indices((40, 40)) - 19.5)) < 12
    labels = vm.asimage(np.uint8(100) * disc, labels=True)
    for shape in [(13, 13), (93, 93)]:
        result = vm.resample(labels, shape=shape, interpolation=kind)
        assert (result.dtype, result.labels) == ("uint8", True)
        assert set(np.unique(result)) == {0, 100}
        assert_same_bits(vm.resample(disc, shape=shape, interpolation=kind), np.asarray(result) > 0)


def test_label_takes_the_largest_linear_share():
    labels = noise((6, 7, 8), "uint8") % 3
    shares = [vm.resample(np.float64(labels == k), shape=(13, 17, 11)) for k in range(3)]
    is_clear = np.diff(np.sort(shares, 0), axis=0)[-1] > 1e-4
    result = vm.resample(labels, shape=(13, 17, 11), interpolation="label")
    assert (result == np.argmax(shares, 0))[is_clear].all()


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_nearest_keeps_every_type(dtype):
    array = noise((4, 6, 9), dtype)
    assert_same_bits(
        vm.resample(array, shape=(8, 3, 3), interpolation="nearest"),
        array.repeat(2, 0)[:, 1::2, 1::3],
    )


def test_integer_results_round():
    result = vm.resample(np.uint8([0, 255]), shape=4, dtype="uint8")
    assert_same_bits(result, np.uint8([0, 64, 191, 255]))


def test_nan_and_infinity_reach_only_what_they_have_weight_in():
    array = np.ones((9, 9), "float32")
    array[4, 4], array[0, 1] = np.nan, np.inf
    for kind in ["linear", "cubic", "lanczos"]:
        assert_same_bits(vm.resample(array, shape=(9, 9), interpolation=kind), array)
    result = vm.resample(array, shape=(18, 18), align="first")
    assert np.argwhere(np.isnan(result)).tolist() == [[y, x] for y in (7, 8, 9) for x in (7, 8, 9)]
    assert np.isinf(result).sum() == 6


def test_time_and_channels_are_kept_apart():
    array = noise((3, 2, 5, 6, 7), "int16")
    result = np.asarray(vm.resample(vm.asimage(array, axes="tczyx"), shape=(9, 4, 11)))
    for t, c in np.ndindex(3, 2):
        assert_same_bits(result[t, ..., c], vm.resample(array[t, c], shape=(9, 4, 11)))
    slow = vm.resample(vm.asimage(array[:, 0, 0], axes="tyx"), shape=(7, 12), axes="tx")
    assert slow.axes == "tyx"
    close(slow, vm.resample(array[:, 0, 0], shape=(7, 6, 12)), 0.01)


@pytest.mark.parametrize(
    ("kind", "shape"), sampled(["linear", "cubic", "lanczos"], [(61, 70, 45), (7, 90, 11)])
)
def test_devices_tiles_and_pickles_give_the_same_bits(kind, shape):
    image = vm.asimage(noise((30, 48, 64), "uint16"))

    def work():
        return vm.resample(vm.dilate(image, 1) * 2, shape=shape, interpolation=kind) - 1

    expected = everywhere(work)
    with vm.use(memory="100kB"):
        assert count(lambda: assert_same_bits(work(), expected)) > 3
    assert_same_bits(pickle.loads(pickle.dumps(work())), expected)


@pytest.mark.parametrize("axes", ["czyx", "zyxc"])
def test_the_argmax_of_resampled_channels_is_one_pass(axes):
    array = noise((40, 6, 7, 9) if axes == "czyx" else (6, 7, 9, 40), "float32")
    image = vm.asimage(array, axes=axes, copy=False)

    def work():
        return vm.project(vm.resample(image, shape=(12, 14, 18)), "argmax", "c", dtype="uint8")

    expected = np.argmax(everywhere(vm.resample, image, shape=(12, 14, 18)), axis=-1).astype(
        "uint8"
    )
    assert_same_bits(everywhere(work), expected)
    assert count(lambda: np.asarray(work()), "samples") == expected.size
    assert work().labels
    assert_same_bits(pickle.loads(pickle.dumps(work())), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "none of spacing, shape and like are given"),
        ({"spacing": 1, "shape": 2}, "2 of spacing, shape and like"),
        ({"spacing": 0}, "spacing is 0, but must be positive"),
        ({"spacing": 1e-30}, "at most 2.40 voxels"),
        ({"spacing": "1mm"}, "has no spacing"),
        ({"shape": 0}, "shape is 0"),
        ({"shape": (1, 2, 3)}, "shape has 3 values"),
        ({"shape": 2, "mode": "wrap"}, "mode is wrap"),
        ({"like": np.zeros((3, 3))}, "neither has a spacing"),
    ],
)
def test_refuses(options, message):
    with pytest.raises(ValueError, match=f"resample: .*{message}"):
        vm.resample(np.zeros((4, 5)), **options)


@pytest.mark.parametrize("direction", [None, [[0.8, 0.6, 0], [-0.6, 0.8, 0], [0, 0, 1]]])
def test_refuses_a_grid_that_does_not_overlap(direction):
    image = vm.asimage(placed(np.zeros((4, 10, 10)), (1, 1, 1), (0, 0, 0)))
    like = vm.asimage(placed(np.zeros((4, 9, 12)), (1, 1, 1), (5, 13.5, 0), direction))
    with pytest.raises(ValueError, match="overlaps the image"):
        vm.resample(image, like=like)


def test_a_real_scan_agrees_with_simpleitk(data):
    path = data / "real" / "mri_t1_head.nii.gz"
    result = vm.resample(vm.read(path), spacing="2.5mm", antialias=False)
    expected = sitk.Resample(sitk.ReadImage(path, sitk.sitkFloat32), result.to_sitk())
    close(result, sitk.GetArrayFromImage(expected), 0.01)
