import io
import pickle

import numpy as np
import pytest
from PIL import Image, ImageOps

import voxmill as vm
from support import assert_same_bits, noise


def photo(shape, seed=0):
    rows, columns = np.indices(shape)[:2]
    return (100 + 60 * np.sin(rows / 9 + columns / 14) + noise(shape, "uint8", seed) // 8).astype(
        "uint8"
    )


def encoded(array, mode=None, **options):
    stream = io.BytesIO()
    picture = Image.fromarray(array)
    picture.convert(mode or picture.mode).save(stream, "JPEG", **options)
    return stream.getvalue()


def decoded(contents):
    picture = ImageOps.exif_transpose(Image.open(io.BytesIO(contents)))
    return np.asarray(picture.convert("L" if picture.mode == "L" else "RGB"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "é a.JPG"


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"subsampling": 0, "restart_marker_rows": 1}]
)
def test_pixels_are_pillows(path, mode, options):
    path.write_bytes(encoded(photo((37, 50, 3)), mode, dpi=(72, 72), **options))
    image = vm.read(path)
    assert (image.axes, image.unit) == ("yx" if mode == "L" else "yxc", None)
    assert_same_bits(pickle.loads(pickle.dumps(image)), decoded(path.read_bytes()))


@pytest.mark.parametrize("orientation", range(10))
def test_a_photo_is_upright(path, orientation):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif.update({271: "Maker", 274: orientation})
    path.write_bytes(encoded(photo((9, 14, 3)), exif=exif))
    assert_same_bits(vm.read(path), decoded(path.read_bytes()))


@pytest.mark.parametrize("shape", [(1, 1), (37, 50, 3), (1100, 517), (777, 301, 3)])
@pytest.mark.parametrize("quality", [None, 60, 100])
def test_bands_join_into_the_picture_that_pillow_writes(path, shape, quality):
    array = noise(shape, "uint8") if quality == 100 else photo(shape)
    image = vm.asimage(array, axes="yxc"[: array.ndim])
    vm.write(image, path, quality=quality)
    contents = path.read_bytes()
    own = encoded(array, quality=quality or 95, subsampling=2 if quality == 60 else 0)
    assert_same_bits(decoded(contents), decoded(own))
    with vm.use(memory="1MB"):
        vm.write(vm.dilate(image, 0), path, quality=quality)
        assert_same_bits(vm.read(path), decoded(own))
    assert path.read_bytes() == contents


def test_geometry_is_kept_with_a_warning(path):
    image = vm.asimage(photo((9, 14)), spacing=["2um", "0.3um"])[2:]
    with pytest.warns(vm.FileWarning, match="only Voxmill"):
        vm.write(image, path)
    assert vm.read(path).unit == "um"
    assert_same_bits(vm.read(path).affine, image.affine)


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "cause"),
    [
        ((4, 5), "bool", {}, "a mask"),
        ((4, 5), "uint8", {"labels": True}, "labels"),
        ((4, 5), "uint16", {}, "uint16"),
        ((3, 4, 5), "uint8", {}, "3x4x5"),
        ((4, 5, 4), "uint8", {"axes": "yxc"}, "4x5x4"),
        ((1, 70000), "uint8", {}, "1x70000"),
    ],
)
def test_what_would_be_spoiled_is_refused(path, shape, dtype, options, cause):
    with pytest.raises((TypeError, ValueError), match=rf"cannot hold {cause}.*\.nii"):
        vm.write(vm.asimage(np.zeros(shape, dtype), **options), path)
    assert not path.exists()


def test_bad_files_are_refused(path):
    whole, steps = (encoded(photo((90, 80, 3)), progressive=kind) for kind in [False, True])
    frame = whole.index(b"\xff\xc0") + 5
    last_scan = steps.rindex(b"\xff\xda")
    for contents, cause in [
        (b"", "truncated"),
        (b"GIF89a" + bytes(100), "not a valid JPEG"),
        (whole[:-300], "truncated"),
        (whole[:-300] + b"\xff\xd9", "not a valid JPEG"),
        (steps[:last_scan], "truncated"),
        (whole[:frame] + b"\xff\x00\xff\x00" + whole[frame + 4 :], "cannot hold 65280x65280"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(OSError, match=cause):
            np.asarray(vm.read(path))
