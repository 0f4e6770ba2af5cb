"""What NRRD and MetaImage share: ITK as a peer, pairs of files, and bad input."""

import gzip
import json
import os
import pickle
import zlib

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, noise, sampled

SUFFIXES = [".nrrd", ".nhdr", ".mha", ".mhd"]
DETACHED = [".nhdr", ".mhd"]
COMPRESSIONS = ["none", "deflate"]
LENGTHS = {"t": 2, "z": 3, "y": 4, "x": 5, "c": 3}
VOLUME = noise((3, 4, 5), "int16")


def placement(seed, rank=3):
    """A sheared and rotated grid within the first `rank` coordinates."""
    rng = np.random.default_rng(seed)
    turn = Rotation.from_rotvec(rng.normal(size=3) * ([1, 1, 1] if rank == 3 else [0, 0, 1]))
    shear = np.eye(rank) + np.triu(rng.uniform(-0.3, 0.3, (rank, rank)), 1)
    affine = np.eye(4)
    sides = rng.uniform(0.3, 3, rank) * rng.choice([-1, 1], rank)
    affine[:rank, :rank] = turn.as_matrix()[:rank, :rank] @ shear * sides
    affine[:rank, 3] = rng.uniform(-200, 200, rank)
    return affine


def affine_of(image):
    rank = image.GetDimension()
    steps = np.reshape(image.GetDirection(), (rank, rank)) * image.GetSpacing()
    rank = min(rank, 3)
    affine = np.eye(4)
    affine[:rank, :rank], affine[:rank, 3] = steps[:rank, :rank], image.GetOrigin()[:rank]
    return affine


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-12)


def detached(suffix, name, shape="5 4 3"):
    if suffix == ".mhd":
        return f"NDims = 3\nDimSize = {shape}\nElementType = MET_SHORT\nElementDataFile = {name}\n"
    fields = f"type: short\ndimension: 3\nsizes: {shape}\nendian: little\nencoding: raw"
    return f"NRRD0004\n{fields}\ndata file: {name}\n"


def test_real_files(data):
    entries = json.loads((data / "expected.json").read_text())
    names = [name for name in entries if name.endswith(tuple(SUFFIXES))]
    assert len(names) > 15
    for name in names:
        entry, image = entries[name], vm.read(data / name)
        pixels = np.asarray(image)
        assert (list(pixels.shape), pixels.dtype) == (entry["shape"], entry["dtype"]), name
        checksum = (pixels.ravel() * (1.0 + np.arange(pixels.size) % 251)).sum()
        assert checksum == pytest.approx(entry["checksum"], rel=1e-9), name
        rank = len(entry["spacing"])
        steps = np.reshape(entry["direction"], (rank, rank)) * entry["spacing"]
        assert_close(image.affine[:rank, :rank], steps)
        assert_close(image.affine[:rank, 3], entry["origin"])
        assert image.unit == "mm"


AXES = ["yx", "yxc", "zyx", "zyxc", "tzyx", "tzyxc"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("dtype", "axes", "compression", "seed"), sampled(PIXEL_TYPES, AXES, COMPRESSIONS, range(2))
)
def test_both_ways_with_itk(tmp_path, suffix, dtype, axes, compression, seed):
    array = noise([LENGTHS[axis] for axis in axes], dtype, seed)
    affine = placement(seed + len(dtype), 3 if "z" in axes else 2)
    ours, theirs = tmp_path / f"ours{suffix}", tmp_path / f"theirs{suffix}"
    vm.write(vm.asimage(array, axes=axes, affine=affine), ours, compression=compression)
    expected = array.astype("uint8") if dtype == "bool" else array
    peer = sitk.ReadImage(ours)
    assert_same_bits(sitk.GetArrayFromImage(peer), expected)
    assert_close(affine_of(peer), affine)
    for key in peer.GetMetaDataKeys():
        peer.EraseMetaData(key)
    sitk.WriteImage(peer, theirs, compression == "deflate")
    for back in map(vm.read, [ours, theirs]):
        assert (back.axes, back.unit) == (axes, "mm")
        assert_same_bits(back, expected)
        assert_close(back.affine, affine)


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
def test_a_tilted_picture_keeps_its_place(tmp_path, suffix):
    vm.write(vm.asimage(VOLUME, affine=placement(1))[2], tmp_path / f"a{suffix}")
    peer, back = sitk.ReadImage(tmp_path / f"a{suffix}"), vm.read(tmp_path / f"a{suffix}")
    corner = (placement(1) @ [4, 3, 2, 1])[:3]
    assert_close(peer.TransformIndexToPhysicalPoint((4, 3, 0)), corner)
    assert_close((back.affine @ [4, 3, 0, 1])[:3], corner)
    assert_same_bits(back, VOLUME[2])


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
@pytest.mark.parametrize("axes", ["x", "y", "c", "yx", "zx", "tyx", "txc", "zyxc", "tzyxc"])
@pytest.mark.parametrize("length", [1, 2])
def test_axes_labels_and_units_come_back(tmp_path, suffix, axes, length):
    array = noise([length] * len(axes), "int32")
    affine = np.diag([2.0, 3, 4, 1])
    vm.write(
        vm.asimage(array, axes=axes, affine=affine, unit="um", labels=True), tmp_path / f"a{suffix}"
    )
    back = vm.read(tmp_path / f"a{suffix}")
    assert (back.axes, back.labels) == (axes, True)
    assert_same_bits(back, array)
    unit, scale = ("um", 1) if suffix == ".nrrd" else ("mm", 1e-3)
    assert back.unit == unit
    assert_close(back.affine[:3], affine[:3] * scale)


