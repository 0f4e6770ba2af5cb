import json
import struct

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image
from scipy import ndimage

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, noise, sampled
from tiff_files import craft

STACK = noise((5, 37, 43), "uint16")
GREY = {"photometric": "minisblack"}
OBLIQUE = np.array([[0, 0.6, -2, -3], [0.65, 0, 0, 1 / 3], [0, 0.8, 1.5, 9], [0, 0, 0, 1]])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.fixture
def reread(path):
    def save_and_read(array, **options):
        tifffile.imwrite(path, array, **options)
        return vm.read(path)

    return save_and_read


@pytest.fixture(autouse=True)
def _nothing_is_printed(capfd):
    yield
    assert capfd.readouterr().err == ""


def in_our_order(array, letters):
    letters = letters.lower().replace("s", "c")
    return array.transpose([letters.index(axis) for axis in "tzyxc" if axis in letters])


def overwrite(path, page=0, **tags):
    with tifffile.TiffFile(path, mode="r+b") as file:
        for name, value in tags.items():
            file.pages[page].tags[name].overwrite(value)


def test_real_files(data, subtests):
    entries = json.loads((data / "expected.json").read_text())
    names = [name for name in entries if name.endswith((".tif", ".tiff"))]
    assert len(names) >= 15
    for name in names:
        with subtests.test(name):
            entry, image = entries[name], vm.read(data / name)
            entry |= entry.get("channels_last", {})
            letters = entry["axes"].lower().replace("s", "c").replace("q", "z")
            assert image.axes == "".join(axis for axis in "tzyxc" if axis in letters)
            assert (list(image.shape), image.dtype) == (entry["shape"], entry["dtype"])
            values = np.asarray(image, "float64").ravel()
            checksum = values @ (1 + np.arange(values.size) % 251)
            assert checksum == pytest.approx(entry["checksum"], rel=1e-9)
            assert (image.unit or "") == ("um" if entry.get("imagej_unit") else "")
            if image.unit:
                assert np.diag(image.affine)[:3] == pytest.approx(entry["imagej_spacing"], 1e-7)


CODECS = [None, "zlib", "deflate", "lzw", "zstd", "lzma", "packbits"]
BLOCKS = [{}, {"rowsperstrip": 5}, {"tile": (16, 32)}]


@pytest.mark.parametrize(
    ("dtype", "compression", "blocks", "planar", "order"),
    sampled(PIXEL_TYPES[1:], CODECS, BLOCKS, [None, "contig", "separate"], "<>"),
)
def test_layouts_and_codecs(reread, dtype, compression, blocks, planar, order):
    array = noise((2, 37, 43, 3) if planar else (2, 37, 43), dtype)
    stored = np.moveaxis(array, -1, 1) if planar == "separate" else array
    options = {"planarconfig": planar, "byteorder": order, "bigtiff": order == ">"}
    image = reread(stored, compression=compression, **options, **blocks, **GREY)
    assert image.axes == "zyxc"[: array.ndim]
    assert_same_bits(image, array)
    assert_same_bits(image[1:, 9:33, 17:40], array[1:, 9:33, 17:40])


@pytest.mark.parametrize("blocks", BLOCKS)
@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_regions_of_plain_pages(reread, blocks, planar):
    array = noise((2, 40, 2500, 3), "uint16")
    stored = np.moveaxis(array, -1, 1) if planar == "separate" else array
    image = reread(stored, photometric="rgb", planarconfig=planar, byteorder=">", **blocks)
    for box in [np.s_[:], np.s_[:, 7:22], np.s_[1, 3:, 90:99], np.s_[:, 11, 5:2400, 1:]]:
        assert_same_bits(image[box], array[box])


@pytest.mark.parametrize("compression", ["zlib", "lzw"])
@pytest.mark.parametrize("order", "<>")
def test_predictors(reread, compression, order):
    for dtype in ["uint8", "int16", "uint32", "float32", "float64"]:
        for shape in [(37, 43), (37, 43, 3)]:
            array = noise(shape, dtype)
            options = {"photometric": "rgb"} if array.ndim == 3 else {"tile": (16, 16)}
            options |= {"compression": compression, "predictor": True, "byteorder": order}
            assert_same_bits(reread(array, **options), array, dtype)


