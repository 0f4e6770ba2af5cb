"""Between all the formats: an image comes back whole, or `write` says what it cannot hold."""

import re
import warnings

import nibabel as nib
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, noise

EXACT = [".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd", ".tif", ".ome.tif"]
EXACT += [".ome.zarr", ".fits", ".png", ".npy"]
AXES = ["x", "yx", "zyx", "tyx", "yxc", "zyxc", "tzyx", "tzyxc", "zx", "tyxc"]
GEOMETRIES = ["none", "upright", "flipped", "turned", "oblique", "sheared"]
MILLIMETRES = {"nm": 1e-6, "um": 1e-3, "mm": 1, "cm": 10, "m": 1e3}


def random_affine(rng, kind):
    linear = np.diag(rng.uniform(0.3, 3, 3))
    if kind == "flipped":
        linear = np.diag([-1, -1, rng.choice([-1, 1])]) @ linear
    if kind == "turned":
        linear = linear[[1, 2, 0]]
    if kind in ("oblique", "sheared"):
        linear = Rotation.from_rotvec(rng.normal(size=3)).as_matrix() @ linear
    if kind == "sheared":
        linear = linear @ [[1, 0.2, 0.1], [0, 1, 0.3], [0, 0, 1]]
    return np.block([[linear, rng.uniform(-50, 50, (3, 1))], [np.array([[0, 0, 0, 1]])]])


