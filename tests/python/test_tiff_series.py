"""TIFF files of several images, levels or parts, and those of particular microscopes."""

import itertools
import pickle

import imagecodecs
import numpy as np
import pytest
import tifffile

import tiff_files
import voxmill as vm
from support import assert_same_bits, noise

STACK = noise((5, 37, 43), "uint16")
COLOUR = noise((20, 30, 3), "uint8")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.mark.parametrize("ome", [False, True])
def test_several_images(path, ome):
    with tifffile.TiffWriter(path, ome=ome) as file:
        file.write(STACK, metadata={"axes": "ZYX", "Name": "cells"})
        file.write(COLOUR, photometric="rgb", metadata={"Name": "overview"})
        file.write(STACK[::-1], compression="lzw", metadata={"axes": "TYX"})
    with pytest.raises(ValueError, match=r"holds 3 images; choose one with series: 0 .*37x43"):
        vm.read(path)
    for k, (axes, array) in enumerate([("zyx", STACK), ("yxc", COLOUR), ("tyx", STACK[::-1])]):
        image = pickle.loads(pickle.dumps(vm.read(path, series=k)))
        assert image.axes == axes
        assert_same_bits(image, array)
    if ome:
        assert_same_bits(vm.read(path, series="overview"), COLOUR)
    with pytest.raises(ValueError, match=r'series is "3".*one of those'):
        vm.read(path, series=3)


def dataset(names, uuid):
    runs = "".join(
        f'<TiffData FirstT="{t}" IFD="0" PlaneCount="5"><UUID FileName="{name}">urn:{t}</UUID>'
        "</TiffData>"
        for t, name in enumerate(names)
    )
    sizes = f'SizeX="43" SizeY="37" SizeZ="5" SizeC="1" SizeT="{len(names)}"'
    pixels = f'<Pixels DimensionOrder="XYZCT" {sizes}>{runs}</Pixels>'
    return f'<OME UUID="urn:{uuid}"><Image>{pixels}</Image></OME>'


@pytest.mark.parametrize("holder", [None, "t0.ome.tif", "all.companion.ome"])
def test_ome_in_several_files(tmp_path, holder):
    names = [f"t{t}.ome.tif" for t in range(3)]
    array = noise((3, *STACK.shape), "uint16")
    (tmp_path / "all.companion.ome").write_text("\ufeff" + dataset(names, "all"))
    for t, name in enumerate(names):
        link = f'<OME UUID="urn:{t}"><BinaryOnly MetadataFile="{holder}"/></OME>'
        text = dataset(names, t) if holder in (None, name) else link
        options = {"compression": [None, "zlib", "packbits"][t], "byteorder": "<><"[t]}
        tifffile.imwrite(tmp_path / name, array[t], description=text, metadata=None, **options)
    for place in [tmp_path / names[1], tmp_path]:
        assert_same_bits(pickle.loads(pickle.dumps(vm.read(place))), array)
    tifffile.imwrite(tmp_path / "t3.ome.tif", array)
    with pytest.raises(OSError, match="among other files"):
        vm.read(tmp_path)
    (tmp_path / names[2]).unlink()
    with pytest.raises(OSError, match=r"t2\.ome\.tif"):
        vm.read(tmp_path / names[0])


def test_ome_names_no_file_outside_its_folder(tmp_path):
    (tmp_path / "in").mkdir()
    text = dataset(["a.tif", "../b.tif"], 0)
    tifffile.imwrite(tmp_path / "in" / "a.tif", STACK, description=text, metadata=None)
    tifffile.imwrite(tmp_path / "b.tif", STACK)
    with pytest.raises(OSError, match="allow_outside"):
        vm.read(tmp_path / "in" / "a.tif")
    assert vm.read(tmp_path / "in" / "a.tif", allow_outside=True).shape == (2, *STACK.shape)