@pytest.mark.parametrize("blocks", [{"rowsperstrip": 16}, {"tile": (16, 32)}])
def test_jpeg_is_read_as_rgb(reread, path, blocks):
    y, x = np.mgrid[:40, :56]
    colours = np.stack([4 * x, 5 * y, 200 - 2 * x], -1).astype("uint8")
    image = np.asarray(reread(colours, compression="jpeg", **blocks), int)
    assert np.abs(image - tifffile.imread(path)).max() <= 2
    assert np.abs(image - colours).mean() < 3


def test_packed_samples_keep_their_values(reread, path):
    mask = noise((5, 37, 43), "bool")
    assert_same_bits(reread(mask), mask)
    assert_same_bits(reread(mask, compression="zlib", tile=(16, 16)), mask)
    for bits, dtype in [(2, "uint8"), (4, "uint8"), (12, "uint16"), (14, "uint16")]:
        array = noise((37, 43), dtype) % 2**bits
        assert_same_bits(reread(array, bitspersample=bits), array)
    Image.fromarray(mask[0]).save(path, compression="group4")
    assert_same_bits(vm.read(path), mask[0])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("options", [{}, {"compression": "zlib", "predictor": True}])
def test_every_half_float_becomes_float32(reread, order, options):
    halves = np.arange(2**16, dtype="uint16").view("float16").reshape(128, 512)
    image = reread(halves, byteorder=order, **options)
    assert image.dtype == "float32"
    np.testing.assert_array_equal(image, halves.astype("float32"))


@pytest.mark.parametrize("order", "<>")
def test_samples_of_three_bytes(path, order):
    def read(codes, kind):
        triples = codes.astype(order + "u4").view("uint8").reshape(*codes.shape, 4)
        triples = triples[..., :3] if order == "<" else triples[..., 1:]
        tags = {"width": codes.shape[1], "bits": 24, "sample_format": kind}
        path.write_bytes(craft([(triples.reshape(len(codes), -1), tags)], order))
        return vm.read(path)

    values = noise((7, 9), "int32") >> 8
    assert_same_bits(read(values & 0xFFFFFF, 1), (values & 0xFFFFFF).astype("uint32"))
    assert_same_bits(read(values, 2), values)
    floats = np.array([[0x3F0000, 0xC08000, 0x7F0000, 0x000001]])
    assert_same_bits(read(floats, 3), np.array([[1, -3, np.inf, 2.0**-78]], "float32"))


def test_ycbcr_is_read_as_rgb(path):
    picture = Image.fromarray(noise((6, 8, 3), "uint8")).convert("YCbCr")
    for compression in [None, "tiff_lzw", "packbits"]:
        picture.save(path, compression=compression)
        assert np.abs(np.asarray(vm.read(path), int) - picture.convert("RGB")).max() <= 1

    luma, chroma = noise((6, 8), "uint8"), noise((3, 4, 2), "uint8", 1)
    groups = np.concatenate([luma.reshape(3, 2, 4, 2).swapaxes(1, 2).reshape(3, 4, 4), chroma], -1)
    tags = {"width": 7, "height": 5, "samples": 3, "photometric": 6}
    path.write_bytes(craft([(groups.reshape(3, -1), tags)]))
    full = np.dstack([luma, chroma.repeat(2, 0).repeat(2, 1)])
    expected = np.asarray(Image.frombytes("YCbCr", (8, 6), full.tobytes()).convert("RGB"))
    assert np.abs(np.asarray(vm.read(path), int) - expected[:5, :7]).max() <= 1


@pytest.mark.parametrize("blocks", BLOCKS)
def test_jpeg2000(reread, blocks):
    for array in [STACK, STACK.astype("int16"), noise((37, 43, 3), "uint8")]:
        options = {"compression": "jpeg2000", "compressionargs": {"reversible": True}}
        assert_same_bits(reread(array, **options, **blocks), array)