def random_image(seed):
    rng = np.random.default_rng(seed)
    dtype, axes = PIXEL_TYPES[seed % 11], AXES[seed // 2 % 10]
    kind = GEOMETRIES[(seed + seed // 12) % 6]
    pixels = noise(rng.choice([1, 2, 3, 3, 4, 5], len(axes)), dtype, seed)
    if kind == "none":
        return vm.asimage(pixels, axes=axes)
    unit = str(rng.choice(list(MILLIMETRES)))
    return vm.asimage(pixels, axes=axes, affine=random_affine(rng, kind), unit=unit)


def corners(image):
    """In millimetres."""
    lengths = dict(zip(image.axes, image.shape, strict=True))
    index = np.array(list(np.ndindex(2, 2, 2))) * [lengths.get(axis, 1) - 1 for axis in "xyz"]
    return (index @ image.affine[:3, :3].T + image.affine[:3, 3]) * MILLIMETRES[image.unit or "mm"]


def assert_same_image(back, image, path):
    context = f"{image!r} as {path.name}"
    pixels = np.asarray(image)
    places, found = corners(image), corners(back)
    if path.suffix == ".png":
        # Any plane, or a line, becomes a picture with the axes yx.
        assert np.asarray(back).squeeze().shape == pixels.squeeze().shape, context
        pixels = pixels.reshape(back.shape)
        places, found = np.sort(places, axis=0), np.sort(found, axis=0)
    else:
        assert back.axes == image.axes, context
    if pixels.dtype == bool and path.suffix != ".npy":
        pixels = pixels.astype("uint8")
    assert_same_bits(back, pixels, context)
    voxel = MILLIMETRES[image.unit or "mm"] * np.linalg.norm(image.affine[:3, :3], axis=0).min()
    if image.unit:
        np.testing.assert_allclose(found, places, atol=voxel / 1000, err_msg=context)
    else:
        np.testing.assert_array_equal(back.affine, np.eye(4), err_msg=context)


def refusal(image, path):
    try:
        vm.write(image, path)
    except (TypeError, ValueError) as error:
        return str(error)
    return None


def convert(image, path):
    """The image as it reads back; None if it was refused in favour of formats that hold it."""
    context = f"{image!r} as {path.name}"
    if message := refusal(image, path):
        assert not path.exists(), context
        advice = re.fullmatch(r"write: .* cannot hold .*; write (\..*)", message)
        assert advice, f"{context}: {message}"
        for extension in re.findall(r"\.[a-z.]+", advice[1]):
            named = path.with_name("named" + extension)
            vm.write(image, named)
            assert_same_image(vm.read(named), image, named)
        return None
    back = vm.read(path)
    assert_same_image(back, image, path)
    return back


@pytest.mark.filterwarnings("ignore::voxmill.FileWarning")
@pytest.mark.parametrize(
    "seed", [pytest.param(k, marks=pytest.mark.exhaustive if k >= 20 else ()) for k in range(220)]
)
def test_every_pair_of_formats(tmp_path, seed, request):
    image = random_image(seed)
    for k, first in enumerate(EXACT):
        read = convert(image, tmp_path / f"a{k}{first}")
        seconds = EXACT if request.config.getoption("--exhaustive") else [EXACT[(k + seed) % 13]]
        for j, second in enumerate(seconds if read is not None else []):
            convert(read, tmp_path / f"b{k}-{j}{second}")


PLAIN = noise((3, 4, 5), "uint8")
TILTED = [[1, 0, 0, 0], [0, 1, 0.3, 0], [0, 0, 2, 0], [0, 0, 0, 1]]
FLIPPED = np.diag([-1, -1, 2, 1])


def test_a_shear_is_refused_where_it_would_be_mismeasured(tmp_path):
    tilted = vm.asimage(PLAIN, affine=TILTED)
    with pytest.raises(ValueError, match=r'a\.tif" cannot hold the shear.*; write .*\.nii') as info:
        vm.write(tilted, tmp_path / "a.tif")
    assert ".png" not in str(info.value)
    assert list(tmp_path.iterdir()) == []
    vm.write(tilted[1:2], tmp_path / "one slice is not sheared.tif")


@pytest.mark.parametrize(
    ("name", "description", "warning"),
    [
        ("a.tif", {"affine": FLIPPED}, r"only Voxmill reads .* direction from TIFF.*\.nii"),
        ("a.npy", {"spacing": 2}, r"only Voxmill reads .* geometry from NumPy.*\.nii"),
        ("a.raw", {"spacing": 2, "axes": "tyx"}, r"raw has no place .* geometry and .*\(tyx\)"),
        ("a.y4m", {"spacing": 2, "axes": "tyx"}, r"has no place for the geometry;"),
        ("a.tif", {"spacing": 2}, None),
        ("a.nii", {"affine": FLIPPED}, None),
        ("a.zarr", {"affine": TILTED}, None),
        ("a.raw", {}, None),
    ],
)
def test_what_others_will_not_see_is_warned_of(tmp_path, name, description, warning):
    image = vm.asimage(PLAIN, **description)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        if warning is None:
            vm.write(image, tmp_path / name)
            return
        with pytest.raises(vm.FileWarning, match=warning):
            vm.write(image, tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_a_format_that_is_only_read_names_others(tmp_path):
    with pytest.raises(ValueError, match=r"only reads DICOM; write .*\.nii"):
        vm.write(PLAIN, tmp_path / "a.dcm")


@pytest.mark.parametrize("memory", [None, "300kB"])
@pytest.mark.parametrize(
    ("name", "load"), [("a.tif", tifffile.imread), ("a.png", lambda p: np.array(Image.open(p)))]
)
def test_labels_that_fit_become_uint16(tmp_path, name, load, memory):
    mask = noise((200, 300), "bool")
    with vm.use(memory=memory):
        vm.write(vm.label(vm.asimage(mask)), tmp_path / name)
    assert_same_bits(load(tmp_path / name), ndimage.label(mask)[0].astype("uint16"))
    assert vm.read(tmp_path / name).labels


class Counted:
    """An array that counts the samples that are read from it."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.samples = array, array.shape, array.dtype, 0

    def __getitem__(self, key):
        self.samples += self.array[key].size
        return self.array[key]


@pytest.mark.parametrize(("last", "dtype"), [(65535, "uint16"), (65536, "int32"), (-1, "int32")])
def test_labels_are_computed_once_and_never_cut(tmp_path, last, dtype):
    pixels = np.ones((200, 300), "int32")
    pixels[-1, -1] = last
    source = Counted(pixels)
    labels = vm.asimage(source, labels=True)
    with vm.use(memory="200kB"):
        vm.write(labels, tmp_path / "a.tif")
    assert source.samples == pixels.size
    assert_same_bits(tifffile.imread(tmp_path / "a.tif"), pixels.astype(dtype))
    if dtype == "int32":
        with pytest.raises(ValueError, match=r"labels outside 0 to 65535; write .*\.tif"):
            vm.write(labels, tmp_path / "a.png")
        assert not (tmp_path / "a.png").exists()


def test_only_labels_are_narrowed_and_only_where_it_is_preferred(tmp_path):
    pixels = PLAIN.astype("int32")
    vm.write(pixels, tmp_path / "a.tif")
    vm.write(vm.asimage(pixels, labels=True), tmp_path / "a.nii")
    assert tifffile.imread(tmp_path / "a.tif").dtype == "int32"
    assert nib.load(tmp_path / "a.nii").get_data_dtype() == "int32"


@pytest.mark.parametrize("unit", ["nm", "um", "cm", "m"])
def test_units_convert_where_images_meet(unit):
    affine = random_affine(np.random.default_rng(0), "oblique")
    converted = affine / np.array([[MILLIMETRES[unit]]] * 3 + [[1]])
    values, labels = noise((4, 5, 6), "float32"), noise((4, 5, 6), "uint8") % 3
    ours = vm.asimage(labels, affine=affine, unit="mm", labels=True)
    same = vm.asimage(values, affine=affine, unit="mm")
    other = vm.asimage(values, affine=converted, unit=unit)

    assert (ours + other).unit == "mm"
    assert_same_bits(ours + other, ours + same)
    assert_same_bits(vm.measure(ours, other), vm.measure(ours, same))
    assert_same_bits(vm.stack([same, other], axis="c"), np.stack([values, values], -1))
    np.testing.assert_allclose(vm.resample(other, like=ours), values, atol=1e-3)
    np.testing.assert_allclose(vm.gaussian(other, "1mm"), vm.gaussian(same, "1mm"), atol=1e-3)
    with pytest.raises(ValueError, match="must share a grid"):
        ours + vm.asimage(values, affine=affine, unit=unit)
