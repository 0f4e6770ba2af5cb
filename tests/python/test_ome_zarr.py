"""Series, pyramids, labels and world positions, with ome-zarr as the other reader and writer."""

import importlib.metadata
import json
import os
import pickle
import subprocess

import numpy as np
import pytest
import zarr

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, noise, sampled
from test_zarr import FLIPPED, PIXELS, TILTED, contents, pixels, save, scale

ome = pytest.importorskip("ome_zarr.classes")
HAS_06 = tuple(map(int, importlib.metadata.version("ome-zarr").split(".")[:2])) >= (0, 21)
V06 = pytest.param("0.6", marks=pytest.mark.skipif(not HAS_06, reason="ome-zarr is too old"))
pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a b.ome.zarr"


def load(path):
    return ome.OMEZarrMultiscale.from_ome_zarr(str(path))


def world_in_ome(loaded, level, index):
    """`index` and the result are by the names of the axes."""
    names = loaded.images[level].axes
    point = [index.get(name, 0) for name in names]
    outer = loaded.metadata.coordinateTransformations or ()
    for step in [*loaded.metadata.datasets[level].coordinateTransformations, *outer]:
        if HAS_06:
            point = step.transform_point(point)
        elif step.type == "scale":
            point = np.multiply(point, step.scale)
        else:
            point = np.add(point, step.translation)
    return dict(zip(names, point, strict=True))


def halved(array, shape, blends):
    """The next level, of `shape`."""
    sums = array.astype(object if array.dtype.kind in "iu" else "float64")
    count = 1
    for axis in [axis for axis in range(array.ndim) if shape[axis] < array.shape[axis]]:
        first = np.arange(0, array.shape[axis], 2)
        second = np.minimum(first + blends, array.shape[axis] - 1)
        sums, count = sums.take(first, axis) + sums.take(second, axis), 2 * count
    if array.dtype.kind == "f":
        return (sums / count).astype(array.dtype)
    whole, rest = sums // count, sums % count * 2
    return (whole + ((rest > count) | ((rest == count) & (whole % 2 == 1)))).astype(array.dtype)


@pytest.mark.parametrize(
    "seed", [pytest.param(k, marks=[pytest.mark.exhaustive] * (k >= 12)) for k in range(120)]
)
def test_world_positions_in_ome_zarr(path, seed):
    rng = np.random.default_rng(seed)
    axes = rng.choice(["zyx", "yx", "tzyxc", "yxc"])
    lengths = {axis: rng.integers(*((5, 40) if axis in "zyx" else (1, 3))) for axis in axes}
    direction = [
        np.diag(rng.choice([-1, 1], 3)),
        np.eye(3)[[2, 0, 1]],
        np.linalg.qr(rng.normal(size=(3, 3)))[0],
        np.eye(3) + np.tri(3, k=-1) * 0.3,
    ][max(seed % 6 - 2, 0)]
    affine = np.eye(4)
    affine[:3] = np.c_[direction * rng.uniform(0.3, 2, 3), rng.normal(0, 100, 3)]
    array = noise(tuple(lengths.values()), rng.choice(["uint16", "float32"]), seed)
    image = vm.asimage(array, axes=axes, affine=affine)
    version = ["0.4", None, "0.6", "0.6", "0.6", "0.6"][seed % 6]
    if version == "0.6" and not HAS_06:
        pytest.skip("ome-zarr is too old")
    levels = int(rng.choice([1, 3]))
    vm.write(image, path, version=version, levels=levels)

    loaded = load(path)
    assert len(loaded.images) == levels
    attributes = zarr.open_group(path, mode="r").attrs
    assert attributes.get("ome", {}).get("version", "0.4") == (version or "0.5")
    assert_same_bits(vm.read(path).affine, affine)
    assert_same_bits(pixels(path), array)
    for level, theirs in enumerate(loaded.images):
        ours = vm.read(path, level=level)
        order = "".join(name for name in theirs.axes if name in axes)
        assert_same_bits(np.squeeze(np.asarray(theirs.data)), np.squeeze(ours.to_numpy(order)))
        index = {axis: 3 for axis in axes if axis in "zyx"}
        steps = np.linalg.norm(ours.affine[:3, :3], axis=0) / np.linalg.norm(affine[:3, :3], axis=0)
        own = np.array([index.get(axis, 0) for axis in "xyz"])
        finest = own * steps + (steps - 1) / 2 * (array.dtype.kind == "f")
        expected = dict(zip("xyz", affine[:3] @ [*finest, 1], strict=True))
        np.testing.assert_allclose(ours.affine[:3] @ [*own, 1], list(expected.values()))
        for name, position in world_in_ome(loaded, level, index).items():
            assert position == pytest.approx(expected.get(name, 0))

    if "z" in axes:  # The standard attributes are enough.
        zarr.open_group(path).attrs.pop("voxmill", None)
        np.testing.assert_allclose(vm.read(path, level=levels - 1).affine, ours.affine, atol=1e-9)


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_old_versions_refuse_a_shear(path, version):
    image = vm.asimage(PIXELS, affine=np.eye(4) + np.diag([0, 0.3, 0], 1))
    with pytest.raises(ValueError, match=r"cannot hold a shear.*nii.*version 0\.6"):
        vm.write(image, path, version=version)
    assert not path.exists()
    vm.write(image, path)
    assert zarr.open_group(path, mode="r").attrs["ome"]["version"] == "0.6"


