import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

import voxmill as vm
from support import assert_same_bits, noise

# The first row and column of each interlaced pass, and their steps.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png_bytes(samples, depth, colour_type, interlaced=False, extra=b"", claimed=None):
    """Pillow cannot write most of these kinds."""
    rows = b""
    for top, left, down, across in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        for row in samples[top::down, left::across]:
            bits = np.unpackbits(row.astype(">u2").reshape(-1, 1).view("uint8"), axis=1)
            rows += b"\0" + np.packbits(bits[:, 16 - depth :]).tobytes()
    height, width = claimed or samples.shape[:2]
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlaced)
    body = chunk(b"IHDR", header) + extra + chunk(b"IDAT", zlib.compress(rows))
    return b"\x89PNG\r\n\x1a\n" + body + chunk(b"IEND", b"")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.png"


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(
    ("depth", "colour_type", "channels"),
    [(depth, 0, ()) for depth in [1, 2, 4, 8, 16]]
    + [(depth, *kind) for depth in [8, 16] for kind in [(4, (2,)), (2, (3,)), (6, (4,))]],
)
def test_every_kind_of_pixel(path, depth, colour_type, channels, interlaced):
    samples = noise((11, 13, *channels), "uint16") >> (16 - depth)
    path.write_bytes(png_bytes(samples, depth, colour_type, interlaced))
    image = vm.read(path)
    assert image.axes == ("yxc" if channels else "yx")
    expected = samples if depth == 16 else (samples * (255 // (2**depth - 1))).astype("uint8")
    assert_same_bits(image, expected)


@pytest.mark.parametrize("depth", [2, 8])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_palette_is_expanded(path, depth, mode):
    extra = chunk(b"PLTE", bytes(range(12))) + (chunk(b"tRNS", b"\0\x80") if "A" in mode else b"")
    path.write_bytes(png_bytes(noise((5, 7), "uint8") % 4, depth, 3, extra=extra))
    assert_same_bits(vm.read(path), np.asarray(Image.open(path).convert(mode)))


def test_chunks_for_display_change_nothing(path):
    samples = noise((5, 7), "uint8")
    extra = chunk(b"gAMA", struct.pack(">I", 100000)) + chunk(b"sBIT", b"\4")
    extra += chunk(b"pHYs", struct.pack(">IIB", 2835, 2835, 1)) + chunk(b"tRNS", b"\0\0")
    path.write_bytes(png_bytes(samples, 8, 0, extra=extra + chunk(b"iCCP", b"broken")))
    assert_same_bits(vm.read(path), samples)
    with pytest.raises(ValueError, match=r"a\.png.* no spacing"):
        vm.gaussian(vm.read(path), "1mm")


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_simpleitk_reads_what_we_write(path, dtype, channels):
    array = noise((11, 13, *channels), dtype)
    vm.write(vm.asimage(array, axes="yxc"[: array.ndim])[::-1], path)
    assert_same_bits(sitk.GetArrayFromImage(sitk.ReadImage(path)), array[::-1])


def test_two_channels_are_grey_and_alpha(path):
    array = noise((11, 13, 2), "uint8")
    vm.write(vm.asimage(array, axes="yxc"), path)
    assert_same_bits(np.asarray(Image.open(path)), array)


def test_masks_are_uint8_and_labels_uint16(path):
    mask = noise((11, 13), "bool")
    labels = vm.label(vm.asimage(mask))
    for image, dtype in [(mask, "uint8"), (labels, "uint16")]:
        vm.write(image, path)
        assert_same_bits(np.asarray(Image.open(path)), np.asarray(image).astype(dtype))
        assert_same_bits(vm.read(path), np.asarray(image).astype(dtype))
        assert vm.read(path).labels == (image is labels)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_every_filter_both_ways(path, dtype, channels):
    array = noise((300, 257, channels), dtype)
    # Bands of these kinds are best served by different filters.
    array[:100] = np.cumsum(array[:100] % 3, axis=0)
    array[100:200] = np.cumsum(np.cumsum(array[100:200] % 2, axis=0) // 9, axis=1)
    for kind in [8, 16, 32, 64, 128]:
        path.write_bytes(imagecodecs.png_encode(array, level=1, filter=kind))
        assert_same_bits(vm.read(path), array.squeeze())
    for part in [array[:100], array[100:200], array[:, :1], array]:
        vm.write(vm.asimage(part, axes="yxc"), path)
        assert_same_bits(imagecodecs.png_decode(path.read_bytes()).reshape(part.shape), part)


def resolution(to_the_metre):
    return chunk(b"pHYs", struct.pack(">IIB", to_the_metre, to_the_metre, 1))


@pytest.mark.parametrize(
    ("extra", "spacing", "unit"),
    [
        (resolution(2_000_000), (0.5, 0.5), "um"),
        (resolution(11811), (1, 1), None),
        (resolution(188976), (1, 1), None),
        (chunk(b"sCAL", b"\x012.5e-7\x005e-7"), (5e-4, 2.5e-4), "mm"),
        (chunk(b"sCAL", b"\x010.002\x000.004") + chunk(b"tEXt", b"a\0b"), (4, 2), "mm"),
        (chunk(b"sCAL", b"\x020.002\x000.004"), (1, 1), None),
    ],
)
def test_only_a_real_calibration_counts(path, extra, spacing, unit):
    path.write_bytes(png_bytes(noise((5, 7), "uint8"), 8, 0, extra=extra))
    assert (vm.read(path).spacing, vm.read(path).unit) == (pytest.approx(spacing), unit)


def test_spacing_to_simpleitk_and_back(path):
    vm.write(vm.asimage(noise((5, 7), "uint8"), spacing=["250um", "500um"]), path)
    assert Image.open(path).info["dpi"] == pytest.approx((50.8, 101.6))
    picture = sitk.ReadImage(path)
    assert picture.GetSpacing() == (0.5, 0.25)
    sitk.WriteImage(picture, path)
    assert (vm.read(path).spacing, vm.read(path).unit) == ((0.25, 0.5), "mm")
    picture.SetSpacing((1, 1))
    sitk.WriteImage(picture, path)
    assert vm.read(path).unit is None


def test_a_row_of_more_than_a_million(path):
    array = np.arange(1_000_001, dtype="uint32").astype("uint8")[None]
    vm.write(array, path)
    assert_same_bits(vm.read(path), array)


@pytest.mark.parametrize("key", [np.s_[2], np.s_[:, 2], np.s_[:, :, 2]])
def test_any_slice_keeps_its_spacing(path, key):
    section = vm.asimage(noise((3, 4, 5), "uint8"), spacing=["3um", "2um", "0.1um"])[key]
    vm.write(section, path)
    image = vm.read(path)
    assert_same_bits(image, section)
    assert (image.spacing, image.unit) == (section.spacing, "um")
    assert_same_bits(image.affine[:, 3], section.affine[:, 3])


@pytest.mark.parametrize(
    ("shape", "axes", "dtype", "error"),
    [
        ((4, 5), "yx", "float32", TypeError),
        ((4, 5), "yx", "int16", TypeError),
        ((3, 10, 11), "zyx", "uint8", ValueError),
        ((2, 4, 5), "tyx", "uint8", ValueError),
        ((4, 5, 5), "yxc", "uint8", ValueError),
    ],
)
def test_what_does_not_fit_is_refused(path, shape, axes, dtype, error):
    with pytest.raises(error, match=r"cannot hold.*\.nii"):
        vm.write(vm.asimage(np.zeros(shape, dtype), axes=axes), path)
    assert not path.exists()


def test_bad_files_are_refused(path):
    samples = noise((5, 7), "uint8")
    flipped = bytearray(png_bytes(samples, 8, 0))
    flipped[60] ^= 1
    for contents, cause in [
        (b"GIF89a" + bytes(100), "not a valid PNG"),
        (png_bytes(samples, 8, 0)[:-5], "truncated"),
        (flipped, "not a valid PNG"),
        (png_bytes(samples, 8, 0, claimed=(2**31 - 1, 2**31 - 1)), "cannot hold"),
        (png_bytes(samples, 8, 0, claimed=(6, 7)), "too few rows"),
        (png_bytes(samples, 8, 0, extra=chunk(b"acTL", bytes(8))), "animation"),
        (png_bytes(samples, 8, 0, extra=chunk(b"vxGM", b"mm 0 1")), "geometry"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(OSError, match=cause):
            np.asarray(vm.read(path))


@pytest.mark.parametrize("interlaced", [False, True])
def test_a_picture_larger_than_the_budget(tmp_path, interlaced):
    array = noise((700, 601, 3), "uint8")
    (tmp_path / "a.png").write_bytes(png_bytes(array, 8, 2, interlaced))
    with vm.use(memory="1MB"):
        vm.write(vm.read(tmp_path / "a.png")[::-1], tmp_path / "b.png")
    with Image.open(tmp_path / "b.png") as picture:
        assert_same_bits(picture, array[::-1])


def test_rows_longer_than_a_tile(tmp_path):
    array = noise((3, 700_001), "uint16")
    with vm.use(memory="1MB"):
        vm.write(vm.dilate(vm.asimage(array), 0), tmp_path / "a.png")
        back = vm.read(tmp_path / "a.png")[:, ::999]
        assert_same_bits(back, array[:, ::999])