@pytest.mark.parametrize("compression", ["zlib", "lzw", "zstd"])
def test_one_large_strip_of_runs_and_noise(reread, compression):
    array = np.zeros((2100, 2000), "uint16")
    array[100:300] = noise((200, 2000), "uint16") >> np.arange(200, dtype="uint16")[:, None] % 16
    array[900:] = np.arange(2000) // 300
    image = reread(array, compression=compression, rowsperstrip=2100, byteorder=">")
    assert_same_bits(image, array)
    assert_same_bits(image[250:1900, 7:], array[250:1900, 7:])


@pytest.mark.parametrize(("compression", "predictor"), [("zlib", False), ("lzw", True)])
def test_one_large_strip_streams_under_a_budget(tmp_path, reread, compression, predictor):
    array = np.tile(STACK[0], (57, 47))
    image = reread(array, compression=compression, predictor=predictor, rowsperstrip=len(array))
    with vm.use(memory="4MB"):
        vm.write(image, tmp_path / "b.tif")
    assert_same_bits(tifffile.imread(tmp_path / "b.tif"), array)


def test_ways_to_show_values_do_not_change_them(reread):
    array = noise((9, 11), "uint8")
    assert_same_bits(reread(array, photometric="miniswhite"), array)
    assert_same_bits(reread(array, colormap=noise((3, 256), "uint16")), array)


def test_tiles_that_are_left_out_are_zero(reread):
    tile = noise((16, 16), "uint8")
    for compression in [None, "zlib"]:
        options = {"shape": (16, 32), "dtype": "uint8", "tile": (16, 16)}
        image = reread(iter([tile, None]), compression=compression, **options)
        assert_same_bits(image, np.hstack([tile, 0 * tile]))


def test_thumbnails_are_skipped_and_other_shapes_are_series(path):
    def save(subfiletype):
        with tifffile.TiffWriter(path) as file:
            for plane in STACK:
                file.write(plane, metadata=None)
                file.write(plane[::4, ::4], metadata=None, subfiletype=subfiletype)

    save(1)
    assert_same_bits(vm.read(path), STACK)
    save(0)
    with pytest.raises(ValueError, match=r"series: 0 \(5 pages of 37x43 uint16\), 1 \(5 pages"):
        vm.read(path)
    assert_same_bits(vm.read(path, series=0), STACK)
    assert_same_bits(vm.read(path, series=1), STACK[:, ::4, ::4])


def test_pages_that_were_appended_are_a_stack(path):
    for plane, compression in zip(STACK, CODECS, strict=False):
        tifffile.imwrite(path, plane, append=True, compression=compression)
    assert_same_bits(vm.read(path), STACK)


def test_thousands_of_pages_in_any_order(reread):
    array = noise((3000, 2, 5), "uint8")
    image = reread(array, compression="lzw")
    for box in [np.s_[2990:], np.s_[:3], np.s_[1500], np.s_[:]]:
        assert_same_bits(image[box], array[box])


@pytest.mark.parametrize(
    ("kind", "letters"),
    [("imagej", letters) for letters in ["TZCYX", "TYX", "CYX", "ZYXS"]]
    + [("ome", letters) for letters in ["TZCYX", "CTZYX", "ZCTYX", "TYXS", "ZSYX"]]
    + [("shaped", letters) for letters in ["CZTYX", "TYX", "ZYXC", "TCYX"]],
)
def test_hyperstacks(reread, kind, letters):
    lengths = {"T": 2, "Z": 5, "C": 4, "Y": 7, "X": 9, "S": 3}
    array = noise([lengths[letter] for letter in letters], "uint8")
    photometric = "rgb" if "S" in letters else "minisblack"
    planar = {"ZSYX": "separate", "ZYXC": "contig"}.get(letters)
    options = {kind: True, "photometric": photometric, "planarconfig": planar}
    image = reread(array, metadata={"axes": letters}, **options)
    expected = in_our_order(array, letters)
    assert set(image.axes) == set(letters.lower().replace("s", "c"))
    assert_same_bits(image, expected)
    assert_same_bits(image[1:, ..., 1:], expected[1:, ..., 1:])


