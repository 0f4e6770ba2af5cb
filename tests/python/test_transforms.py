"""transform, warp, rotate, deskew and interpolate, against SimpleITK, SciPy and closed forms."""

import pickle
import re
import subprocess

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import voxmill as vm
from support import (
    BORDERS,
    DEVICES,
    PIXEL_TYPES,
    assert_same_bits,
    count,
    everywhere,
    noise,
    sampled,
)

ITK = {"nearest": "sitkNearestNeighbor", "linear": "sitkLinear", "cubic": "sitkBSpline"}
ORDERS = {"nearest": 0, "linear": 1, "cubic": 3}


@pytest.fixture
def sitk():
    return pytest.importorskip("SimpleITK")


def placed(sitk, array, seed=0, vectors=False):
    """A SimpleITK image with an oblique, anisotropic grid around the world's origin."""
    rng = np.random.default_rng(seed)
    image = sitk.GetImageFromArray(array, isVector=vectors)
    rank = image.GetDimension()
    image.SetSpacing(rng.uniform(0.7, 1.4, rank))
    turn = Rotation.from_rotvec(rng.normal(0, 0.2, 3) * [rank == 3, rank == 3, 1])
    image.SetDirection(turn.as_matrix()[:rank, :rank].ravel())
    middle = image.TransformContinuousIndexToPhysicalPoint([n / 2 for n in image.GetSize()])
    image.SetOrigin(-np.array(middle))
    return image


def some_matrix(rank, seed=0):
    matrix = np.eye(rank + 1)
    matrix[:rank] += np.random.default_rng(seed).normal(0, 0.15, (rank, rank + 1))
    matrix[:rank, rank] *= 10
    return matrix


def as_itk(sitk, matrix):
    return sitk.AffineTransform(matrix[:-1, :-1].ravel(), matrix[:-1, -1])


def shifted(*steps):
    matrix = np.eye(4)
    matrix[: len(steps), 3] = steps
    return matrix


def smooth_field(shape, amplitude):
    field = ndimage.gaussian_filter(
        noise((*shape, len(shape)), "float32", 1), 3, axes=range(len(shape))
    )
    return field * np.float32(amplitude / np.abs(field).max())


def tiles(image):
    return sum(map(int, re.findall(r"tiles: (\d+)", image.explain())))


@pytest.mark.parametrize(
    ("kind", "shape", "dtype"), sampled(list(ITK), [(9, 14, 37), (25, 50)], ["float32", "float64"])
)
def test_transform_agrees_with_simpleitk(sitk, kind, shape, dtype):
    moving, fixed = (
        placed(sitk, noise(shape, dtype)),
        placed(sitk, np.zeros(np.add(shape, 3), dtype), 1),
    )
    matrix = some_matrix(len(shape))
    expected = sitk.Resample(moving, fixed, as_itk(sitk, matrix), getattr(sitk, ITK[kind]), -7)
    image, like = vm.asimage(moving), vm.asimage(fixed)
    options = {"like": like, "interpolation": kind, "cval": -7}
    result = everywhere(vm.transform, image, matrix, **options)
    assert result.dtype == dtype
    assert 0.2 < (result == -7).mean() < 0.9
    tolerance = 2e-4 if dtype == "float32" else 1e-6 if kind == "cubic" else 1e-10
    np.testing.assert_allclose(result, sitk.GetArrayFromImage(expected), rtol=0, atol=tolerance)
    np.testing.assert_array_equal(vm.transform(image, matrix, **options).affine, like.affine)