@pytest.mark.parametrize("seed", range(4))
def test_a_rotation_stays_in_a_store_that_all_programs_open(path, seed):
    affine = np.eye(4)
    rotation = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    affine[:3] = np.c_[(rotation if seed else -np.eye(3)[[2, 0, 1]]) * (1, 2, 3), (4, 5, 6)]
    image = vm.asimage(noise((9, 20, 30), "uint8"), affine=affine)
    with pytest.warns(vm.FileWarning, match=r"rotation from OME-Zarr 0\.5.*version 0\.6"):
        vm.write(image, path, levels=1 + seed % 2)
    assert_same_bits(np.asarray(load(path).images[0].data), image)
    assert_same_bits(vm.read(path).affine, affine)
    np.testing.assert_allclose(vm.read(path, level=seed % 2).affine[:, 3], affine[:, 3])


@pytest.mark.parametrize("version", ["0.4", "0.5", V06])
def test_stores_of_ome_zarr_and_their_channels(path, tmp_path, version):
    array = noise((2, 4, 16, 20), "uint16")
    sizes = {"c": 1, "z": 2, "y": 0.5, "x": 0.25}
    units = dict.fromkeys("zyx", "micrometer")
    source = ome.OMEZarrImage(array, list("czyx"), scale=sizes, axes_units=units)
    theirs = ome.OMEZarrMultiscale(source, scale_factors=[2], channel_names=["DAPI", 'a "b"'])
    theirs.to_ome_zarr(str(path), version=version)
    image = vm.read(path)
    assert (image.spacing, image.unit) == ((2, 0.5, 0.25), "um")
    assert_same_bits(image.to_numpy("czyx"), array)
    coarse = vm.read(path, level=1)
    assert_same_bits(coarse.to_numpy("czyx"), np.asarray(theirs.images[1].data))
    np.testing.assert_allclose(coarse.affine[:2], [[0.5, 0, 0, 0.125], [0, 1, 0, 0.25]])

    vm.write(vm.median(image, radius=1), tmp_path / "b.zarr")
    assert load(tmp_path / "b.zarr").omero.channels == theirs.omero.channels
    for other in [image.select(c=1), image[..., ::-1], image > 9]:
        vm.write(other, tmp_path / "b.zarr")
        assert load(tmp_path / "b.zarr").omero is None