@pytest.mark.parametrize("kind", ["imagej", "shaped"])
def test_planes_after_a_single_directory(reread, path, kind):
    array = noise((3, 5, 7, 9), "uint16")
    image = reread(array, truncate=True, metadata={"axes": "TZYX"}, **{kind: True})
    with tifffile.TiffFile(path) as file:
        assert len(file.pages) == 1
    assert_same_bits(image, array)
    path.write_bytes(path.read_bytes()[:-130])
    with pytest.raises(OSError, match="truncated: it holds 13 of its 15 planes"):
        vm.read(path)


def test_an_imagej_stack_of_more_than_four_gigabytes(path):
    """Most of the file is a hole, which takes no room."""
    plane = noise((1024, 1024), "uint8")
    tifffile.imwrite(path, plane, description="ImageJ=1.54f\nimages=4200\n", metadata=None)
    with path.open("r+b") as file:
        file.seek(4198 * plane.size, 2)
        file.write(plane[::-1].tobytes())
    image = vm.read(path)
    assert (image.axes, image.shape) == ("zyx", (4200, 1024, 1024))
    assert_same_bits(image[-1], plane[::-1])


def test_imagej_calibration(reread):
    array = noise((2, 5, 7, 9), "uint8")
    fields = {"axes": "TZYX", "unit": "micron", "spacing": 300, "zunit": "nm", "xorigin": 4}
    fields |= {"finterval": 250, "tunit": "ms"}
    image = reread(array, imagej=True, resolution=(2, 4), metadata=fields)
    assert (image.unit, image.affine[0, 3]) == ("um", -2)
    assert (image.time_step, *image.spacing) == pytest.approx((0.25, 0.3, 0.25, 0.5))
    for unit in ["pixel", "inch"]:
        assert not reread(array, imagej=True, resolution=(72, 72), metadata={"unit": unit}).unit


def test_ome_calibration(reread):
    fields = {"axes": "TZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}
    fields |= {"TimeIncrement": 2, "TimeIncrementUnit": "min"}
    array = noise((2, 5, 7, 9), "uint8")
    with pytest.warns(vm.FileWarning, match="no distance between slices.*DISTANCE,0.25,0.5"):
        assert reread(array, ome=True, metadata=dict(fields)).spacing == (1, 0.25, 0.5)
    heights = {"PositionZ": [7 + 2 * (k % 5) for k in range(10)], "PositionZUnit": ["µm"] * 10}
    assert reread(array, ome=True, metadata=fields | {"Plane": heights}).spacing == (2, 0.25, 0.5)
    image = reread(array, ome=True, metadata=fields | {"PhysicalSizeZ": 3})
    assert (image.unit, image.time_step, image.spacing) == ("um", 120, (3, 0.25, 0.5))


def test_only_a_microscopic_resolution_is_a_calibration(reread, path):
    for dpi in [72, 96, 300, 1200]:
        assert not reread(STACK[0], resolution=(dpi, dpi), resolutionunit="inch").unit
    fine = {"resolution": (20000, 40000), "resolutionunit": "centimeter"}
    image = reread(STACK[0], **fine)
    assert (image.unit, image.spacing) == ("um", (0.25, 0.5))
    with pytest.warns(vm.FileWarning, match="no distance between slices"):
        assert reread(STACK, **fine).spacing == (1, 0.25, 0.5)
    assert vm.read(path, axes="tyx").spacing == (0.25, 0.5)


def ome(inside="<TiffData/>", size=5, after=""):
    sizes = f'SizeX="43" SizeY="37" SizeZ="1" SizeC="1" SizeT="{size}"'
    pixels = f'<Pixels DimensionOrder="XYZCT" {sizes}>{inside}</Pixels>'
    return f'<OME UUID="urn:a"><Image>{pixels}</Image>{after}</OME>'


def test_ome_planes_may_be_in_any_page(reread):
    runs = "".join(f'<TiffData IFD="{4 - t}" FirstT="{t}"/>' for t in range(5))
    image = reread(STACK, description=ome(runs), metadata=None)
    assert image.axes == "tyx"
    assert_same_bits(image, STACK[::-1])


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("ImageJ=1\nimages=4\nchannels=2\nslices=2", "has 5 pages, but its description says 4"),
        ("ImageJ=1\nimages=5\nchannels=2", 'images="5"'),
        ("ImageJ=1\nslices=5\nunit=um\nspacing=0,5", 'spacing="0,5"'),
        ("ImageJ=1\nslices=2000000000\nframes=2000000000", "frames="),
        ('{"shape": [5, 37, 43], "axes": "EYX"}', "do not tell t, z and c apart"),
        ('{"shape": [5, 2, 37, 43], "gain": NaN}', "do not tell t, z and c apart"),
        ("shape=(5, 2, 37, 43)", "do not tell t, z and c apart"),
        (ome(size=2_000_000_000), "lacks some of the 2000000000 planes"),
        (ome('<TiffData PlaneCount="4"/>'), "lacks some of the 5 planes"),
        (ome('<TiffData FirstT="-1"/>'), "outside the image"),
        (ome("<TiffData><UUID>urn:b</UUID></TiffData>"), "another file, but does not name it"),
        (ome(after="<Value><Modulo/></Value>"), "Modulo"),
        (ome()[:-20], "OME-XML is invalid"),
        ("state.acq.numberOfChannelsSave=2", "ScanImage"),
    ],
)
def test_axes_are_never_guessed(reread, description, cause):
    with pytest.raises(OSError, match=f"read: .*a.tif.*{cause}"):
        reread(STACK, description=description, metadata=None)


