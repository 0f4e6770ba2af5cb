"""`measure`, against exact arithmetic, closed forms and scikit-image."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import ndimage

import voxmill as vm
from support import DEVICES, PIXEL_TYPES, assert_same_bits, count, everywhere, noise

VALUES = ["mean", "std", "min", "max", "sum"]


def cells(shape, seed=0):
    """Objects that touch each other and the edges, some in several parts, among background."""
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return (np.clip(smooth / smooth.std(), 0, None) * 4).astype("int32")


def ball(radius, spacing):
    grids = np.ogrid[tuple(slice(-radius - 2 * step, radius + 2 * step, step) for step in spacing)]
    return sum((grid + 0.123) ** 2 for grid in grids) <= radius**2


def exactly(values):
    """The mean, the deviation and the sum, from rational numbers."""
    terms = [Fraction(value) for value in values.tolist()]
    mean = sum(terms) / len(terms)
    variance = sum((term - mean) ** 2 for term in terms) / len(terms)
    root = math.isqrt(variance.numerator * variance.denominator << 256)
    return float(mean), float(Fraction(root, variance.denominator << 128)), sum(terms)


def check_values(table, labels, image, suffix=""):
    assert table["label"].tolist() == [k for k in np.unique(labels).tolist() if k != 0]
    for row, label in enumerate(table["label"]):
        values = image[labels == label]
        mean, std, total = exactly(values)
        found = {name: table[name + suffix][row] for name in VALUES}
        assert (found["min"], found["max"]) == (values.min(), values.max())
        assert (found["mean"], found["std"]) == pytest.approx((mean, std), rel=4e-16, abs=0)
        if image.dtype.kind == "f":
            assert found["sum"] == pytest.approx(float(total), rel=4e-16, abs=0)
        else:
            limits = np.iinfo(found["sum"].dtype)
            assert int(found["sum"]) == min(max(total, limits.min), limits.max)


@pytest.mark.parametrize(("shape", "spacing"), [((9, 70, 75), (2, 0.5, 0.7)), ((90, 131), (2, 3))])
def test_shapes_equal_scikit_images(shape, spacing):
    regionprops = pytest.importorskip("skimage.measure").regionprops
    labels, image = cells(shape), noise(shape, "float32")
    table = vm.measure(vm.asimage(labels, spacing=spacing, unit="mm"), image)
    check_values(table, labels, image)
    axes = "zyx"[-len(shape) :]
    for k, region in enumerate(regionprops(labels, spacing=spacing)):
        row = {name: column[k] for name, column in table.items()}
        assert row["count"] == region.num_pixels
        assert row["volume"] == pytest.approx(region.area)
        assert [row[f"centroid_{a}"] for a in axes] == region.coords.mean(axis=0).tolist()
        assert [row[f"world_{a}"] for a in axes] == pytest.approx(region.centroid)
        assert (
            tuple(row[f"bbox_{end}_{a}"] for end in ("start", "stop") for a in axes) == region.bbox
        )
        if row["count"] > 30:
            assert row["axis_major_length"] == pytest.approx(region.axis_major_length)
            assert row["axis_minor_length"] == pytest.approx(region.axis_minor_length, abs=1e-5)


def test_columns_of_a_picture_and_a_volume():
    assert " ".join(vm.measure(np.ones((2, 2), bool))) == (
        "label count volume centroid_y centroid_x bbox_start_y bbox_start_x bbox_stop_y "
        "bbox_stop_x world_x world_y axis_major_length axis_minor_length axis_major_x "
        "axis_major_y axis_minor_x axis_minor_y perimeter"
    )
    labels, image = cells((8, 20, 30)), noise((8, 20, 30), "int16")
    every = vm.measure(labels, image)
    assert list(every)[-6:] == ["surface_area", *VALUES]
    for name in every:
        table = vm.measure(labels, image, columns=name)
        assert_same_bits(table, {"label": every["label"], name: every[name]})
    chosen = vm.measure(labels, image, columns=["mean", "centroid", "centroid_y", "variance"])
    assert " ".join(chosen) == "label mean centroid_z centroid_y centroid_x variance"
    np.testing.assert_allclose(chosen["variance"], every["std"] ** 2)


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_values_of_every_type(dtype):
    labels, image = cells((3, 20, 70)), noise((3, 20, 70), dtype)
    labels[1] = 3
    table = vm.measure(labels, image, columns=VALUES)
    check_values(table, labels, image)
    assert table["min"].dtype == dtype


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_labels_of_every_type(dtype):
    palette = noise(9, dtype)
    palette[0] = 0
    labels = palette[cells((30, 70)) % 9]
    table = vm.measure(labels, columns="count")
    values, counts = np.unique(labels[labels != 0], return_counts=True)
    expected = {"label": values.astype("uint8" if dtype == "bool" else dtype), "count": counts}
    assert_same_bits(table, expected)


@pytest.mark.exhaustive
@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_every_type_on_every_device(dtype):
    labels = noise(9, dtype)[cells((3, 70, 30)) % 9]
    both = labels, noise(labels.shape, dtype, seed=1)
    everywhere(vm.measure, *both)
    everywhere(vm.measure, *both, axes="yx")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_of_any_size_add_exactly(dtype, rng):
    limits = np.finfo(dtype)
    labels = np.repeat(np.arange(1, 7, dtype="int32"), 80).reshape(6, 80)
    image = rng.normal(size=labels.shape).astype(dtype)
    image[0] = np.ldexp(image[0], rng.integers(limits.minexp - 20, limits.maxexp - 9, 80))
    image[1] = limits.max / 3, -limits.max / 3, *image[1, 2:]
    image[2] = 2**20 + rng.integers(-1, 2, 80) * 2**20 * limits.eps
    image[3] = 0.1
    image[4] = rng.integers(-900, 900, 80) * limits.smallest_subnormal
    image[5, ::2] = 0
    table = everywhere(vm.measure, labels, image, columns=VALUES)
    check_values(table, labels, image)
    assert (table["mean"][3], table["std"][3]) == (image[3, 0], 0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_and_infinity_stay_in_their_object(dtype):
    nan, inf = np.nan, np.inf
    image = np.array([[1, 3], [nan, 1], [inf, 1], [-inf, 1], [inf, -inf], [-nan, inf], [nan, 0]])
    labels = np.array([[1, 2, 3, 4, 5, 6, 0]] * 2, "int32").T
    table = everywhere(vm.measure, labels, image.astype(dtype), columns=VALUES)
    with np.errstate(invalid="ignore"):
        for name in VALUES:
            np.testing.assert_array_equal(table[name], getattr(np, name)(image[:6], axis=1))


def test_float_labels_have_one_zero_and_one_nan():
    table = vm.measure(np.array([[-0.0, np.nan, 2, -np.nan, -1, 0]]), columns="count")
    assert_same_bits(table, {"label": np.array([-1, 2, np.nan]), "count": np.array([1, 1, 2])})


@pytest.mark.parametrize("stride", [1, 1 << 40, -(1 << 17) - 1])
def test_tables_grow_for_any_values(stride, rng):
    labels = rng.integers(0, 40_000, (4, 150, 130)) * stride
    values, counts = np.unique(labels[labels != 0], return_counts=True)
    table = everywhere(vm.measure, labels, columns="count")
    assert_same_bits(table, {"label": values, "count": counts})


def test_a_row_for_each_time_point_and_columns_for_each_channel():
    labels, image = cells((2, 3, 20, 30)), noise((2, 3, 20, 30, 3), "float32")
    image[..., 1] *= 1e-5
    intensity = vm.asimage(image, axes="tzyxc")
    table = everywhere(vm.measure, vm.asimage(labels, axes="tzyx"), intensity, columns=VALUES)
    assert list(table)[:5] == ["label", "t", "mean_c0", "mean_c1", "mean_c2"]
    for t, c in np.ndindex(2, 3):
        rows = {name: column[table["t"] == t] for name, column in table.items()}
        check_values(rows, labels[t], image[t, ..., c], f"_c{c}")
    some = vm.measure(vm.asimage(labels, axes="tzyx"), intensity, columns=["count", "std_c1"])
    assert_same_bits(some["std_c1"], table["std_c1"])
    assert some["count"].sum() == np.count_nonzero(labels)

    fixed = vm.measure(labels[0], intensity, columns=VALUES)
    check_values(
        {k: v[fixed["t"] == 1] for k, v in fixed.items()}, labels[0], image[1, ..., 2], "_c2"
    )


def test_slices_and_channels_of_labels_are_frames():
    labels, image = cells((3, 20, 30, 2)), noise((3, 20, 30, 2), "float32")
    both = vm.asimage(labels, axes="zyxc"), vm.asimage(image, axes="zyxc")
    table = vm.measure(*both, axes="yx")
    keys = list(zip(table["z"], table["c"], table["label"], strict=True))
    assert keys == sorted(keys)
    assert_same_bits(table["world_z"], table["z"].astype(float))
    for z, c in np.ndindex(3, 2):
        alone = vm.measure(labels[z, ..., c], image[z, ..., c])
        chosen = (table["z"] == z) & (table["c"] == c)
        assert_same_bits({name: table[name][chosen] for name in alone}, alone)


def test_objects_through_time():
    labels = cells((5, 20, 30))
    table = vm.measure(vm.asimage(labels, axes="tyx"), axes="tyx")
    volume = vm.measure(labels)
    for name in ("centroid", "bbox_start", "bbox_stop"):
        assert_same_bits(table[f"{name}_t"], volume[f"{name}_z"])


def test_principal_axes_lie_in_the_world():
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    affine = np.eye(4)
    affine[:3] = [[0, 0.6, 0.2, -25], [-0.5, 0, 0, 20], [0, 0.1, 0.9, -30]]
    index = np.indices((60, 70, 80))[::-1].reshape(3, -1)
    world = affine[:3, :3] @ index + affine[:3, 3:]
    inside = (((turn.T @ (world - [[1], [2], [0]])).T / [15, 9, 5]) ** 2).sum(axis=1) <= 1
    table = vm.measure(vm.asimage(inside.reshape(60, 70, 80), affine=affine, unit="mm"))
    assert table["volume"] == pytest.approx(4 / 3 * np.pi * 15 * 9 * 5, rel=0.01)
    assert [table[f"world_{a}"][0] for a in "xyz"] == pytest.approx([1, 2, 0], abs=0.02)
    for k, (name, length) in enumerate([("major", 30), ("middle", 18), ("minor", 10)]):
        assert table[f"axis_{name}_length"] == pytest.approx(length, rel=0.01)
        direction = np.array([table[f"axis_{name}_{a}"][0] for a in "xyz"])
        assert abs(direction @ turn[:, k]) == pytest.approx(1, abs=1e-4)
        assert max(direction, key=abs) > 0


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2.5, 0.5, 0.5), (0.4, 1, 2), (1, 1), (2, 0.3)])
def test_surface_of_a_ball(spacing):
    image = vm.asimage(ball(20, spacing), spacing=spacing, unit="um")
    name, size = ("surface_area", 1600) if len(spacing) == 3 else ("perimeter", 40)
    assert vm.measure(image, columns=name)[name] == pytest.approx(size * np.pi, rel=0.02)


@pytest.mark.parametrize("height", [20, 80])
def test_surface_of_a_spheroid_in_thick_slices(height):
    z, y, x = np.ogrid[-84:85:4, -42:43, -42:43]
    inside = ((z + 0.5) / height) ** 2 + (y**2 + x**2) / 40**2 <= 1
    eccentricity = np.sqrt(complex(1 - (height / 40) ** 2))
    area = 2 * np.pi * (40**2 + height**2 * np.arctanh(eccentricity) / eccentricity).real
    table = vm.measure(vm.asimage(inside, spacing=(4, 1, 1), unit="um"), columns="surface")
    assert table["surface_area"] == pytest.approx(area, rel=0.05)


def test_surfaces_end_at_other_labels_and_at_the_edge():
    crofton = pytest.importorskip("skimage.measure").perimeter_crofton
    labels = cells((40, 70))
    table = vm.measure(labels, columns="perimeter")
    expected = [crofton(np.pad(labels == k, 2)) for k in table["label"]]
    np.testing.assert_allclose(table["perimeter"], expected)
    labels = cells((6, 20, 30))
    table = vm.measure(labels, columns="surface_area")
    alone = [vm.measure(np.pad(labels == k, 1))["surface_area"][0] for k in table["label"]]
    assert table["surface_area"].tolist() == alone


@pytest.mark.parametrize("shape", [(0, 5), (40, 0, 0), (3, 4, 5)])
def test_no_objects_give_no_rows(shape):
    table = vm.measure(np.zeros(shape, "int32"), np.zeros(shape, "float32"))
    assert {"label", "count", "centroid_x", "sum"} < set(table)
    assert {len(column) for column in table.values()} == {0}


@pytest.mark.parametrize("shape", [(1,), (200,), (1, 1, 1), (200, 1), (200, 1, 1)])
def test_lines_and_single_voxels(shape):
    table = vm.measure(np.ones(shape, bool))
    assert table["count"] == shape[0]
    assert table["axis_major_length"] == pytest.approx(
        math.sqrt((len(shape) + 2) * (shape[0] ** 2 - 1) / 3)
    )
    assert all(np.isfinite(column).all() for column in table.values())


@pytest.mark.parametrize("device", DEVICES)
def test_devices_and_tiles_give_the_same_bits(device):
    labels = cells((20, 100, 130))
    image = vm.asimage(noise(labels.shape, "float32") * 1e-5)
    whole = vm.measure(labels, image)
    with vm.use(device=device):
        assert_same_bits(vm.measure(labels, image), whole)
    with vm.use(device=device, memory="100kB"):
        assert count(lambda: assert_same_bits(vm.measure(labels, image), whole)) > 1


def test_labels_that_are_made_in_blocks_give_the_same_bits():
    image = noise((20, 100, 130), "float32")

    def work():
        intensity = vm.asimage(image) * 1e-4
        return vm.measure(vm.label(vm.gaussian(intensity, 1) > 1e-3), intensity)

    whole = work()
    with vm.use(memory="200kB"):
        assert count(lambda: assert_same_bits(work(), whole)) > 10


def test_a_cluster_gives_the_same_bits():
    distributed = pytest.importorskip("distributed")
    intensity = vm.asimage(noise((2, 20, 60, 70, 2), "float32"), axes="tzyxc")

    def work(**more):
        smooth = vm.gaussian(intensity.select(c=0), 1)
        return vm.measure(vm.label(smooth > vm.otsu(smooth)), intensity, **more)

    with distributed.Client(
        processes=False,
        n_workers=2,
        dashboard_address=None,
        set_as_default=False,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        protocol="tcp://",
    ) as client:
        assert_same_bits(work(client=client), work())
        assert len(vm.measure(np.zeros((0, 3), bool), client=client)["label"]) == 0
    with pytest.raises(TypeError, match="measure: client is of type str"):
        work(client="local")


def test_maps_fuse_and_unasked_work_is_not_done():
    image = vm.asimage(noise((30, 40), "float32"))
    assert count(lambda: vm.measure(image > 0, vm.sqrt(abs(image)), columns=VALUES)) == 1
    assert count(lambda: vm.measure(image > 0, vm.gaussian(image, 1), columns="axis")) == 1


@pytest.mark.exhaustive
@pytest.mark.parametrize("shape", [(1100, 2000, 2000), (2**33 + 2,)])
def test_more_than_2_to_the_32_voxels(shape):
    labels = np.broadcast_to(np.uint8(7), shape)
    table = vm.measure(labels, labels, columns=["count", "centroid", "axis_major_length", "sum"])
    assert (table["count"], table["sum"]) == (labels.size, 7 * labels.size)
    assert table["centroid_x"] == (shape[-1] - 1) / 2
    length = math.sqrt((len(shape) + 2) * (shape[-1] ** 2 - 1) / 3)
    assert table["axis_major_length"] == pytest.approx(length)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "size"}, "columns has .*size.*, but each must be one of label, count, volume"),
        ({"columns": ["mean"]}, 'columns has "mean", but no intensity is given'),
        ({"columns": "centroid_t"}, "centroid_t"),
        ({"columns": []}, "columns"),
        ({"axes": "zx"}, 'axes is "zx", but must be among "zyx" and include "yx"'),
        ({"axes": "tzyx"}, "axes"),
        ({"intensity": np.zeros((2, 3, 5))}, "must share a grid"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=f"^measure: .*{message}"):
        vm.measure(np.zeros((2, 3, 4), "int32"), **options)
