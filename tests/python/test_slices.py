"""Folders and patterns of files as one image."""

import pickle
import resource

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import voxmill as vm
from support import assert_same_bits, noise

STACK = noise((12, 17, 19), "uint8")


def save(folder, names, planes=STACK, **options):
    for name, plane in zip(names, planes, strict=False):
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(plane).save(folder / name, **options)


def numbered(form, numbers=range(1, 13)):
    return [form.format(k) for k in numbers]


@pytest.mark.parametrize("form", ["{}.tif", "Scan 2024 é_{:04}.PNG", "s{}_ch00.TIFF", "a ({}).png"])
def test_a_folder_is_read_in_natural_order(tmp_path, form):
    folder = tmp_path / "scan [1].tif"
    save(folder, numbered(form))
    save(folder, ["preview" + form[form.rindex(".") :]], [STACK[0, :5]])
    for stray in ["Thumbs.db", "notes.txt", "._" + form.format(1), ".DS_Store"]:
        (folder / stray).write_text("no image")
    (folder / "results").mkdir()
    image = vm.read(folder)
    assert image.axes == "zyx"
    assert_same_bits(image, STACK)
    assert_same_bits(pickle.loads(pickle.dumps(image))[9:, 3:8, 2:], STACK[9:, 3:8, 2:])


def test_patterns(tmp_path):
    save(tmp_path, numbered("raw_{}.TIF"))
    save(tmp_path, numbered("mask_{}.png"), STACK // 2)
    save(tmp_path, numbered("run{}/a.tif"))
    with pytest.raises(OSError, match=r"several sequences.*mask_\*\.png.*raw_\*\.TIF"):
        vm.read(tmp_path)
    assert_same_bits(vm.read(tmp_path / "*.tif"), STACK)
    assert_same_bits(vm.read(tmp_path / "mask_?.png"), STACK[:9] // 2)
    assert_same_bits(vm.read(tmp_path / "run*" / "a.tif", axes="tyx"), STACK)
    with pytest.raises(FileNotFoundError, match="no file matches"):
        vm.read(tmp_path / "*.jpg")


def test_colour_slices(tmp_path):
    colours = noise((3, 16, 24, 3), "uint8")
    save(tmp_path, ["a.png", "b.png", "c.png"], colours)
    assert vm.read(tmp_path).axes == "zyxc"
    assert_same_bits(vm.read(tmp_path), colours)
    names = numbered("photos/{}.JPG", range(3))
    save(tmp_path, names, colours)
    assert_same_bits(vm.read(tmp_path / "photos"), np.stack([vm.read(tmp_path / n) for n in names]))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (numbered("s{:03}.tif", [1, 2, 4, 5]), r'gap: ".*s003\.tif" is missing'),
        (numbered("s{}.tif", [10, 20, 40]), r's30\.tif" is missing'),
        (["s1.tif", "s01.tif", "s2.tif"], r"two files of one number: .*s01\.tif"),
        (["s1.tif", "s2.tif", "s2 copy.tif"], r's2 copy\.tif", which is not named like'),
        (["t1z1.tif", "t1z2.tif", "t2z1.tif"], r't2z2\.tif" is missing'),
        (["1_1.tif", "1_2.tif", "2_1.tif", "2_2.tif"], r"several axes.*1_\*\.tif"),
        (["1_ch0.tif", "2_ch1.tif", "3_ch0.tif", "4_ch1.tif"], "several axes"),
        (["0.125.tif", "0.25.tif", "0.5.tif"], "has a gap"),
        ([], "without images"),
    ],
)
def test_no_order_is_guessed(tmp_path, names, cause):
    save(tmp_path, names)
    with pytest.raises(OSError, match=cause):
        vm.read(tmp_path)


@pytest.mark.parametrize("odd", [STACK[0, 1:], STACK[0].astype("uint16")])
def test_a_slice_that_differs_is_named(tmp_path, odd):
    save(tmp_path, numbered("s{}.png"))
    save(tmp_path, ["s7.png"], [odd])
    with pytest.raises(
        OSError, match=r's7\.png" is 1.x19 .*, but .*s1\.png" is 17x19 \(yx\) uint8'
    ):
        vm.read(tmp_path)


def test_names_may_tell_the_axes(tmp_path):
    places = [(c, t, z) for c in (488, 561) for t in range(2) for z in range(3)]
    save(tmp_path, [f"cell_ch{c}_t{t}_z{z}.tif" for c, t, z in places])
    assert_same_bits(vm.read(tmp_path), np.moveaxis(STACK.reshape(2, 2, 3, 17, 19), 0, -1))
    assert vm.read(tmp_path / "*488*z0.tif").axes == "tyx"