@pytest.mark.parametrize("axes", ["czyx", "zcyx", "ctzyx"])
def test_the_user_names_the_axes_of_a_bare_array(path, axes):
    array = noise((2, 5, 6, 7, 9)[-len(axes) :], "uint8")
    tifffile.imwrite(path, array)
    with pytest.raises(OSError, match="name them with axes"):
        vm.read(path)
    assert_same_bits(vm.read(path, axes=axes), in_our_order(array, axes))


def test_what_cannot_be_read_is_named(reread):
    for array, options, cause in [
        (STACK.astype("complex64"), {}, "complex pixels"),
        (STACK, {"compression": "jpegxl"}, "compression 50002"),
        (STACK, {"volumetric": True, "tile": (16, 16, 16)}, "ImageDepth"),
    ]:
        with pytest.raises(OSError, match=cause):
            reread(array, **options)


@pytest.mark.parametrize("options", [{}, {"compression": "zstd"}, {"tile": (16, 16)}])
def test_impossible_sizes_are_refused_on_opening(path, options):
    for sizes in [{"ImageWidth": 2**31}, {"ImageLength": 2**30}, {"ImageWidth": 0}]:
        tifffile.imwrite(path, STACK[0], **options)
        overwrite(path, **sizes)
        with pytest.raises(OSError, match="damaged"):
            vm.read(path)


def test_a_loop_of_directories_is_refused(path):
    tifffile.imwrite(path, STACK)
    with tifffile.TiffFile(path) as file:
        link, first = file.pages.next_page_offset, file.pages[0].offset
    contents = bytearray(path.read_bytes())
    struct.pack_into("<I", contents, link, first)
    path.write_bytes(contents)
    with pytest.raises(OSError, match="damaged"):
        vm.read(path)