@pytest.mark.filterwarnings("ignore:write. NIfTI has no place")
@pytest.mark.parametrize("suffix", [".nrrd", ".mha", ".seq.nrrd"])
def test_time_steps(tmp_path, suffix):
    series = sitk.GetImageFromArray(noise((2, 3, 4, 5), "uint8"), isVector=False)
    series.SetSpacing((1, 2, 3, 0.25))
    sitk.WriteImage(series, tmp_path / f"a{suffix}")
    vm.write(vm.read(tmp_path / f"a{suffix}"), tmp_path / f"b{suffix}")
    vm.write(vm.read(tmp_path / f"b{suffix}"), tmp_path / "c.nii")
    assert sitk.ReadImage(tmp_path / "c.nii").GetSpacing() == (1, 2, 3, 0.25)


@pytest.mark.parametrize("suffix", DETACHED)
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", " \t ").replace("\n", "  \n"),
        lambda text: text.replace(" = ", "=").replace(": ", ":").rstrip(),
        lambda text: text.replace(".5", ",5"),
    ],
)
def test_headers_as_people_save_them(tmp_path, suffix, change):
    affine = np.array([[1.5, 0.5, 0.5, 7.5], [0.5, 2.5, 0.5, -1.5], [0.5, 0.5, 3.5, 0.5]])
    path = tmp_path / f"a{suffix}"
    vm.write(vm.asimage(VOLUME, affine=np.vstack([affine, [0, 0, 0, 1]])), path)
    path.write_bytes(change(path.read_text()).encode())
    assert_same_bits(vm.read(path), VOLUME)
    assert_close(vm.read(path).affine[:3], affine)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("stem", ["Müller é 1", "50%d 1 3 1", "LIST 2", " a\nb"])
def test_names(tmp_path, suffix, stem):
    path = tmp_path / "a földer" / f"{stem}{suffix.upper()}"
    path.parent.mkdir()
    for array in [VOLUME, VOLUME[::-1]]:
        vm.write(array, path)
        assert_same_bits(vm.read(path), array)
    assert len(os.listdir(path.parent)) == 1 + (suffix in DETACHED)