@pytest.mark.parametrize(("kind", "shape"), sampled(list(ITK), [(9, 14, 37), (25, 50)]))
def test_warp_agrees_with_simpleitk(sitk, kind, shape):
    moving = placed(sitk, noise(shape, "float32"))
    field = placed(sitk, smooth_field(np.add(shape, 2), 4).astype(float), 1, vectors=True)
    mover = sitk.DisplacementFieldTransform(sitk.Image(field))
    options = {"interpolation": kind, "cval": 5}
    expected = sitk.GetArrayFromImage(
        sitk.Resample(moving, field, mover, getattr(sitk, ITK[kind]), 5)
    )
    result = vm.warp(vm.asimage(moving), vm.asimage(field), **options)
    np.testing.assert_allclose(result, expected, rtol=0, atol=2e-4)

    like = placed(sitk, np.zeros(shape, "uint8"), 2)
    expected = sitk.GetArrayFromImage(
        sitk.Resample(moving, like, mover, getattr(sitk, ITK[kind]), 5)
    )
    result = vm.warp(vm.asimage(moving), vm.asimage(field), like=vm.asimage(like), **options)
    np.testing.assert_allclose(result, expected, rtol=0, atol=2e-4)


def test_warp_takes_arrays_units_and_time():
    array, field = noise((6, 9, 20), "float32"), smooth_field((6, 9, 20), 2)
    positions = np.indices(array.shape) + np.moveaxis(field[..., ::-1], -1, 0)
    expected = ndimage.map_coordinates(array, positions, order=1, mode="nearest")
    result = vm.warp(array, field, mode="nearest")
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-4)

    image = vm.asimage(array, spacing=(2, 4, 0.5), unit="mm")
    assert_same_bits(vm.warp(image, field, units="voxels", mode="nearest"), result)
    assert_same_bits(vm.warp(image, field * np.float32([0.5, 4, 2]), mode="nearest"), result)
    fine = vm.asimage(field * [500, 4000, 2000], axes="zyxc", spacing=(2000, 4000, 500), unit="um")
    np.testing.assert_allclose(vm.warp(image, fine, mode="nearest"), result, rtol=0, atol=1e-4)

    fields = vm.asimage(np.stack([field, 0 * field]), axes="tzyxc")
    assert_same_bits(
        everywhere(vm.warp, vm.asimage(array), fields, mode="nearest"), np.stack([result, array])
    )


def test_vectors_that_are_not_finite_give_cval():
    field = np.zeros((4, 40, 2), "float32")
    field[1, 5:9, 0] = [np.nan, np.inf, -np.inf, 1e30]
    expected = np.where(np.abs(field[..., 0]) < 1, np.float32(1), np.float32(9))
    for mode in ["constant", "reflect"]:
        assert_same_bits(
            everywhere(vm.warp, np.ones((4, 40), "float32"), field, mode=mode, cval=9), expected
        )


@pytest.mark.parametrize(("kind", "mode"), sampled(list(ORDERS), BORDERS[1:4]))
def test_modes_continue_the_image(kind, mode):
    array, matrix = noise((7, 11), "float64"), np.array([[3.1, 0.7, -20.33], [-0.9, 2.7, -9.24]])
    theirs = "grid-wrap" if mode == "wrap" else mode
    expected = ndimage.affine_transform(
        array, matrix[::-1, 1::-1], matrix[::-1, 2], order=ORDERS[kind], mode=theirs
    )
    result = vm.transform(array, matrix, interpolation=kind, mode=mode)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float64", 1e-12)])
def test_lanczos_is_a_windowed_sinc(dtype, tolerance):
    line, positions = noise(20, dtype), np.arange(-64, 2496) / 128
    taps = np.floor(positions)[:, None] + np.arange(-2, 4)
    weights = np.sinc(taps - positions[:, None]) * np.sinc((taps - positions[:, None]) / 3)
    expected = (weights * line[taps.clip(0, 19).astype(int)]).sum(1) / weights.sum(1)
    result = everywhere(vm.interpolate, line, positions=positions, interpolation="lanczos")
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance)


def test_each_axis_has_its_own_interpolation():
    array = noise((8, 9, 30), "float64")
    expected = array
    for axis, (order, mode) in enumerate([(0, "nearest"), (3, "mirror"), (1, "nearest")]):
        expected = np.apply_along_axis(ndimage.shift, axis, expected, -0.3, order=order, mode=mode)
    kinds = ("nearest", "cubic", "linear")
    result = vm.transform(array, shifted(0.3, 0.3, 0.3), interpolation=kinds)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32"])