@pytest.mark.parametrize("compression", ["deflate", "zstd"])
def test_a_flipped_bit_in_a_strip_is_noticed(path, compression):
    vm.write(STACK // 4096, path, compression=compression)
    with tifffile.TiffFile(path) as file:
        (start,), (count,) = file.pages[3].dataoffsets, file.pages[3].databytecounts
    whole = path.read_bytes()
    for position in range(start + 100, start + count - 8, 23):
        path.unlink()
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :])
        image = vm.read(path)
        assert_same_bits(image[:3], STACK[:3] // 4096)
        with pytest.raises(OSError, match=r"read: .* is damaged: strip 1 of page 4 is invalid"):
            np.asarray(image)


@pytest.mark.parametrize("compression", ["zlib", "lzw", "zstd", "packbits", "jpeg", "jpeg2000"])
def test_a_strip_that_ends_early_is_noticed(path, compression):
    tifffile.imwrite(path, noise((64, 64), "uint8"), compression=compression)
    overwrite(path, StripByteCounts=1500)
    with pytest.raises(OSError, match="strip 1 of page 1 is invalid"):
        np.asarray(vm.read(path))


@pytest.mark.filterwarnings("ignore::voxmill.FileWarning")
@pytest.mark.parametrize(
    ("dtype", "axes", "compression", "name"),
    sampled(
        PIXEL_TYPES,
        ["x", "yx", "zx", "zyx", "tyx", "yxc", "zyxc", "tzyx", "tyxc", "tzyxc"],
        ["none", "deflate", "zstd"],
        ["a.tif", "a.OME.TIFF", "a.btf"],
    ),
)
def test_what_is_written_comes_back(tmp_path, dtype, axes, compression, name):
    path = tmp_path / name
    array = noise([{"t": 2, "z": 3, "y": 10, "x": 11, "c": 4}[axis] for axis in axes], dtype)
    image = vm.asimage(array, axes=axes, affine=OBLIQUE, unit="um", labels=dtype == "uint16")
    if "OME" in name and dtype.endswith("int64"):
        with pytest.raises(TypeError, match=f"cannot hold {dtype}"):
            vm.write(image, path)
        return
    vm.write(image, path, compression=compression)
    array = array.astype("uint8" if dtype == "bool" else dtype)

    back = vm.read(path)
    assert_same_bits(back, array)
    assert (back.axes, back.unit, back.labels) == (axes, "um", image.labels)
    assert_same_bits(back.affine, OBLIQUE)
    with tifffile.TiffFile(path) as file:
        assert (file.is_ome, file.is_bigtiff) == ("OME" in name, name.endswith("btf"))
        series = file.series[0]
        assert set(series.axes.lower()) == set(axes) | {"y"}
        assert_same_bits(in_our_order(series.asarray(), series.axes).reshape(array.shape), array)


def test_other_programs_see_axes_and_calibration(tmp_path, reread):
    fields = {"axes": "TZCYX", "finterval": 1.5}
    timed = reread(noise((2, 3, 2, 10, 11), "uint16"), imagej=True, metadata=fields)
    image = vm.read(tmp_path / "a.tif", spacing=("2um", "0.65um", "0.1um"))
    vm.write(image, tmp_path / "b.tif")
    vm.write(image, tmp_path / "b.ome.tif")
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        expected = {"frames": 2, "slices": 3, "channels": 2, "images": 12, "hyperstack": True}
        expected |= {"unit": "micron", "spacing": 2, "finterval": 1.5}
        assert file.imagej_metadata.items() >= expected.items()
        tags = file.pages[0].tags
        assert (tags["XResolution"].value, tags["YResolution"].value) == ((10, 1), (20, 13))
        assert file.series[0].dataoffset  # ImageJ reads on from the first plane.
    with tifffile.TiffFile(tmp_path / "b.ome.tif") as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        assert [pixels[f"PhysicalSize{axis}"] for axis in "ZYX"] == [2, 0.65, 0.1]
        assert pixels["TimeIncrement"] == 1.5
    for name in ["b.tif", "b.ome.tif"]:
        assert vm.read(tmp_path / name).time_step == 1.5
        overwrite(tmp_path / name, Software="another program")
        assert vm.read(tmp_path / name).spacing == pytest.approx(image.spacing)
        assert_same_bits(vm.read(tmp_path / name), timed)


@pytest.mark.parametrize("compression", ["none", "deflate"])
def test_three_slices_are_grey_and_three_channels_are_colour(path, compression):
    array = noise((3, 10, 11), "uint8")
    vm.write(array, path, compression=compression)
    assert vm.read(path).axes == "zyx"
    assert_same_bits(sitk.GetArrayFromImage(sitk.ReadImage(path)), array)
    vm.write(vm.asimage(array, axes="cyx"), path, compression=compression)
    with Image.open(path) as picture:
        assert picture.mode == "RGB"
        assert_same_bits(picture, np.moveaxis(array, 0, -1))


@pytest.mark.parametrize("compression", ["none", "deflate", "zstd"])
@pytest.mark.parametrize("layout", [{}, {"compression": "lzw", "tile": (48, 64)}])
def test_tiles_give_what_the_whole_gives(tmp_path, reread, compression, layout):
    array = noise((6, 2, 500, 301), "uint16")
    image = reread(array, metadata={"axes": "ZCYX"}, **layout)
    with vm.use(memory="3MB"):
        vm.write(vm.dilate(image, 1), tmp_path / "b.tif", compression=compression)
    expected = ndimage.maximum_filter(array, (3, 1, 3, 3))
    assert_same_bits(tifffile.imread(tmp_path / "b.tif"), expected)


def test_other_programs_see_an_origin_and_never_a_false_geometry(tmp_path, path):
    affine = np.diag([0.5, 0.25, 2, 1])
    affine[:3, 3] = [-4, 1, 6]
    image = vm.asimage(STACK, affine=affine, unit="um")
    vm.write(image, path)
    overwrite(path, Software="another program")
    assert_same_bits(vm.read(path).affine, affine)
    vm.write(image, tmp_path / "a.ome.tif")
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as file:
        plane = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]["Plane"]
        assert [plane[f"Position{axis}"] for axis in "XYZ"] == [-4, 1, 6]
        assert_same_bits(file.asarray(), STACK)
    assert sitk.ReadImage(tmp_path / "a.ome.tif").GetSpacing()[:2] == pytest.approx((5e-4, 2.5e-4))

    with pytest.warns(vm.FileWarning, match="direction"):
        vm.write(vm.asimage(STACK, affine=OBLIQUE), path)
    with tifffile.TiffFile(path) as file:
        assert "xorigin" not in file.imagej_metadata
    with pytest.warns(vm.FileWarning, match=r"ImageJ has no int8; for Fiji write \.ome\.tif"):
        vm.write(STACK.astype("int8"), path)
    affine[0, 2] = 1
    with pytest.raises(ValueError, match="cannot hold the shear"):
        vm.write(vm.asimage(STACK, affine=affine), path)