@pytest.mark.parametrize("suffix", DETACHED)
@pytest.mark.parametrize("name", ["LIST\ns 01.raw\n\ns 03.raw\ns 05.raw", "s %02d.raw 1 5 2"])
def test_one_file_for_each_slice(tmp_path, suffix, name):
    for i, plane in enumerate(VOLUME):
        plane.tofile(tmp_path / f"s {2 * i + 1:02}.raw")
    (tmp_path / f"a{suffix}").write_text(detached(suffix, name))
    assert_same_bits(vm.read(tmp_path / f"a{suffix}"), VOLUME)
    assert_same_bits(vm.read(tmp_path / f"a{suffix}")[1:, 2:], VOLUME[1:, 2:])
    (tmp_path / f"a{suffix}").write_text(detached(suffix, name, "5 4 4"))
    with pytest.raises(OSError, match=r"4 (files|names)"):
        vm.read(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("suffix", DETACHED)
def test_data_stays_within_the_folder(tmp_path, suffix):
    inner = tmp_path / "in"
    (inner / "below").mkdir(parents=True)
    for place in [tmp_path / "in.raw", inner / "below" / "a.raw"]:
        VOLUME.tofile(place)
    (inner / "link.raw").symlink_to("../in.raw")
    (inner / "up").symlink_to("..")
    (inner / "near.raw").symlink_to("below/a.raw")
    header = inner / f"a{suffix}"
    for name in ["../in.raw", tmp_path / "in.raw", "link.raw", "up/in.raw"]:
        header.write_text(detached(suffix, name))
        with pytest.raises(OSError, match="allow_outside"):
            vm.read(header)
        assert_same_bits(vm.read(header, allow_outside=True), VOLUME)
    header.write_text(detached(suffix, "LIST\nnear.raw\nnear.raw\nlink.raw"))
    with pytest.raises(OSError, match="allow_outside"):
        vm.read(header)
    for name in ["./below/a.raw", "../in/below/a.raw", inner / "below" / "a.raw", "near.raw"]:
        header.write_text(detached(suffix, name))
        assert_same_bits(vm.read(header), VOLUME)


def test_a_linked_header_is_read_and_written_where_it_lies(tmp_path):
    (tmp_path / "work").mkdir()
    vm.write(VOLUME, tmp_path / "a.mhd")
    link = tmp_path / "work" / "b.mhd"
    link.symlink_to("../a.mhd")
    vm.write(vm.read(link)[::-1], link)
    assert os.listdir(link.parent) == ["b.mhd"]
    assert_same_bits(vm.read(tmp_path / "a.mhd"), VOLUME[::-1])


@pytest.mark.parametrize(("suffix", "compression"), sampled(SUFFIXES, COMPRESSIONS))
def test_the_output_may_be_the_input(tmp_path, suffix, compression):
    path = tmp_path / f"a{suffix}"
    vm.write(VOLUME, path, compression=compression)
    names = sorted(os.listdir(tmp_path))
    old = vm.read(path)
    stored = pickle.dumps(old)
    assert_same_bits(pickle.loads(stored), VOLUME)
    vm.write(vm.read(path)[:, ::-1], path, compression=compression)
    assert_same_bits(vm.read(path), VOLUME[:, ::-1])
    assert_same_bits(old, VOLUME)
    assert sorted(os.listdir(tmp_path)) == names
    with pytest.raises(OSError, match="changed"):
        np.asarray(pickle.loads(stored))


def test_another_header_keeps_its_data(tmp_path):
    vm.write(VOLUME, tmp_path / "a.mhd")
    for _ in range(2):
        vm.write(vm.read(tmp_path / "a.mhd")[::-1], tmp_path / "a.nhdr")
    assert sorted(os.listdir(tmp_path)) == ["a.mhd", "a.nhdr", "a.nhdr.raw", "a.raw"]
    assert_same_bits(vm.read(tmp_path / "a.mhd"), VOLUME)
    assert_same_bits(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "a.nhdr")), VOLUME[::-1])


def test_a_failed_write_leaves_the_pair(tmp_path):
    vm.write(VOLUME, tmp_path / "a.mhd")
    vm.write(noise((9, 40, 50), "uint8"), tmp_path / "cut.mha", compression="deflate")
    os.truncate(tmp_path / "cut.mha", 9000)
    with pytest.raises(OSError, match="truncated"):
        vm.write(vm.read(tmp_path / "cut.mha"), tmp_path / "a.mhd")
    assert sorted(os.listdir(tmp_path)) == ["a.mhd", "a.raw", "cut.mha"]
    assert_same_bits(vm.read(tmp_path / "a.mhd"), VOLUME)


@pytest.mark.parametrize(("suffix", "compression"), sampled(SUFFIXES, COMPRESSIONS))
def test_under_a_budget(tmp_path, suffix, compression):
    array = noise((24, 512, 512), "uint8") // 64
    with vm.use(memory="4MB"):
        vm.write(vm.asimage(array, copy=False), tmp_path / f"a{suffix}", compression=compression)
        vm.write(vm.read(tmp_path / f"a{suffix}")[::-1], tmp_path / "b.mha")
    assert np.array_equal(vm.read(tmp_path / "b.mha"), array[::-1])


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_damaged_files(tmp_path, suffix, compression):
    path = tmp_path / f"a{suffix}"
    vm.write(vm.asimage(VOLUME, spacing=2), path, compression=compression)
    whole = path.read_bytes()
    sizes = [b"5 4 0", b"5 -4 3", b"5 4", b"5 4 3.5", b"5 4 3000000", b" ".join([b"9" * 15] * 3)]
    for contents in [
        *(whole[:length] for length in range(0, len(whole), 13)),
        *(whole.replace(b"5 4 3", size) for size in sizes),
        noise(5000, "uint8").tobytes(),
    ]:
        path.unlink()
        path.write_bytes(contents)
        with pytest.raises(OSError, match=r'read: [^\n]*"[^\n]*$'):
            np.asarray(vm.read(path))