@pytest.mark.parametrize("axes", [None, ["t", "c", "z", "y", "x"]])
def test_early_stores_of_bioformats2raw(path, axes):
    array = noise((2, 1, 3, 9, 8), "uint8")
    root = zarr.open_group(path, zarr_format=2, attributes={"bioformats2raw.layout": 3})
    image = {"datasets": [{"path": "0"}, {"path": "1"}]} | ({"axes": axes} if axes else {})
    for series in "01":
        root.create_group(series, attributes={"multiscales": [image]})
        for name, level in [("0", array), ("1", array[..., :8:2, ::2])]:
            save(path / series / name, level, chunks=(1, 1, 1, 4, 4), zarr_format=2)
    (path / "OME").mkdir()
    (path / "OME/METADATA.ome.xml").write_text(
        '<OME><Image><Pixels/></Image><Image><Pixels PhysicalSizeX="0.25" PhysicalSizeY="500" '
        'PhysicalSizeYUnit="nm" PhysicalSizeZ="2" PhysicalSizeZUnit="µm"/></Image></OME>'
    )
    assert not vm.read(path, series=0).unit
    assert_same_bits(vm.read(path, series=1).to_numpy("tczyx"), array)
    coarse = vm.read(path, series="1", level=1)
    assert (coarse.spacing, coarse.unit) == ((2, 1, 0.5), "um")


@pytest.mark.parametrize(
    ("attributes", "names", "also"),
    [
        ({"bioformats2raw.layout": 3}, ["0", "2", "10"], {}),
        ({"plate": {}}, ["A/2/0", "A/2/1", "A/10/0"], {"A/10": 2, "1": 1}),
    ],
)
def test_series_of_groups(path, tmp_path, attributes, names, also):
    root = zarr.open_group(path, attributes={"ome": attributes})
    for k, name in enumerate(names):
        root.create_group(name)
        vm.write(PIXELS[k], tmp_path / "one.zarr", levels=2)
        (path / name / "zarr.json").unlink()
        (tmp_path / "one.zarr").rename(path / name)
    save(root.create_group("tables").store_path / "areas")
    (path / "circle").symlink_to(".")
    listed = ", ".join(f'"{name}"' for name in names)
    with pytest.raises(ValueError, match=f"holds 3 images; choose one with series: {listed}$"):
        vm.read(path)
    for name, k in ({name: k for k, name in enumerate(names)} | also).items():
        image = pickle.loads(pickle.dumps(vm.read(path, series=name, level=1)))
        assert_same_bits(image, PIXELS[k, ::2, ::2])
    for series in ["7", "../one.zarr"]:
        with pytest.raises(ValueError, match=f'series is "{series}", but must be one of {listed}'):
            vm.read(path, series=series)
    with pytest.raises(ValueError, match="level is 2, but must be at most 1"):
        vm.read(path / names[0], level=2)
    with pytest.raises(ValueError, match="level is 1, but must be left out"):
        vm.read(path / names[0] / "0", level=1)


def test_series_of_arrays_and_multiscales(path):
    group = zarr.open_group(path)
    save(group.store_path / "raw")
    assert_same_bits(pixels(path), PIXELS)
    save(group.store_path / "more" / "fit", PIXELS[0])
    with pytest.raises(ValueError, match=r'series: "more/fit", "raw"'):
        vm.read(path)
    assert_same_bits(pixels(path, series="more/fit"), PIXELS[0])

    def image(name, axes, steps):
        level = {"path": name, "coordinateTransformations": [scale(*steps)]}
        return {"name": name.upper(), "axes": list(axes), "datasets": [level]}

    both = [image("raw", "zyx", (3, 2, 1)), image("more/fit", "yx", (5, 4))]
    group.attrs["ome"] = {"multiscales": both}
    assert vm.read(path).spacing == (3, 2, 1)
    for second in [vm.read(path, series=1), vm.read(path, series="MORE/FIT")]:
        assert second.spacing == (5, 4)
    assert vm.read(path / "more/fit").spacing == (5, 4)


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32"])
def test_a_disc_keeps_its_label_at_every_level(path, dtype):
    y, x = np.ogrid[-50:51, -60:60]
    disc = ((y**2 + x**2 < 1500) * 100).astype(dtype)
    vm.write(vm.asimage(disc, labels=dtype == "float32"), path, levels=5)
    assert [np.unique(level.data).compute().tolist() for level in load(path).images] == [
        [0, 100]
    ] * 5
    for objects in [vm.asimage(disc, labels=True), disc > 0]:
        with pytest.raises(ValueError, match=r"blend is true.*labels and masks"):
            vm.write(objects, path, levels=2, blend=True)