@pytest.mark.parametrize("kind", ["subifds", "after the stack", "after each page"])
def test_pyramids(path, kind):
    levels = [STACK, STACK[:, ::2, ::2], STACK[:, ::4, ::4]]
    sizes = {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 3}
    with tifffile.TiffWriter(path, ome=kind == "subifds") as file:
        for z in range(5) if kind == "after each page" else [slice(None)]:
            options = {"subifds": 2, "metadata": sizes} if kind == "subifds" else {"metadata": None}
            for k, level in enumerate(levels):
                file.write(level[z], subfiletype=int(k > 0), **options)
                options = {"metadata": None, "tile": (16, 16)}
    for k, level in enumerate(levels):
        assert_same_bits(vm.read(path, level=k), level)
    if kind == "subifds":
        image = vm.read(path, level=2)
        assert (image.spacing, list(image.affine[:3, 3])) == ((3, 2, 2), [0.75, 0.75, 0])
    with pytest.raises(ValueError, match=r"level is 3.*at most 2"):
        vm.read(path, level=3)


def test_an_aperio_slide(tmp_path):
    y, x = np.mgrid[:64, :96]
    slide = np.stack([2 * x, 3 * y, 200 - x], -1).astype("uint8")
    weights = np.array([[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]])
    path, common = tmp_path / "a.SVS", {"metadata": None, "photometric": "rgb"}
    with tifffile.TiffWriter(path) as file:
        text = "Aperio Image Library v12\r\n96x64|AppMag = 20|MPP = 0.499|Left = 2"
        file.write(slide, tile=(32, 32), description=text, **common)
        file.write(slide[::8, ::8], **common)
        codes = np.rint(slide[::2, ::2] @ weights.T + [0, 128, 128]).astype("uint8")
        tile = imagecodecs.jpeg2k_encode(codes, codecformat="j2k", reversible=True, mct=False)
        options = {"shape": codes.shape, "dtype": "uint8", "compression": 33003}
        file.write(iter([tile]), tile=(32, 48), **options, **common)
        file.write(COLOUR, subfiletype=1, **common)
    assert_same_bits(vm.read(path), slide)
    half = vm.read(path, level=1)
    assert half.spacing == (0.998, 0.998)
    assert np.abs(np.asarray(half, int) - slide[::2, ::2]).max() <= 2
    with pytest.raises(ValueError, match="only reads"):
        vm.write(half, path)


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("channels", [2, 3, 5])
def test_zeiss_lsm(tmp_path, channels, compression):
    path, array = tmp_path / "a.lsm", noise((2, 3, 4, channels, 7, 9), "uint16")
    path.write_bytes(tiff_files.lsm(array, compression))
    assert_same_bits(tifffile.imread(path), array)
    image = vm.read(path, series=1)
    assert_same_bits(image, np.moveaxis(array[1], 2, -1))
    assert (image.time_step, *image.spacing) == pytest.approx((1.5, 2, 0.5, 0.25))

    path.write_bytes(tiff_files.lsm(array[:1, :, :1], compression, scan=4))
    image = vm.read(path)
    assert (image.axes, image.spacing) == ("tzxc", pytest.approx((2, 0.25)))
    assert_same_bits(image, np.moveaxis(array[0, :, 0], 1, -1))


def test_offsets_of_an_lsm_file_wrap_at_four_gigabytes(tmp_path):
    """Most of the file is a hole, which takes no room."""
    path, array = tmp_path / "a.lsm", noise((1, 1, 3, 1, 7, 9), "uint16")
    path.write_bytes(tiff_files.lsm(array))
    with tifffile.TiffFile(path, is_lsm=False) as file:
        fields = [page.tags["StripOffsets"].valueoffset for page in file.pages[::2]]
    with path.open("r+b") as file:
        for z, offset in [(1, 3 << 30), (2, 5 << 30)]:
            file.seek(fields[z])
            file.write((offset % 2**32).to_bytes(4, "little"))
            file.seek(offset)
            file.write(array[0, 0, z, 0, ::-1].tobytes())
    assert_same_bits(vm.read(path)[1:], array[0, 0, 1:, 0, ::-1])