@pytest.mark.parametrize("suffix", DETACHED)
def test_limits(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_text(detached(suffix, "s%d.raw 1 2000000000 1", "1 1 2000000000"))
    with pytest.raises(OSError, match="at most 100000"):
        vm.read(path)
    path.write_text(detached(suffix, "a.raw").replace("\n", "\n#" * 500_000 + "\n", 1))
    with pytest.raises(OSError, match="500000 lines"):
        vm.read(path)


def meta(tmp_path, lines, samples=b"", name="LOCAL"):
    text = (
        f"NDims = 3\nDimSize = 5 4 3\nElementType = MET_SHORT\n{lines}\nElementDataFile = {name}\n"
    )
    (tmp_path / "a.mha").unlink(missing_ok=True)
    (tmp_path / "a.mha").write_bytes(text.encode() + samples)
    return tmp_path / "a.mha"


PLAIN, SWAPPED = VOLUME.tobytes(), VOLUME.byteswap().tobytes()


@pytest.mark.parametrize(
    ("lines", "samples"),
    [
        ("ElementByteOrderMSB = True", SWAPPED),
        ("BinaryDataByteOrderMSB = true\nElementByteOrderMSB = False", SWAPPED),
        ("HeaderSize = -1", b"before" + PLAIN),
        ("BinaryData = False", " ".join(map(str, VOLUME.ravel())).encode() + b"\n"),
        ("Position = 1 2 3\nOrientation = 0 1 0 0 0 1 1 0 0\nElementSize = 2 3 4", PLAIN),
        ("Origin = 1 2 3\nRotation = 0 1 0 -1 0 0 0 0 1\nAnatomicalOrientation = LPS", PLAIN),
        ("ElementSpacing = 1 2 3\nElementSize = 4 5 6\nOffset = 1 1 1\nPosition = 2 2 2", PLAIN),
    ],
    ids=range(7),
)
def test_metaimage_keys_mean_what_they_do_to_itk(tmp_path, lines, samples):
    path = meta(tmp_path, lines, samples)
    assert_same_bits(vm.read(path), VOLUME)
    assert_close(vm.read(path).affine, affine_of(sitk.ReadImage(path)))


def test_metaimage_data_files(tmp_path):
    (tmp_path / "a.dat").write_bytes(b"seven.." + PLAIN)
    assert_same_bits(vm.read(meta(tmp_path, "HeaderSize = 7", name="a.dat")), VOLUME)
    (tmp_path / "b.dat.gz").write_bytes(gzip.compress(PLAIN))
    assert_same_bits(vm.read(meta(tmp_path, "", name="b.dat")), VOLUME)
    for i, plane in enumerate(VOLUME):
        (tmp_path / f"s.{i + 1}").write_bytes(zlib.compress(plane.tobytes()))
    assert_same_bits(vm.read(meta(tmp_path, "CompressedData = True", name="s.%d")), VOLUME)


@pytest.mark.parametrize(
    ("name", "dtype"), [("LONG", "i4"), ("ULONG", "u4"), ("FLOAT_ARRAY", "f4")]
)
def test_metaimage_types(tmp_path, name, dtype):
    array = noise(VOLUME.shape, dtype)
    assert_same_bits(vm.read(meta(tmp_path, f"ElementType = MET_{name}", array.tobytes())), array)


@pytest.mark.parametrize(
    "line",
    [
        "ObjectType = Tube",
        "ElementType = MET_OTHER",
        "ElementSpacing = 1 0 1",
        "Offset = 1 2",
        "TransformMatrix = 1 0 0 1",
        "NDims = 6",
    ],
)
def test_metaimage_faults_name_their_key(tmp_path, line):
    key, value = line.split(" = ")
    with pytest.raises(OSError, match=f'"{value}" for "{key}", which must be'):
        vm.read(meta(tmp_path, line, PLAIN))


def test_a_zlib_stream_that_several_cores_share(tmp_path):
    array = noise((40, 512, 512), "uint16") // 64
    packed = zlib.compress(array.tobytes(), 1)
    lines = "DimSize = 512 512 40\nElementType = MET_USHORT\nCompressedData = True"
    assert len(packed) > 8 << 20
    assert np.array_equal(vm.read(meta(tmp_path, lines, packed)), array)
    with pytest.raises(OSError, match="checksum"):
        np.asarray(vm.read(meta(tmp_path, lines, packed[:-1] + bytes([packed[-1] ^ 1]))))
    vm.write(array, tmp_path / "b.mha", compression="deflate")
    header, stream = (tmp_path / "b.mha").read_bytes().split(b"LOCAL\n", 1)
    assert f"CompressedDataSize = {len(stream)} ".encode() in header
    assert zlib.decompress(stream) == array.tobytes()