@pytest.mark.parametrize("extension", [".nii", ".nii.gz"])
def test_volumes_stack_along_t_each_with_its_own_scale(tmp_path, extension):
    volumes = noise((3, 4, 5, 6), "int16")

    def save_volume(k, affine):
        file = nibabel.Nifti1Image(volumes[k].T, affine)
        file.header.set_slope_inter(k + 2, 0)
        nibabel.save(file, tmp_path / f"v{k}{extension}")

    for k in range(3):
        save_volume(k, np.diag([1, 2, 3, 1]))
    image = vm.read(tmp_path)
    assert (image.axes, image.spacing) == ("tzyx", (3, 2, 1))
    expected = volumes * np.arange(2, 5, dtype="float32")[:, None, None, None]
    assert_same_bits(image, expected)
    assert_same_bits(image[1:, 2:, 1], expected[1:, 2:, 1])
    save_volume(2, np.diag([1, 2, 4, 1]))
    with pytest.raises(OSError, match=r"v2\.nii.*spacing or position"):
        vm.read(tmp_path)


def test_slices_keep_their_calibration(tmp_path):
    affine = np.diag([0.5, 0.25, 2, 1])
    volume = vm.asimage(STACK, affine=affine, unit="mm")
    for z in range(4):
        vm.write(volume[2 * z : 2 * z + 1], tmp_path / f"{z}.nii")
        options = {"imagej": True, "resolution": (2, 4), "metadata": {"unit": "um"}}
        tifffile.imwrite(tmp_path / f"{z}.tif", STACK[z], **options)
    assert vm.read(tmp_path / "*.nii").spacing == (4, 0.25, 0.5)
    with pytest.warns(vm.FileWarning, match="no distance between slices"):
        assert vm.read(tmp_path / "*.tif").spacing == (1, 0.25, 0.5)
    assert vm.read(tmp_path / "*.tif", spacing=(3, 0.25, 0.5)).unit == "um"


def test_raw_slices(tmp_path):
    for z, plane in enumerate(STACK):
        plane.tofile(tmp_path / f"head.{z + 1}")
    assert_same_bits(vm.read(tmp_path / "head.*", shape=(17, 19), dtype="uint8"), STACK)


def test_files_are_read_late_and_must_not_change(tmp_path):
    save(tmp_path, numbered("{}.tif"))
    image = vm.read(tmp_path)
    stored = pickle.dumps(image)
    vm.write(STACK[0], tmp_path / "5.tif")
    assert_same_bits(image[:4], STACK[:4])
    with pytest.raises(OSError, match=r'^read: "[^"]*5\.tif" has changed'):
        np.asarray(image)
    with pytest.raises(OSError, match="has changed"):
        np.asarray(pickle.loads(stored))


def test_more_files_than_descriptors(tmp_path):
    planes = noise((1100, 2, 3), "uint8")
    save(tmp_path, numbered("{}.png", range(1100)), planes)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        assert_same_bits(vm.read(tmp_path), planes)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize(
    ("form", "options"),
    [("{}.png", {"compress_level": 1}), ("{}.tif", {}), ("{}.tif", {"compression": "tiff_lzw"})],
)
def test_a_stack_streams_under_a_budget(tmp_path, form, options):
    planes = noise((20, 300, 400), "uint8")
    save(tmp_path / "in", numbered(form, range(20)), planes, **options)
    with vm.use(memory="2MB"):
        vm.write(vm.dilate(vm.read(tmp_path / "in"), 1), tmp_path / "out.tif")
    assert_same_bits(tifffile.imread(tmp_path / "out.tif"), ndimage.maximum_filter(planes, 3))


def test_numbers_that_count_nothing_give_the_order(tmp_path):
    save(tmp_path, numbered("s{}.png", [1, 2, 10, 50]))
    with pytest.warns(vm.FileWarning, match="uneven steps"):
        assert_same_bits(vm.read(tmp_path), STACK[:4])


def test_a_pattern_of_zarr_stores(tmp_path):
    for k in range(3):
        vm.write(STACK[4 * k : 4 * k + 4], tmp_path / f"v{k}.zarr")
    assert_same_bits(vm.read(tmp_path / "v*.zarr"), STACK.reshape(3, 4, 17, 19))