def test_labels_are_never_blended(dtype):
    labels = (noise((6, 9, 20), "uint8") % 4 * 50).astype(dtype)
    image, matrix = vm.asimage(labels, labels=True), some_matrix(3)
    assert_same_bits(
        vm.transform(image, matrix), vm.transform(labels, matrix, interpolation="nearest")
    )
    shares = np.stack([vm.transform(1.0 * (labels == v), matrix) for v in range(0, 200, 50)])
    is_clear = np.diff(np.sort(shares, 0)[-2:], axis=0)[0] > 1e-5
    result = np.asarray(vm.transform(image, matrix, interpolation="cubic"))
    assert result.dtype == dtype
    assert is_clear.mean() > 0.4
    np.testing.assert_array_equal(result[is_clear], 50 * shares.argmax(0)[is_clear])
    assert vm.transform(image, matrix).labels


def test_masks_stay_masks_unless_floats_are_asked_for():
    mask = np.array([[0, 0, 1, 1, 0]], bool)
    assert_same_bits(
        vm.transform(mask, shifted(0.5), interpolation="linear"), mask & [0, 0, 1, 0, 0] > 0
    )
    assert_same_bits(vm.transform(mask, shifted(0.5)), np.roll(mask, -1))
    assert_same_bits(
        vm.transform(mask, shifted(0.5), dtype="float32"), np.float32([[0, 0.5, 1, 0.5, 0]])
    )


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_every_type_with_time_and_channels(dtype):
    array = noise((2, 6, 21, 3), dtype)
    image = vm.asimage(array, axes="tyxc")
    moved = np.zeros_like(array)
    moved[:, :-1, 2:] = array[:, 1:, :-2]
    assert_same_bits(vm.transform(image, shifted(-2, 1), interpolation="nearest"), moved)
    if dtype == "bool":
        return
    result = np.asarray(vm.transform(image, shifted(0.25)))
    assert result.dtype == (dtype if dtype == "float64" else "float32")
    expected = 0.75 * array[:, :, :-1] + 0.25 * array[:, :, 1:]
    np.testing.assert_allclose(result[:, :, :-1], expected, atol=1e-6 * np.abs(expected).max())


def test_integer_results_round_once_and_saturate():
    array = np.uint8([[0, 0, 255, 255, 0, 0, 10, 11]])
    for kind in ["linear", "cubic"]:
        exact = vm.transform(array, shifted(0.75), interpolation=kind)
        result = vm.transform(array, shifted(0.75), interpolation=kind, dtype="uint8")
        assert_same_bits(result, exact.round().clip(0, 255).astype("uint8"))


def test_nan_reaches_only_the_voxels_that_weigh_it():
    array = np.ones((9, 40), "float32")
    array[4, 20], array[2, 7] = np.nan, np.inf
    image = vm.asimage(array, spacing=(0.7, 0.3))
    for kind in ["linear", "cubic", "lanczos"]:
        assert_same_bits(vm.transform(image, np.eye(4), interpolation=kind), array)
    halved = everywhere(vm.transform, array, np.diag([0.5, 0.5, 1]))
    assert np.isnan(halved).sum() == 2
    assert np.isinf(halved).sum() == 9


def test_constant_images_stay_exactly_constant():
    ones = np.full((768, 1024), 0.1, "float32")
    small = vm.interpolate(
        ones, matrix=[[767 / 95, 0, 0], [0, 1023 / 127, 0]], shape=(96, 128), grid_mode=False
    )
    assert_same_bits(small, ones[:96, :128])


@pytest.mark.parametrize("start", [900_000, 2**33])
def test_positions_are_accurate_far_along_an_axis(start):
    rows = np.broadcast_to(np.float32([0, 1])[:, None], (2, 2**34 if start > 2**20 else 10**6))
    step = 0.9 / rows.shape[1]
    result = vm.transform(vm.asimage(rows, copy=False), [[1, 0, 0.25], [step, 1, 0]])
    expected = step * np.arange(start, start + 100)
    np.testing.assert_allclose(result[0, start : start + 100], expected, rtol=0, atol=2e-7)