@pytest.mark.parametrize(
    ("dtype", "blend", "chunks"),
    sampled(PIXEL_TYPES[1:], [None, True, False], [None, 5, (4, 8, 3), (1, 1, 7, 40, 2)]),
)
def test_values_of_levels(path, dtype, blend, chunks):
    array = noise((2, 17, 18, 35, 2), dtype)
    vm.write(vm.asimage(array, axes="tzyxc"), path, levels=4, blend=blend, chunks=chunks)
    blends = array.dtype.kind == "f" if blend is None else blend
    for level, shape in enumerate([(9, 9, 18), (5, 5, 9), (5, 5, 5)], 1):
        expected = halved(array, (2, *shape, 2), blends)
        array = np.moveaxis(zarr.open(path / str(level), mode="r")[:], 1, -1)
        if array.dtype.kind == "f" and blends:
            np.testing.assert_allclose(array, expected, rtol=1e-6, atol=1e-12)
        else:
            assert_same_bits(array, expected)


@pytest.mark.parametrize(
    ("shape", "spacing", "shapes"),
    [
        ((40, 128, 128), (4, 1, 1), [(40, 64, 64), (40, 32, 32), (20, 16, 16)]),
        ((5, 64, 33), (1, 1, 1), [(5, 32, 17), (5, 16, 9), (5, 8, 5), (5, 4, 5)]),
    ],
)
def test_coarse_and_short_axes_wait(path, shape, spacing, shapes):
    vm.write(vm.asimage(np.ones(shape, "uint8"), spacing=spacing), path, levels=len(shapes) + 1)
    assert [level.data.shape for level in load(path).images[1:]] == shapes


def test_a_pyramid_of_shards_is_the_same_under_a_budget(cli, path, tmp_path):
    vm.write(noise((48, 200, 300), "uint16"), tmp_path / "in.zarr", chunks=(16, 40, 40))
    steps = "! gaussian --sigma 1 ! write --levels 4 --chunks 8,32,32 --shards 32,128,300".split()
    small = [cli, "--memory", "2MB", "--device", "cpu", "read", tmp_path / "in.zarr", *steps, path]
    subprocess.run(small, check=True)
    image = vm.gaussian(vm.read(tmp_path / "in.zarr"), 1)
    vm.write(image, tmp_path / "b.zarr", levels=4, chunks=(8, 32, 32), shards=(32, 128, 300))
    assert contents(path) == contents(tmp_path / "b.zarr")


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("is_consolidated", [False, True])
@pytest.mark.parametrize("version", ["0.4", "0.5", V06])
def test_labels_join_their_image(path, version, is_consolidated):
    affine = TILTED if version == "0.6" else FLIPPED
    vm.write(vm.asimage(PIXELS, affine=affine), path, version=version, levels=2)
    if is_consolidated:
        zarr.consolidate_metadata(path)
    image = vm.read(path)
    cells = vm.label(image > 50000)
    vm.write(PIXELS % 3, path / "labels" / "cells", levels=3)
    vm.write(PIXELS > 9000, path / "labels" / "gewöhnlich")
    vm.write(cells, f"{path}/labels/cells/")
    assert_same_bits(image, PIXELS)

    theirs = load(path).labels
    assert list(theirs) == ["cells", "gewöhnlich"]
    assert [len(labels.images) for labels in theirs.values()] == [2, 2]
    assert "2" not in zarr.open_group(path, mode="r")["labels/cells"]
    assert_same_bits(np.asarray(theirs["cells"].images[0].data), cells)
    mask = vm.read(path, series="gewöhnlich")
    assert (mask.labels, mask.dtype) == (True, "uint8")
    assert_same_bits(mask.affine, image.affine)


