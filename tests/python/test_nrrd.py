"""What is particular to NRRD. See also test_nrrd_metaimage.py."""

import bz2
import gzip
import itertools
import pickle

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, noise, sampled

VOLUME = noise((3, 4, 5), "int16")
PLAIN = VOLUME.tobytes()
STEPS = np.array([[0, 2.0, 0.5], [1.5, 0, 0], [0, -0.25, 3]])
NONE = [np.nan] * 3


@pytest.fixture
def read(tmp_path):
    """Reads a file of VOLUME's size and type, but for the given fields."""

    def read(samples=PLAIN, options=None, **fields):
        usual = {"type": "short", "dimension": 3, "sizes": "5 4 3", "endian": "little"}
        fields = usual | {"encoding": "raw"} | fields
        lines = [f"{name.replace('_', ' ')}: {value}\n" for name, value in fields.items()]
        (tmp_path / "a.nrrd").unlink(missing_ok=True)
        (tmp_path / "a.nrrd").write_bytes(f"NRRD0005\n# Hi\n{''.join(lines)}\n".encode() + samples)
        return vm.read(tmp_path / "a.nrrd", **(options or {}))

    return read


@pytest.fixture
def by_pynrrd(tmp_path):
    def write(array, header, name="a.nrrd"):
        nrrd.write(str(tmp_path / name), array, header, index_order="C")
        return vm.read(tmp_path / name)

    return write


@pytest.fixture
def written(tmp_path):
    def header(image):
        vm.write(image, tmp_path / "out.nrrd")
        return nrrd.read_header(str(tmp_path / "out.nrrd"))

    return header


@pytest.mark.parametrize(
    ("dtype", "encoding", "order", "name"),
    sampled(PIXEL_TYPES[1:], ["raw", "gzip", "bzip2", "ascii"], "<>", ["a.nrrd", "a.nhdr"]),
)
def test_both_ways_with_pynrrd(tmp_path, by_pynrrd, dtype, encoding, order, name):
    array = noise((3, 4, 5), dtype)
    if encoding == "ascii" and array.dtype.kind != "f":
        array = array % 100  # pynrrd writes text through floats.
    header = {"encoding": encoding, "space": "left-posterior-superior", "space directions": STEPS}
    image = by_pynrrd(array.astype(array.dtype.newbyteorder(order)), header, name)
    assert_same_bits(image, array)
    vm.write(image, tmp_path / name, compression="none" if encoding == "raw" else "deflate")
    back, header = nrrd.read(str(tmp_path / name), index_order="C")
    assert_same_bits(back, array)
    assert_same_bits(header["space directions"], STEPS)


def test_type_names(read):
    names = {
        "int8": "signed char,int8_t",
        "uint8": "uchar,unsigned char,uint8_t",
        "int16": "short int,signed short,signed short int,int16_t",
        "uint16": "ushort,unsigned short,Unsigned Short Int,uint16_t",
        "int32": "int,signed int,int32_t",
        "uint32": "uint,unsigned int,uint32_t",
        "int64": "longlong,long long,long long int,signed long long,signed long long int,int64_t",
        "uint64": "ulonglong,unsigned long long,unsigned long long int,uint64_t",
    }
    for dtype, spellings in names.items():
        assert {str(read(bytes(480), type=name).dtype) for name in spellings.split(",")} == {dtype}