def test_fractions_survive_on_a_long_axis():
    teeth = (np.arange(3_000_000) % 2).astype("float32")
    positions = np.arange(len(teeth) - 100, len(teeth)) * 0.999 + 0.1
    result = vm.interpolate(vm.asimage(teeth, copy=False), matrix=[0.999, 0.1])[-100:]
    np.testing.assert_allclose(
        everywhere(lambda: result[:]), 1 - np.abs(positions % 2 - 1), rtol=0, atol=2e-7
    )


def test_empty_and_single_voxel_axes():
    assert vm.transform(np.zeros((40, 0, 0), "uint8"), np.eye(4)).shape == (40, 0, 0)
    assert vm.rotate(np.zeros((0, 5)), 30).shape == (0, 5)
    filled = vm.transform(np.zeros((0, 3)), np.eye(3), like=np.zeros((2, 2)), cval=4)
    assert_same_bits(filled, np.full((2, 2), 4.0))
    for kind in ["linear", "cubic", "lanczos"]:
        one = np.float32([[[2]]])
        assert vm.transform(one, shifted(0.4, -0.5, 0.1), interpolation=kind) == 2
        assert vm.transform(one, shifted(0, 0, 0.5), interpolation=kind) == 0


def test_a_plane_of_a_volume():
    volume = vm.asimage(noise((6, 7, 8), "float32"), spacing=(2, 1, 1))
    assert_same_bits(vm.transform(volume, shifted(0, 0, 2), like=volume[3]), volume[4])


@pytest.mark.parametrize(("angle", "reshape"), [(30, False), (30, True), (-100.5, True)])
def test_rotate_agrees_with_scipy(angle, reshape):
    array = noise((5, 12, 17), "float64")
    for axes, numbers in [("yx", (1, 2)), ("zx", (0, 2))]:
        expected = ndimage.rotate(array, angle, numbers, reshape, mode="mirror")
        result = vm.rotate(
            array, angle, axes=axes, reshape=reshape, interpolation="cubic", mode="mirror"
        )
        np.testing.assert_allclose(result, expected, rtol=0, atol=1e-9)


def test_quarter_turns_are_exact():
    array = noise((6, 9), "float32")
    for turns in range(-4, 5):
        result = vm.rotate(array, 90 * turns, reshape=True, interpolation="cubic")
        assert_same_bits(result, np.rot90(array, turns))


def test_rotate_keeps_physical_shapes_and_its_center():
    affine = np.array([[0.5, 0.2, 0, 3], [0, 1.5, 0, -4], [0, 0, 1, 0], [0, 0, 0, 1]])
    image = vm.asimage(noise((20, 50), "float64"), affine=affine)
    center = affine @ [30, 8, 0, 1]
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("z", 25, degrees=True).as_matrix()
    matrix = shifted(*center[:3]) @ turn @ shifted(*-center[:3])
    for reshape in [False, True]:
        result = vm.rotate(image, 25, center=(8, 30), reshape=reshape)
        np.testing.assert_allclose(result, vm.transform(image, matrix, like=result), atol=1e-9)
    assert np.sum(
        np.asarray(vm.rotate(image * 0 + 1, 25, center=(8, 30), reshape=True))
    ) == pytest.approx(1000, 0.01)


@pytest.mark.parametrize(("angle", "along"), [(31.8, "x"), (150, "y")])
def test_deskew_straightens_a_scanned_ball(angle, along):
    step, pixel, radians = 0.4, 0.1, np.radians(angle)
    axis = "zyx".index(along)

    def ball(z, across, lengthwise):
        return np.exp(-((z - 2.5) ** 2 + (across - 1) ** 2 + (lengthwise - middle) ** 2) / 0.2)

    middle = 4.5 + 2.5 / np.tan(radians)
    k, j, i = np.indices((25, 20, 90))
    stack = ball(k * step * np.sin(radians), j * pixel, i * pixel + k * step * np.cos(radians))
    image = vm.asimage(stack.swapaxes(axis, 2), spacing=(step, pixel, pixel), unit="um")
    result = vm.deskew(image, angle, along=along, interpolation="cubic")
    assert result.spacing == pytest.approx((step * np.sin(radians), pixel, pixel))
    x, y, z, _ = np.tensordot(
        result.affine, [*np.indices(result.shape)[::-1], np.ones(result.shape)], 1
    )
    expected = ball(z, y, x) if along == "x" else ball(z, x, y)
    assert expected.max() > 0.8
    np.testing.assert_allclose(result, expected, atol=2e-4)
    assert_same_bits(vm.deskew(image, angle, along=along, step="400nm").shape, result.shape)