@pytest.mark.parametrize("compression", ["none", "deflate", "zstd"])
@pytest.mark.parametrize(("name", "channels"), [("a.tif", 3), ("a.ome.btf", 2)])
def test_tiles_and_levels_are_written(tmp_path, compression, name, channels):
    path, array = tmp_path / name, noise((2, 70, 101, channels), "uint8")
    image = vm.asimage(array, axes="zyxc", spacing=("3um", "0.5um", "0.25um"))
    vm.write(image, path, compression=compression, chunks=(32, 16), levels=3)
    with tifffile.TiffFile(path) as file:
        assert file.pages[0].tile == (32, 16)
        assert len(file.series[0].levels) == 3
        for k, level in enumerate(file.series[0].levels):
            expected, back = array[:, :: 2**k, :: 2**k], vm.read(path, level=k)
            assert_same_bits(in_our_order(level.asarray(), level.axes), expected)
            assert_same_bits(back, expected)
            assert_same_bits(back.affine, np.diag([0.25 * 2**k, 0.5 * 2**k, 3, 1]))
    vm.write(image, path, compression=compression, levels=2, blend=True)
    assert list(vm.read(path, level=1).affine[:3, 3]) == [0.125, 0.25, 0]
    with pytest.raises(ValueError, match=r"chunks is 20.*multiples of 16"):
        vm.write(image, path, chunks=20)


def test_axes_of_length_one_come_back(path):
    vm.write(vm.asimage(STACK[:1, None, :, :, None], axes="tzyxc"), path)
    assert vm.read(path).shape == (1, 1, 37, 43, 1)


@pytest.mark.exhaustive
def test_more_than_four_gigabytes_are_bigtiff(path):
    mask = np.zeros((1025, 2048, 2048), "uint8")
    mask[-1, -2, -3] = 7
    vm.write(vm.asimage(mask, copy=False), path)
    assert_same_bits(vm.read(path)[-1], mask[-1])
    assert_same_bits(tifffile.imread(path, key=1024), mask[-1])