ENCODINGS = {
    "raw": lambda before: before + PLAIN,
    "gz": lambda before: gzip.compress(before + PLAIN),
    "bz2": lambda before: bz2.compress(before + PLAIN),
    "hex": lambda before: before + PLAIN.hex("\n", 7).upper().encode(),
    "txt": lambda before: before + ",\r\n".join(f"{v:+}" for v in VOLUME.ravel()).encode(),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_skips(read, encoding):
    samples = b"one\r\n\n" + ENCODINGS[encoding](b"xyz")
    for skip in [3] if encoding in ["hex", "txt"] else [3, -1]:
        assert_same_bits(read(samples, encoding=encoding, lineskip=2, byte_skip=skip), VOLUME)
    with pytest.raises(OSError, match="truncated"):
        np.asarray(read(ENCODINGS[encoding](b"")[:-12], encoding=encoding))


def test_samples_as_text(read):
    assert_same_bits(
        read(VOLUME.byteswap().data.hex().encode(), encoding="hex", endian="big"), VOLUME
    )
    line = {"encoding": "ASCII", "dimension": 1, "sizes": 3}
    floats = read(b"nan -inf 1e-60", type="float", **line)
    assert_same_bits(floats, np.array([np.nan, -np.inf, 0], "float32"))
    whole = read(b"18446744073709551615 1e3 2.0", type="uint64", **line)
    assert_same_bits(whole, np.array([2**64 - 1, 1000, 2], "uint64"))
    for word in ["256", "-1", "1.5", "x"]:
        with pytest.raises(OSError, match=f'"{word}", which is no uint8'):
            np.asarray(read(f"1 2 {word}".encode(), type="uchar", **line))


def test_commas_between_samples_are_not_decimal(read):
    line = {"encoding": "text", "dimension": 1, "sizes": 3, "type": "float"}
    assert np.asarray(read(b"1,5,2,\r\n", **line)).tolist() == [1, 5, 2]
    with pytest.raises(OSError, match="more numbers than pixels"):
        np.asarray(read(b"1,5 2,5 3,5", **line))


@pytest.mark.parametrize("name", ["\u00b5m", "\u03bcm", "UM", "Microns", "micrometres"])
def test_spellings_of_units(read, name):
    fields = {"dimension": 4, "sizes": "5 4 1 3", "spacings": "1 1 1 20"}
    image = read(units=f"{name} km inch msec", **fields)
    assert image.unit == "um"
    assert image.spacing == pytest.approx((25400, 1e9, 1))
    assert image.time_step == pytest.approx(0.02)


def test_bzip2_blocks_and_streams(read):
    array = np.concatenate([noise(700_000, "uint8"), np.zeros(3_000_000, "uint8")])
    line = {"type": "uchar", "encoding": "bzip2", "dimension": 1, "sizes": array.size}
    packed = bz2.compress(array[:500_000], 1) + bz2.compress(b"") + bz2.compress(array[500_000:])
    assert np.array_equal(read(packed + b"\n", **line), array)
    for place in [0, 5, 11, 200_000, len(packed) - 20]:
        damaged = packed[:place] + bytes([packed[place] ^ 4]) + packed[place + 1 :]
        with pytest.raises(OSError, match=r"damaged|truncated"):
            np.asarray(read(damaged, **line))


def test_bzip2_data_that_looks_like_the_start_of_a_block(read):
    # A block lists the byte values that it uses, as a word of 16 bits for each 16 values.
    values = np.flatnonzero(np.unpackbits(np.frombuffer(bytes.fromhex("314159265359"), "uint8")))
    array = np.resize(values, 250_000).astype("uint8")
    packed = bz2.compress(array, 1)
    assert f"{int.from_bytes(packed, 'big'):b}".count(f"{0x314159265359:048b}") == 6
    line = {"type": "uchar", "encoding": "bzip2", "dimension": 1, "sizes": array.size}
    assert np.array_equal(read(packed, **line), array)


def test_bombs(read):
    with pytest.raises(OSError, match="64 MiB"):
        read(gzip.compress(bytes(65 << 20), 1), encoding="gzip", byte_skip=-1)
    for encoding, pack in ENCODINGS.items():
        with pytest.raises(OSError, match="truncated or damaged"):
            read(pack(b""), encoding=encoding, sizes="50000 40000 30000")


def test_files_of_rows_and_of_slabs(tmp_path, read):
    for i, row in enumerate(VOLUME.reshape(12, 5)):
        (tmp_path / f"r{11 - i}").write_bytes(gzip.compress(row.tobytes()))
    assert_same_bits(read(encoding="gzip", datafile="r%d 11 0 -1 1"), VOLUME)
    for name, half in zip("pq", VOLUME.reshape(2, 6, 5), strict=True):
        np.savetxt(tmp_path / name, half, "%d")
    halves = read(b"", dimension=2, sizes="5 12", encoding="text", data_file="LIST 2\np\nq")
    assert_same_bits(halves, VOLUME.reshape(12, 5))


@pytest.mark.parametrize(
    ("space", "signs"),
    [
        ("right-anterior-superior", [-1, -1, 1]),
        ("RAS", [-1, -1, 1]),
        ("left-anterior-superior", [1, -1, 1]),
        ("LPS", [1, 1, 1]),
        ("scanner-xyz", [1, 1, 1]),
        ("3D-left-handed", [1, 1, 1]),
    ],
)
def test_spaces_become_lps(by_pynrrd, space, signs):
    header = {"space": space, "space directions": STEPS, "space origin": [7, 8, 9]}
    expected = np.diag(signs) @ np.column_stack([STEPS.T, [7, 8, 9]])
    np.testing.assert_array_equal(by_pynrrd(VOLUME, header).affine[:3], expected)


def test_extents_and_units(read):
    image = read(
        spacings="2 nan nan",
        axis_mins="10 0 1",
        axis_maxs="nan 6 7",
        centerings="??? node cell",
        units='"um" "mm" "microns"',
    )
    assert image.unit == "um"
    np.testing.assert_allclose(image.affine[:3], [[2, 0, 0, 11], [0, 2000, 0, 0], [0, 0, 2, 2]])
    space = {"space": "LPS", "space_directions": "( 1, 1, 0 ) (0,2,0)(0,0,3)"}
    image = read(space_units='"mm" "cm" "mm"', space_origin="(1,2,3)", **space)
    np.testing.assert_allclose(image.affine[:3], [[1, 0, 0, 1], [10, 20, 0, 20], [0, 0, 3, 3]])
    with pytest.raises(OSError, match=r"furlong.*unit"):
        read(space_units='"furlong" "furlong" "furlong"', **space)
    assert read(space_units="furlong", options={"unit": "m"}, **space).unit == "m"
    assert read().unit is read(spacings="1 1 1", units="pixel pixel pixel").unit is None


def test_a_picture_in_space(read):
    image = read(dimension=2, sizes="5 12", space="RAS", space_directions="(0,2,0) (0,0,3)")
    np.testing.assert_array_equal(image.affine[:3, :3], [[0, 0, -1], [-2, 0, 0], [0, 3, 0]])


@pytest.mark.parametrize(
    ("kind", "places", "encoding"),
    sampled(
        ["vector", "list", "RGB-color", "???"],
        list(itertools.permutations(range(5), 2)),
        ["raw", "gzip", "ascii"],
    ),
)
def test_channels_and_time_at_any_position(by_pynrrd, kind, places, encoding):
    array = noise((2, 4, 5, 6, 3), "int16")
    spatial = iter("xyz")
    letters = [dict(zip(places, "ct", strict=True)).get(i) or next(spatial) for i in range(5)]
    header = {
        "encoding": encoding,
        "space": "left-posterior-superior",
        "kinds": [{"c": kind, "t": "time"}.get(letter, "space") for letter in letters],
        "space directions": [STEPS["xyz".index(a)] if a in "xyz" else NONE for a in letters],
    }
    image = by_pynrrd(array.transpose(["tzyxc".index(a) for a in reversed(letters)]), header)
    assert image.axes == "tzyxc"
    assert_same_bits(image, array)
    np.testing.assert_array_equal(image.affine[:3, :3], STEPS.T)


def test_dimensions_without_directions(read):
    four = {"dimension": 4, "sizes": "2 5 2 3"}
    assert read(**four).axes == "tzyx"
    assert read(spacings="nan 1 1 1", **four).axes == "zyxc"
    assert read(kinds="domain domain time").axes == "tyx"
    assert read(**{"axis -1 index values:=0": "1"}).axes == "zyx"
    assert read(dimension=4, sizes="1 5 4 3", kinds="scalar space space space").axes == "zyx"
    with pytest.raises(OSError, match="no axis for dimension 5"):
        read(bytes(128), dimension=6, sizes="2 2 2 2 2 2")


def with_channels(kind, **more):
    space = {"space": "right-anterior-superior", "space directions": [NONE, *STEPS]}
    return {"kinds": [kind, "domain", "domain", "domain"], **space, **more}


def test_vectors_with_a_frame_become_lps(by_pynrrd, written):
    vectors = noise((3, 4, 5, 3), "float32")
    vectors[0, 0, 0, 2] = np.nan
    frame = {"measurement frame": [[0, 1, 0], [0, 0, 1], [1, 0, 0]]}
    image = by_pynrrd(vectors, with_channels("vector", **frame))
    expected = vectors[..., [2, 0, 1]] * np.float32([-1, -1, 1])
    assert_same_bits(pickle.loads(pickle.dumps(image)), expected)
    assert_same_bits(written(image).get("measurement frame", np.eye(3)), np.eye(3))
    assert_same_bits(by_pynrrd(vectors, with_channels("vector")), vectors)
    assert_same_bits(by_pynrrd(vectors, with_channels("list", **frame)), vectors)


def test_tensors_keep_their_kind_and_frame(by_pynrrd, written):
    tensors = by_pynrrd(noise((3, 4, 5, 6), "float32"), with_channels("3D-symmetric-matrix"))
    header = written(tensors)
    assert header["kinds"][0] == "3D-symmetric-matrix"
    np.testing.assert_array_equal(header["measurement frame"], np.diag([-1, -1, 1]))
    assert written(tensors[..., :2])["kinds"][0] == "vector"


def test_gradients_survive_while_they_hold(by_pynrrd, written):
    pairs = {"modality": "DWMRI", "DWMRI_gradient_0000": "0 0 0", "DWMRI_gradient_0001": "1 0 0"}
    others = {"site": r"a: b\nc", "0010|0010": "Doe^Jane"}
    frame = np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]])
    header = with_channels("list", **pairs, **others, **{"measurement frame": frame})
    scan = by_pynrrd(noise((3, 4, 5, 2), "int16"), header)
    for image in [scan, vm.gaussian(scan, 1), scan[1:, ::2], pickle.loads(pickle.dumps(scan))]:
        header = written(image)
        assert pairs.items() <= header.items()
        np.testing.assert_array_equal(header["measurement frame"], frame * [-1, -1, 1])
        assert "0010|0010" not in header
        assert header.get("site") == (others["site"] if image.shape == scan.shape else None)
    assert pairs.items() <= written(vm.reorient(scan, "SAR")).items()
    assert pairs.items() <= written(vm.resample(scan, spacing="1mm")).items()
    last = {"kinds": ["space"] * 3 + ["list"], "space directions": [*STEPS, NONE]}
    slow = by_pynrrd(noise((2, 3, 4, 5), "int16"), with_channels("list", **pairs) | last, "b.nrrd")
    assert pairs.items() <= written(slow).items()
    assert pairs.items() <= written(vm.flip(scan, axes="x")).items()
    swapped = vm.stack([scan.select(c=1), scan.select(c=0)], axis="c")
    moved = vm.transform(scan, np.diag([-1, -1, 1, 1]))
    placed = vm.asimage(scan, affine=np.eye(4))
    for image in [scan[..., :1], scan[..., ::-1], swapped, vm.rotate(scan, 30), moved, placed]:
        assert not {*pairs, "measurement frame"} & set(written(image))