def test_deskew_by_whole_pixels_moves_planes():
    stack = noise((3, 2, 4), "uint16")
    expected = np.zeros((3, 2, 8), "uint16")
    for k in range(3):
        expected[k, :, 2 * k : 2 * k + 4] = stack[k]
    assert_same_bits(vm.deskew(stack, 60, step=4, dtype="uint16"), expected)


def test_maps_after_it_fuse():
    image = vm.asimage(noise((5, 20, 30), "int16"))
    result = vm.transform(image, some_matrix(3)) - image > 10
    assert count(result.compute) == 1
    assert_same_bits(
        result, vm.transform(np.asarray(image), some_matrix(3)) - np.asarray(image) > 10
    )


@pytest.mark.parametrize(
    ("kind", "mode", "device"),
    [*sampled(list(ORDERS), BORDERS, ["cpu"]), *(("linear", "reflect", d) for d in DEVICES[1:])],
)
def test_tiles_of_a_transform_give_the_same_bits(kind, mode, device):
    image = vm.asimage(noise((150, 260), "int16")) + 1
    whole = np.asarray(vm.rotate(image, 33, interpolation=kind, mode=mode))
    with vm.use(device=device, memory="700kB" if mode == "wrap" else "150kB"):
        result = vm.rotate(
            vm.asimage(noise((150, 260), "int16")) + 1, 33, interpolation=kind, mode=mode
        )
        assert tiles(result) > 1 or mode == "wrap"
        assert_same_bits(result, whole)


@pytest.mark.parametrize(
    ("kind", "mode", "device"),
    [("cubic", "reflect", "cpu"), *(("linear", "constant", device) for device in DEVICES)],
)
def test_warp_streams_a_source_larger_than_the_budget(tmp_path, kind, mode, device):
    array = noise((600, 700), "float32")
    vm.write(array, tmp_path / "source.nii")
    field = smooth_field(array.shape, 6)
    field[..., 1] += np.linspace(550, -650, 600)[:, None]
    field[100, 100], field[400, 30], field[300, 300] = (500, -400), (np.nan, 0), (1e9, 0)
    whole = vm.warp(array * 2, field, interpolation=kind, mode=mode)
    with vm.use(device=device, memory="1MB"):
        source = vm.read(tmp_path / "source.nii") * 2
        result = vm.warp(source, field, interpolation=kind, mode=mode, units="voxels")
        assert result.explain().count("tiles:") == 1
        assert tiles(result) > 4
        assert_same_bits(result, whole)