def test_labels_follow_the_order_of_their_image(path):
    save(path / "0", PIXELS.T)
    axes = [{"name": name, "type": "space"} for name in "xyz"]
    multiscale = {"axes": axes, "datasets": [{"path": "0"}]}
    zarr.open_group(path, attributes={"ome": {"multiscales": [multiscale]}})
    vm.write(vm.read(path) % 5, path / "labels" / "a")
    np.testing.assert_array_equal(zarr.open(path / "labels/a/0", mode="r")[:], PIXELS.T % 5)


def test_labels_that_do_not_fit_leave_no_trace(path, tmp_path):
    vm.write(vm.asimage(PIXELS, spacing=2), path)
    before, target = contents(tmp_path), path / "labels" / "a"
    for labels, options, words in [
        (PIXELS[1:], {}, r"shape 8x20x31 \(zyx\), but .* has 9x20x31"),
        (PIXELS / 2, {}, "must be integers, not float64"),
        (vm.asimage(PIXELS, spacing=3), {}, "do not lie on the grid"),
        (PIXELS, {"version": "0.4"}, "version is 0.4, but must be 0.5"),
        (PIXELS, {"blend": True}, "blend is true"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            vm.write(labels, target, **options)
    assert (contents(tmp_path), sorted(os.listdir(path))) == (before, ["0", "zarr.json"])

    target.mkdir(parents=True)
    (target / "notes.txt").write_text("mine")
    with pytest.raises(OSError, match="not a Zarr store"):
        vm.write(PIXELS, target)
    target.parent.symlink_to(target.parent.rename(tmp_path / "elsewhere"))
    with pytest.raises(OSError, match="is a symbolic link"):
        vm.write(PIXELS, path / "labels" / "b")
    assert os.listdir(tmp_path / "elsewhere") == ["a"]


def test_one_pipeline_adds_several_labels(cli, path):
    vm.write(PIXELS, path)
    first, second = (["!", "write", path / "labels" / name] for name in "ab")
    steps = ["read", path, *"! threshold --above 50000".split(), *first, "!", "label", *second]
    subprocess.run([cli, *steps], check=True)
    listed = json.loads((path / "labels/zarr.json").read_text())["attributes"]["ome"]["labels"]
    assert sorted(listed) == ["a", "b"]


@pytest.mark.parametrize("chunks", [None, 2, 3])
def test_labels_have_the_levels_of_another_programs_image(path, chunks):
    """This image keeps z, rounds its halves down, and has no unit."""
    levels = [PIXELS, PIXELS[:, ::2, :30:2], PIXELS[:, ::4, :28:4]]
    for k, level in enumerate(levels):
        save(path / str(k), level)
    datasets = [
        {"path": str(k), "coordinateTransformations": [scale(2, 2 * 2**k, 2 * 2**k)]}
        for k in range(3)
    ]
    axes = [{"name": name, "type": "space"} for name in "zyx"]
    multiscale = {"axes": axes, "datasets": datasets}
    zarr.open_group(path, attributes={"ome": {"multiscales": [multiscale]}})
    labels = vm.asimage(PIXELS % 5, spacing="2000um")
    vm.write(labels, path / "labels" / "a", chunks=chunks and (9, 20, chunks))
    written = zarr.open_group(path / "labels" / "a", mode="r")
    assert written.attrs["ome"]["multiscales"][0]["axes"] == axes
    for k, level in enumerate(levels):
        assert_same_bits(written[str(k)][:], level % 5)
        assert_same_bits(vm.read(path, series="a", level=k).affine, vm.read(path, level=k).affine)


def test_labels_never_leave_the_grid_of_their_image(path):
    vm.write(PIXELS, path, version="0.4")
    with pytest.warns(vm.FileWarning, match="has no spacing"):
        vm.write(vm.read(path, spacing=3) % 5, path / "labels" / "a")
    assert not vm.read(path, series="a").unit
    with pytest.raises(OSError, match='"labels" for an image of another spacing'):
        vm.write(vm.read(path, spacing=3), path)
    vm.write(vm.read(path) // 2, path)
    np.testing.assert_array_equal(vm.read(path, series="a"), PIXELS % 5)
    assert zarr.open_group(path, mode="r").metadata.zarr_format == 2