def test_segments(by_pynrrd, written):
    pairs = {"Segment0_ID": "s", "Segment0_Name": "liver", "Segment0_Extent": "1 1 1 1 1 1"}
    array = np.zeros((3, 4, 5), "uint8")
    array[1, 1, 1] = 7
    assert by_pynrrd(array, {}, "a.SEG.nrrd").labels
    assert not by_pynrrd(array, {}).labels
    segments = by_pynrrd(array, dict(pairs))
    header = written(vm.expand_labels(segments, 2)[1:])
    assert (header["Segment0_Name"], header["Segment0_Extent"]) == ("liver", "0 4 0 3 0 1")
    for image in [segments > 0, vm.label(segments), vm.relabel(segments)]:
        assert "Segment0_Name" not in written(image)


def test_sequences(tmp_path, by_pynrrd, written):
    array = noise((4, 5, 6, 3), "int16")
    more = {"labels": ["time", "", "", ""], "units": ["ms", "", "", ""]}
    series = by_pynrrd(array, with_channels("list", **more, **{"axis 0 index values": "5 25 45"}))
    assert series.axes == "tzyx"
    assert_same_bits(series, np.moveaxis(array, 3, 0))
    header = written(series)
    assert (header["kinds"][3], header["labels"][3], header["units"][3]) == ("list", "time", "ms")
    assert header["axis 3 index values"] == "5 25 45"
    written(series[1:])
    assert sitk.ReadImage(tmp_path / "out.nrrd").GetSpacing()[3] == pytest.approx(0.02)


@pytest.mark.parametrize(
    "fields",
    [
        {"type": "block"},
        {"encoding": "zrl"},
        {"endian": "middle"},
        {"space": "elsewhere"},
        {"kinds": "domain domain"},
        {"sizes": "2,000 4 3"},
        {"spacings": "1 0 1"},
        {"byte_skip": "-5"},
        {"space_directions": "(0,5,0,0) (0,1,0) (0,0,1)", "space": "LPS"},
        {"space_directions": "(1,0,0,1) (0,1,0,0) (0,0,1,0)", "space": "LPST"},
    ],
)
def test_faults_name_their_field(read, fields):
    with pytest.raises(OSError, match=f'for "{next(iter(fields)).replace("_", " ")}", which must'):
        read(**fields)


def test_a_flat_grid_is_refused(read):
    with pytest.raises(OSError, match="make no grid"):
        read(space="LPS", space_directions="(1,0,0) (0,1,0) (1,1,0)")