def test_metamorph_stk(tmp_path):
    path = tmp_path / "a.stk"
    path.write_bytes(tiff_files.stk(STACK, 3))
    assert_same_bits(tifffile.imread(path), STACK)
    assert_same_bits(vm.read(path), STACK)
    assert (vm.read(path).axes, vm.read(path).spacing) == ("zyx", (3, 0.5, 0.25))
    path.write_bytes(tiff_files.stk(STACK, 0))
    assert (vm.read(path).axes, vm.read(path).time_step) == ("tyx", 0.5)
    path.write_bytes(tiff_files.stk(STACK[:2], 0, [488, 561]))
    assert_same_bits(vm.read(path), np.moveaxis(STACK[:2], 0, -1))


def test_fluoview(path):
    array = noise((2, 3, 4, 7, 9), "uint16")
    dimensions = [("Z", 4, 2, "um"), ("Time", 3, 250, "ms"), ("Ch", 2, 1, "")]
    path.write_bytes(tiff_files.fluoview(array.reshape(-1, 7, 9), dimensions))
    image = vm.read(path)
    assert_same_bits(image, np.moveaxis(array, 0, -1))
    assert (image.time_step, *image.spacing) == (0.25, 2, 0.5, 0.25)


def test_scanimage(path):
    planes = noise((24, 8, 10), "uint16")
    frames = np.moveaxis(planes.reshape(12, 2, 8, 10), 1, -1)
    common = {"hChannels.channelSave": "[1;3]", "hRoiManager.scanFramePeriod": 0.125}
    common |= {"hRoiManager.imagingFovUm": "[-10 -4;10 -4;10 4;-10 4]"}
    common |= {"hStackManager.actualStackZStepSize": 5}

    def read(stack, **options):
        settings = common | {f"hStackManager.{key}": value for key, value in stack.items()}
        path.write_bytes(tiff_files.scanimage(planes, settings))
        return vm.read(path, **options)

    movie = read({"enable": "false", "actualNumSlices": 7, "framesPerSlice": "Inf"})
    assert (movie.axes, movie.time_step, movie.spacing) == ("tyxc", 0.125, (1, 2))
    assert_same_bits(movie, frames)
    slow = read({"actualNumSlices": 4, "framesPerSlice": 3})
    assert_same_bits(slow, frames.reshape(4, 3, 8, 10, 2).swapaxes(0, 1))
    fast = read({"actualNumSlices": 3, "stackMode": "'fast'", "numFramesPerVolumeWithFlyback": 4})
    assert_same_bits(fast, frames.reshape(3, 4, 8, 10, 2)[:, :3])
    assert (fast.time_step, fast.spacing) == (0.5, (5, 1, 2))
    with pytest.raises(OSError, match=r"ScanImage.*24 pages.*pass axes"):
        read({"actualNumSlices": 5})
    assert_same_bits(read({"actualNumSlices": 5}, axes="tyx"), planes)


def test_micromanager_without_ome_xml(path):
    array = noise((2, 2, 3, 4, 7, 9), "uint16")
    order = list(itertools.product(range(2), range(2), range(3), range(4)))
    places = [(c, z, t, position) for t, position, c, z in order]
    path.write_bytes(tiff_files.micromanager(array.reshape(-1, 7, 9), places))
    image = vm.read(path, series="Pos1")
    assert_same_bits(image, np.moveaxis(array[:, 1], 1, -1))
    assert (image.time_step, *image.spacing) == (0.25, 2, 0.5, 0.5)
    path.write_bytes(tiff_files.micromanager(array.reshape(-1, 7, 9)[:-1], places[:-1]))
    with pytest.raises(OSError, match="some planes are missing"):
        vm.read(path, series=1)