@pytest.mark.parametrize(
    ("kind", "mode"), sampled(["nearest", "linear"], BORDERS[:3] + BORDERS[4:])
)
def test_a_field_that_scatters_streams(kind, mode):
    array, field = noise((2, 30, 40, 50, 2), "int16"), noise((30, 40, 50, 3), "float32") / 4
    field[::2] = field[::2].round()

    def warped():
        image = vm.asimage(array, axes="tzyxc", copy=False)
        return vm.warp(image // 2, field, interpolation=kind, mode=mode, cval=3) - image

    whole = np.asarray(warped())
    with vm.use(memory="400kB"):
        assert count(lambda: assert_same_bits(warped(), whole)) > 4 * tiles(warped())


def test_a_warp_of_a_warp_streams():
    array, field = noise((300, 400), "float32"), smooth_field((300, 400), 5)
    whole = vm.warp(vm.warp(array - array.min(), field), field)
    with vm.use(memory="300kB"):
        image = vm.asimage(array, copy=False)
        assert_same_bits(vm.warp(vm.warp(image - vm.statistics(image)["min"], field), field), whole)


def test_they_pickle():
    image = vm.asimage(noise((5, 8, 9), "uint8"))
    field = smooth_field((5, 8, 9), 2)
    for make in [
        lambda: vm.transform(image, some_matrix(3), interpolation=("label", "label", "nearest")),
        lambda: vm.warp(image, field, interpolation="cubic", mode="wrap", cval=np.nan),
    ]:
        assert_same_bits(pickle.loads(pickle.dumps(make())), make())


def test_the_command_line(cli, tmp_path):
    array = noise((4, 6, 8), "int16")
    vm.write(array, tmp_path / "in.nii")
    words = "read in.nii ! transform 1,0,0.5,0,1,0 ! rotate --angle 10 ! deskew --angle 30 --step 2"
    subprocess.run(
        [cli, "--device", "cpu", *words.split(), "!", "write", "out.nii"], cwd=tmp_path, check=True
    )
    moved = vm.transform(vm.read(tmp_path / "in.nii"), shifted(0.5))
    assert_same_bits(vm.read(tmp_path / "out.nii"), vm.deskew(vm.rotate(moved, 10), 30, step=2))


def test_a_real_scan(sitk, data):
    path = data / "real" / "mri_t1_head.nii.gz"
    theirs, matrix = sitk.ReadImage(path, sitk.sitkFloat32), some_matrix(3)
    expected = sitk.GetArrayFromImage(sitk.Resample(theirs, as_itk(sitk, matrix)))
    assert expected.mean() > 0.3 * sitk.GetArrayViewFromImage(theirs).mean()
    difference = np.abs(np.asarray(vm.transform(vm.read(path), matrix)) - expected)
    assert np.quantile(difference, 0.9999) < 1e-4 * expected.max()


VOLUME = np.zeros((3, 4, 5), "uint8")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: vm.transform(VOLUME, np.eye(3)),
            "matrix is .* in 3 rows, but must be finite and 4x4",
        ),
        (lambda: vm.transform(VOLUME, np.ones((4, 3))), "in 4 rows"),
        (lambda: vm.transform(VOLUME, np.ones((4, 4))), "must be affine"),
        (lambda: vm.transform(VOLUME, shifted(np.nan)), "must be finite"),
        (lambda: vm.transform(VOLUME, shifted(1e300)), "at most 1e30"),
        (lambda: vm.transform(VOLUME[0], np.eye(4), like=VOLUME), "like is an image along"),
        (
            lambda: vm.transform(vm.asimage(VOLUME, spacing=1), np.eye(4), like=VOLUME),
            "without spacing",
        ),
        (lambda: vm.transform(VOLUME, np.eye(4), interpolation=("linear",) * 2), "has 2 values"),
        (lambda: vm.transform(VOLUME, np.eye(4), interpolation="nearest", cval=-1), "uint8 holds"),
        (
            lambda: vm.warp(VOLUME, np.zeros((3, 4, 5, 2))),
            "field is of 2 channels, but must be of 3",
        ),
        (
            lambda: vm.warp(vm.asimage(VOLUME, spacing=1), np.zeros((3, 4, 6, 3))),
            "field is of shape",
        ),
        (lambda: vm.rotate(VOLUME, np.inf), "angle is inf"),
        (lambda: vm.rotate(VOLUME, 5, axes="zyx"), "yx, zx or zy"),
        (lambda: vm.rotate(VOLUME[0], 5, axes="zx"), "axes is"),
        (lambda: vm.deskew(VOLUME, 30), "step is missing"),
        (lambda: vm.deskew(VOLUME, 0, step=1), "angle is 0"),
        (lambda: vm.deskew(VOLUME[0], 30, step=1), "a stack along z and x"),
        (lambda: vm.interpolate(VOLUME), "either positions"),
        (lambda: vm.interpolate(VOLUME, matrix=np.eye(4)), "finite and 3x4"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
