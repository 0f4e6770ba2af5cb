"""Zarr and OME-Zarr, with zarr-python as the other reader and writer."""

import fcntl
import json
import os
import shutil
import signal
import stat
import subprocess
import sys

import numcodecs
import numpy as np
import pytest
import zarr
from zarr import codecs

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, noise, sampled

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")

PIXELS = noise((9, 20, 31), "uint16")
VERSIONS = ["0.4", "0.5"]
TILTED = [[0.3, 0.1, 0, -7.1], [-0.1, -0.3, 0.05, 1 / 3], [0, 0.2, 2, 1e3], [0, 0, 0, 1]]
FLIPPED = [[-0.3, 1e-9, 0, -7.1], [0, 0.4, 0, 1 / 3], [0, 0, -2, 1e3], [0, 0, 0, 1]]
BIG_ENDIAN = codecs.BytesCodec(endian="big")
CODINGS = {
    "v2 raw F": {"zarr_format": 2, "compressors": None, "order": "F"},
    "v2 blosc": {"zarr_format": 2, "compressors": {"id": "blosc", "cname": "zlib", "shuffle": 2}},
    "v2 zlib": {"zarr_format": 2, "compressors": {"id": "zlib"}},
    "v2 zstd nested": {"zarr_format": 2, "chunk_key_encoding": {"name": "v2", "separator": "/"}},
    "zstd": {"compressors": codecs.ZstdCodec(checksum=True)},
    "gzip big": {"compressors": codecs.GzipCodec(), "serializer": BIG_ENDIAN},
    "checksums": {"compressors": [codecs.Crc32cCodec(), codecs.BloscCodec(), codecs.Crc32cCodec()]},
    "dots": {"compressors": None, "chunk_key_encoding": {"name": "default", "separator": "."}},
    "old keys": {"chunk_key_encoding": {"name": "v2", "separator": "."}},
    "transposed": {"filters": [codecs.TransposeCodec(order=o) for o in [(1, 2, 0), (0, 2, 1)]]},
    "shards": {"shards": (8, 16, 14)},
    "index first": {"shards": {"shape": (4, 24, 21), "index_location": "start"}},
    "nested shards": {
        "chunks": (8, 16, 14),
        "compressors": None,
        "serializer": codecs.ShardingCodec(
            chunk_shape=(4, 16, 7), codecs=[codecs.ShardingCodec(chunk_shape=(2, 4, 7))]
        ),
    },
    "transposed shards": {
        "chunks": (8, 16, 16),
        "compressors": None,
        "filters": codecs.TransposeCodec(order=(1, 2, 0)),
        "serializer": codecs.ShardingCodec(chunk_shape=(8, 4, 2)),
    },
    "two compressors": {"compressors": [codecs.GzipCodec(), codecs.ZstdCodec()]},
}
SAMPLE_FILTERS = ("delta", "astype", "quantize", "bitround", "fixedscaleoffset", "packbits")
# The type of an array, its filters, and its compressor.
NUMCODECS = [
    ("<u2", [], "lz4"),
    ("<i4", [], "bz2"),
    ("<f8", [], "lzma"),
    ("<u2", [], {"id": "lzma", "format": 2}),
    ("<f2", [], "blosc"),
    (">f2", [{"id": "shuffle", "elementsize": 2}], "zlib"),
    ("<f4", [{"id": "shuffle"}, {"id": "zlib"}, {"id": "fletcher32"}], None),
    ("<i8", [{"id": "shuffle", "elementsize": 8}, {"id": "crc32"}], "zstd"),
    ("|u1", [{"id": "adler32"}, {"id": "crc32", "location": "end"}], "crc32c"),
    ("<u2", [{"id": "delta", "dtype": "<u2"}], "zstd"),
    (">i4", [{"id": "delta", "dtype": ">i4", "astype": "<i2"}], "zstd"),
    ("<f4", [{"id": "delta", "dtype": "<f4"}], None),
    ("<f8", [{"id": "astype", "encode_dtype": "<f4", "decode_dtype": "<f8"}], "lz4"),
    ("<f4", [{"id": "quantize", "digits": 1, "dtype": "<f4"}], "lz4"),
    ("<f4", [{"id": "bitround", "keepbits": 5}], "zstd"),
    (
        "<f4",
        [{"id": "fixedscaleoffset", "offset": -7, "scale": 10, "dtype": "<f4", "astype": "<i2"}],
        "zstd",
    ),
    ("|b1", [{"id": "packbits"}], "gzip"),
]


def pixels(path, **options):
    return np.asarray(vm.read(path, **options))


def save(path, array=PIXELS, **options):
    options = {"chunks": (4, 8, 7)[-array.ndim :], "overwrite": True} | options
    stored = zarr.create_array(path, shape=array.shape, dtype=array.dtype, **options)
    stored[...] = array
    return stored


def edit(file, **members):
    file.write_text(json.dumps(json.loads(file.read_text()) | members))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def save_image(path, array, axes, *transformations, outer=()):
    """An OME-Zarr 0.4 image. An axis is a name, a type and a unit."""
    save(path / "s0", array, chunks=(2,) * array.ndim, zarr_format=2)
    image = {
        "axes": [dict(zip(["name", "type", "unit"], axis.split(), strict=False)) for axis in axes],
        "datasets": [{"path": "s0", "coordinateTransformations": transformations}],
        "coordinateTransformations": outer,
    }
    zarr.open_group(path, zarr_format=2).attrs["multiscales"] = [image]


def scale(*numbers):
    return {"type": "scale", "scale": numbers}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "crâne 1.OME.Zarr"


def test_real_stores(data, subtests):
    entries = json.loads((data / "expected.json").read_text())
    names = [name for name in entries if name.endswith(".zarr")]
    assert len(names) >= 10
    for name in names:
        entry = entries[name]
        axes = entry.get("axes") or "tczyx"[-len(entry["shape"]) :]
        levels = {"": entry} | entry.get("lower_levels", {})
        for inner, level in levels.items():
            with subtests.test(f"{name}/{inner}"):
                values = vm.read(f"{data / name}/{inner}").to_numpy(axes=axes)
                assert (list(values.shape), values.dtype) == (level["shape"], level["dtype"])
                checksum = values.astype(float).ravel() @ (1 + np.arange(values.size) % 251)
                assert checksum == pytest.approx(level["checksum"], rel=1e-9)


@pytest.mark.parametrize("name", ["ome_v04.ome.zarr", "ome_v05.ome.zarr"])
def test_real_levels_and_labels(data, name):
    store = data / "formats" / "zarr" / name
    image = vm.read(store)
    assert (image.axes, image.unit, image.labels) == ("tzyxc", "um", False)
    assert image.spacing == (0.5, 0.5, 0.5)
    assert vm.read(store / "1").spacing == (1, 1, 1)
    for inner in ["labels/nuclei", "labels/nuclei/0"]:
        assert vm.read(store / inner).labels
        assert_same_bits(pixels(store / inner), zarr.open(store / "labels/nuclei/0", mode="r")[:])
    assert vm.read(store, level=1).spacing == (1, 1, 1)
    for labels in [vm.read(store / "labels"), vm.read(store, series="nuclei")]:
        assert labels.labels


@pytest.mark.parametrize(("coding", "dtype"), sampled(list(CODINGS), PIXEL_TYPES))
def test_arrays_of_zarr_python(path, coding, dtype):
    array = noise(PIXELS.shape, dtype)
    fill = {"b": True, "f": np.nan, "i": -3}.get(array.dtype.kind, 200)
    array[:8, :16, :21] = fill  # These chunks, and a whole shard, are not stored.
    save(path, array, fill_value=fill, **CODINGS[coding])
    assert_same_bits(pixels(path), array)
    assert_same_bits(vm.read(path)[1:3, 2:5, 1:6], array[1:3, 2:5, 1:6])
    assert_same_bits(vm.read(path)[3:, 7:19, ::-2], array[3:, 7:19, ::-2])


@pytest.mark.filterwarnings("ignore:Numcodecs codecs")
@pytest.mark.parametrize("order", ["C", pytest.param("F", marks=pytest.mark.exhaustive), "v3"])
@pytest.mark.parametrize(("dtype", "filters", "compressor"), NUMCODECS)
def test_filters_and_codecs_of_numcodecs(path, dtype, filters, compressor, order):
    if order == "F" and "bitround" in str(filters):
        pytest.skip("zarr-python scrambles such chunks")
    array = (noise(PIXELS.shape, "float64").clip(0) // 0.7 % 201).astype(dtype)
    if array.dtype.kind == "f":
        array = (array / 3).astype(dtype)
    compressor = {"id": compressor} if isinstance(compressor, str) else compressor
    if order != "v3":
        filters = [numcodecs.get_codec(codec) for codec in filters]
        stored = save(
            path, array, zarr_format=2, filters=filters, compressors=compressor, order=order
        )
    else:
        listed = [dict(codec) for codec in [*filters, compressor] if codec]
        listed = [named(f"numcodecs.{codec.pop('id')}", **codec) for codec in listed]
        on_samples = [c for c in listed if c["name"].endswith(SAMPLE_FILTERS)]
        on_bytes = [c for c in listed if c not in on_samples]
        stored = save(path, array, filters=on_samples, compressors=on_bytes)
    expected = stored[...]
    np.testing.assert_allclose(expected, array, rtol=0.02, atol=0.1)
    native = "float32" if dtype.endswith("f2") else dtype[1:]
    assert_same_bits(pixels(path), expected.astype(native))


def test_every_float16(path):
    array = np.arange(2**16, dtype="uint16").view("float16").reshape(256, 256)
    save(path, array, chunks=(128, 256))
    assert_same_bits(pixels(path), array.astype("float32"))


@pytest.mark.parametrize("codec", ["lz4", "bz2", "lzma", "zlib", "zstd", "blosc"])
def test_a_chunk_expands_no_further_than_its_size(path, codec):
    save(path, zarr_format=2, compressors={"id": codec})
    whole = (path / "0.0.0").read_bytes()
    for bad in [numcodecs.get_codec({"id": codec}).encode(bytes(1 << 20)), whole[:-5], whole[:3]]:
        (path / "0.0.0").write_bytes(bad)
        with pytest.raises(OSError, match=r'0\.0\.0" is truncated or damaged'):
            pixels(path)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("version", VERSIONS)
def test_metadata_as_other_programs_save_it(tmp_path, path, version):
    vm.write(vm.asimage(PIXELS, spacing=(2.5, 1, 0.25)), path, version=version, levels=2)
    zarr.consolidate_metadata(path)
    for file in [*path.rglob("zarr.json"), *path.rglob(".z*")]:
        text = json.dumps(json.loads(file.read_text()), indent="\t").replace("\n", "\r\n")
        file.write_bytes(text.encode("utf-8-sig"))
    folder = path.rename(tmp_path / "no extension")
    for name in [folder, folder / "0", folder / (".zattrs" if version == "0.4" else "zarr.json")]:
        assert vm.read(name).spacing == (2.5, 1, 0.25)
        assert_same_bits(pixels(name), PIXELS)
    assert vm.read(folder / "1").spacing == (2.5, 1, 0.5)


@pytest.mark.parametrize("dtype", [">u2", ">f4", ">i8"])
def test_big_endian_v2(path, dtype):
    save(path, PIXELS.astype(dtype), zarr_format=2)
    assert_same_bits(pixels(path), PIXELS.astype(dtype[1:]))


@pytest.mark.parametrize(
    ("dtype", "written", "value"),
    [
        ("float32", "-Infinity", -np.inf),
        ("float32", "0x3fc00000", 1.5),
        ("float64", np.nan, np.nan),
        ("uint64", 2**64 - 1, 2**64 - 1),
        ("int8", -2.0, -2),
    ],
)
def test_fill_values(path, dtype, written, value):
    zarr.create_array(path, shape=(3, 50), chunks=(2, 40), dtype=dtype)
    edit(path / "zarr.json", fill_value=written)
    assert_same_bits(pixels(path), np.full((3, 50), value, dtype))
    assert_same_bits(vm.median(vm.read(path)[:2, :40], radius=1), np.full((2, 40), value, dtype))


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_scalar_and_empty_arrays(path, zarr_format):
    for array in [np.array(7, "int16"), np.zeros((0, 4), "uint8")]:
        save(path, array, chunks=(2,) * array.ndim, zarr_format=zarr_format)
        assert_same_bits(pixels(path), array)


def test_axes_of_plain_arrays(path):
    array = noise((2, 3, 4, 5), "uint8")
    save(path, array, chunks=(1, 2, 3, 4))
    with pytest.raises(ValueError, match=r"2x3x4x5.*needs axes"):
        vm.read(path)
    assert_same_bits(pixels(path, axes="czyx"), np.moveaxis(array, 0, -1))
    edit(path / "zarr.json", dimension_names=["X", "channel", "time", "y"])
    assert vm.read(path).axes == "tyxc"
    assert_same_bits(pixels(path), array.transpose(2, 3, 0, 1))


def test_geometry_of_other_writers(path):
    array = noise((2, 1, 3, 4, 5), "int16")
    axes = [
        "T time minute",
        "view",
        "x space angstrom",
        "row space nanometer",
        "z space micrometer",
    ]
    shift = {"type": "translation", "translation": [0, 0, 100, -3, 1]}
    save_image(path, array, axes, scale(1, 1, 5, 2, 0.5), shift, outer=[scale(0.5, 1, 2, 1, 1)])
    image = vm.read(path)
    assert (image.axes, image.unit) == ("tzyx", "nm")
    np.testing.assert_allclose(image.affine[:3], [[1, 0, 0, 20], [0, 2, 0, -3], [0, 0, 500, 1000]])
    assert_same_bits(image, array[:, 0].transpose(0, 3, 2, 1))
    vm.write(image, path)
    (written,) = zarr.open_group(path).attrs["ome"]["multiscales"]
    assert written["axes"][0] == {"name": "t", "type": "time", "unit": "second"}
    steps, shifts = written["datasets"][0]["coordinateTransformations"]
    assert steps["scale"] == pytest.approx([30, 500, 2, 1])
    assert shifts["translation"] == pytest.approx([0, 1000, -3, 20])


@pytest.mark.parametrize(
    ("unit", "step", "expected"), [("", 1, None), ("", 0.7, "mm"), ("pixel", 2, None)]
)
def test_scales_without_a_unit(path, unit, step, expected):
    save_image(path, PIXELS[0, :3, :3], [f"y space {unit}", f"x space {unit}"], scale(step, step))
    image = vm.read(path)
    assert (image.unit or None, image.spacing[0]) == (expected, step if expected else 1)


@pytest.mark.parametrize(
    ("dtype", "version", "compression"),
    sampled(PIXEL_TYPES, VERSIONS, [None, "none", "deflate", "zstd", "blosc"]),
)
def test_zarr_python_reads_what_is_written(path, dtype, version, compression):
    array = noise((2, 5, 20, 31, 3), dtype)
    array[1, :4] = 0
    image = vm.asimage(array, axes="tzyxc", spacing=(2, 0.5, 0.25), unit="um")
    vm.write(image, f"{path}/", version=version, compression=compression, chunks=(4, 16, 16))
    expected = array.astype("uint8") if dtype == "bool" else array
    assert_same_bits(pixels(path), expected)

    group = zarr.open_group(path, mode="r")
    assert group.metadata.zarr_format == {"0.4": 2, "0.5": 3}[version]
    (multiscale,) = group.attrs.get("ome", group.attrs)["multiscales"]
    assert [axis["name"] for axis in multiscale["axes"]] == list("tczyx")
    assert [axis.get("unit") for axis in multiscale["axes"]] == [None] * 2 + ["micrometer"] * 3
    (level,) = multiscale["datasets"]
    assert level["coordinateTransformations"][0]["scale"] == [1, 1, 2, 0.5, 0.25]
    assert group[level["path"]].chunks == (1, 1, 4, 16, 16)
    assert_same_bits(group[level["path"]][:], np.moveaxis(expected, -1, 1))
    assert "voxmill" not in group.attrs


@pytest.mark.parametrize("compression", ["none", "zstd", None])
@pytest.mark.parametrize(
    ("options", "chunk", "shard"),
    [
        ({"chunks": (2, 8, 5), "shards": (4, 16, 100)}, (1, 2, 8, 5), (1, 4, 16, 35)),
        ({"shards": (6, 10, 31, 2)}, (2, 6, 10, 31), (2, 6, 10, 31)),
    ],
)
def test_zarr_python_reads_shards(path, tmp_path, compression, options, chunk, shard):
    array = noise((9, 20, 31, 2), "int16")
    array[:6, :16] = array[8, :8] = 0
    image = vm.asimage(array, axes="zyxc")
    vm.write(image, path, compression=compression, levels=2, **options)
    stored = zarr.open(path / "0", mode="r")
    assert (stored.chunks, stored.shards) == (chunk, shard)
    assert not (path / "0/c/0/0/0/0").exists()
    assert_same_bits(stored[:], np.moveaxis(array, -1, 0))
    assert_same_bits(zarr.open(path / "1", mode="r")[:], stored[:, ::2, ::2, ::2])
    assert_same_bits(pixels(path), array)


@pytest.mark.parametrize("version", [0.4, 0.5, 0.6])
@pytest.mark.parametrize("axes", ["tzyxc", "zyx", "yx", "zx", "tx", "x", "c"])
def test_all_that_an_image_says_comes_back(path, axes, version):
    array = noise((2, 3, 4, 5, 2)[: len(axes)], "int32")
    placed = TILTED if version == 0.6 else FLIPPED
    for options in [{}, {"affine": np.eye(4), "unit": "cm"}, {"affine": placed, "labels": True}]:
        image = vm.asimage(array, axes=axes, **options)
        vm.write(image, path, version=version)
        back = vm.read(path)
        for name in ["axes", "spacing", "unit", "labels"]:
            assert getattr(back, name) == getattr(image, name), name
        assert_same_bits(back.affine, image.affine)
        assert_same_bits(back, array)


def test_time_step_and_frame_pass_through(path, tmp_path):
    nibabel = pytest.importorskip("nibabel")
    scan = nibabel.Nifti1Image(noise((3, 4, 5, 2), "int16"), None)
    scan.set_sform(np.array(TILTED), "mni")
    scan.header.set_zooms((1, 1, 1, 0.75))
    scan.header.set_xyzt_units("mm", "sec")
    nibabel.save(scan, tmp_path / "a.nii")
    vm.write(vm.read(tmp_path / "a.nii"), path)
    vm.write(vm.read(path), tmp_path / "b.nii")
    header = nibabel.load(tmp_path / "b.nii").header
    assert (header.get_zooms()[3], header["sform_code"]) == (0.75, 4)
    assert_same_bits(header.get_sform() + 0, scan.header.get_sform() + 0)


def test_a_scale_edited_by_another_program_wins(path):
    vm.write(vm.asimage(PIXELS, affine=FLIPPED), path, version="0.4")
    images = json.loads((path / ".zattrs").read_text())["multiscales"]
    images[0]["datasets"][0]["coordinateTransformations"] = [scale(3, 2, 1)]
    edit(path / ".zattrs", multiscales=images)
    assert_same_bits(vm.read(path).affine, np.diag([1.0, 2, 3, 1]))


@pytest.mark.parametrize(
    ("shape", "axes", "dtype", "chunk"),
    [
        ((70, 300, 300), "zyx", "uint16", (32, 128, 128)),
        ((70, 300, 300), "zyx", "float32", (16, 128, 128)),
        ((1100, 1100), "yx", "uint8", (512, 1024)),
        ((1000, 16, 16), "tyx", "uint16", (512, 16, 16)),
    ],
)
def test_default_chunks_and_that_zeros_are_not_stored(path, shape, axes, dtype, chunk):
    vm.write(vm.asimage(np.zeros(shape, dtype), axes=axes), path)
    stored = zarr.open(path / "0", mode="r")
    assert (stored.chunks, stored.nchunks_initialized) == (chunk, 0)


def test_options_are_checked(path, tmp_path):
    for target, options, words in [
        (path, {"chunks": (2, 2)}, 'chunks is 2,2, but must be .*"zyx"'),
        (path, {"chunks": 0}, "chunks is 0"),
        (path, {"version": 3}, "version is 3.*0.4, 0.5"),
        (path, {"chunks": 4, "shards": 6}, "shards is 6, but must be whole chunks of 4x4x4"),
        (path, {"shards": 8, "version": "0.4"}, "shards is 8.*version 0.4"),
        (path, {"levels": 20}, "levels is 20, but must be at most 8 for the shape 9x20x31"),
        (path / "labels" / "a", {}, "a whole store"),
        (tmp_path / "a.nii", {"chunks": 8}, "chunks is .*NIfTI.*OME-Zarr"),
        (tmp_path / "a.tif", {"version": "0.4"}, "version is .*TIFF"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            vm.write(PIXELS, target, **options)
    assert os.listdir(tmp_path) == []


def named(name, **configuration):
    return {"name": name, "configuration": configuration}


@pytest.mark.parametrize(
    ("file", "members", "words"),
    [
        (".zarray", {"filters": [{"id": "categorize"}]}, 'codec "categorize"'),
        (".zarray", {"filters": [{"id": "delta", "dtype": "<i8"}]}, 'filter "delta" for the type'),
        (".zarray", {"filters": [{"id": "crc32"}] * 40}, "more than 32 codecs"),
        (".zarray", {"compressor": {"id": "zfpy"}}, 'codec "zfpy"'),
        (".zarray", {"dtype": "<c8"}, 'data type "<c8"'),
        (".zarray", {"chunks": [4, 0, 7]}, "chunk shape"),
        (".zarray", {"chunks": [2**20] * 3}, "may have 2 GB"),
        (".zarray", {"shape": [2**40] * 3}, r"may have 2\^60 bytes"),
        (".zarray", {"shape": [-1, 2.5, 3]}, "its shape"),
        (".zarray", {"fill_value": 70000}, "uint16 fill value 70000"),
        ("zarr.json", {"data_type": "string"}, 'data type "string"'),
        ("zarr.json", {"codecs": ["numcodecs.pcodec"]}, 'codec "numcodecs.pcodec"'),
        ("zarr.json", {"codecs": [named("transpose", order=[0, 1, 1]), "bytes"]}, "transposition"),
        ("zarr.json", {"codecs": 3}, "damaged metadata"),
        ("zarr.json", {"chunk_grid": named("rectilinear")}, "rectilinear"),
        ("zarr.json", {"storage_transformers": [named("a")]}, "storage_transformers"),
        ("zarr.json", {"attributes": json.loads("[" * 200 + "]" * 200)}, "too deeply"),
    ],
)
def test_what_cannot_be_read_is_named(path, file, members, words):
    zarr.create_array(path, shape=(9, 9, 9), dtype="uint16", zarr_format=2 + (file == "zarr.json"))
    edit(path / file, **members)
    with pytest.raises(OSError, match=f"read: .*crâne.*{words}"):
        vm.read(path)


def test_faults_in_paths(path, tmp_path):
    with pytest.raises(FileNotFoundError):
        vm.read(path)
    path.mkdir()
    with pytest.raises(OSError, match="is no Zarr array or group"):
        vm.read(path)
    save(tmp_path / "other.zarr")
    group = zarr.open_group(path)
    group.attrs["ome"] = {"multiscales": [{"datasets": [{"path": "0/../../other.zarr"}]}]}
    with pytest.raises(OSError, match=r"leads outside.*allow_outside"):
        vm.read(path)
    assert_same_bits(pixels(path, allow_outside=True), PIXELS)


@pytest.mark.parametrize("name", ["0", "0/zarr.json", "0/c", "0/c/0/1", "0/c/0/1/1", "zarr.json"])
def test_a_link_stays_inside_the_store(path, tmp_path, name):
    vm.write(PIXELS, path, chunks=8)
    (path / name).symlink_to((path / name).rename(path / "moved"))
    assert_same_bits(pixels(path), PIXELS)
    (path / name).unlink()
    (path / name).symlink_to((path / "moved").rename(tmp_path / "moved"))
    for entrance in [path, path / "0"]:
        with pytest.raises(OSError, match=r"leads outside.*allow_outside"):
            pixels(entrance)
    assert_same_bits(pixels(path, allow_outside=True), PIXELS)


@pytest.mark.parametrize("compression", ["none", "deflate", "zstd", "blosc"])
@pytest.mark.parametrize("version", VERSIONS)
def test_a_damaged_chunk_is_named(path, version, compression):
    vm.write(PIXELS % 50, path, version=version, compression=compression, chunks=(9, 20, 16))
    chunk = path / ("0/0/0/1" if version == "0.4" else "0/c/0/0/1")
    whole = chunk.read_bytes()
    damaged = [whole[:length] for length in [0, 3, 15, len(whole) // 2, len(whole) - 1]]
    if version == "0.5" or compression in ["deflate", "zstd"]:
        damaged += [whole[:k] + bytes([whole[k] ^ 16]) + whole[k + 1 :] for k in [0, 500, -2]]
    for bad in damaged:
        chunk.write_bytes(bad)
        with pytest.raises(OSError, match=r"read: .*0/0/1\" is truncated or damaged"):
            pixels(path)
    assert_same_bits(vm.read(path)[:, :, :16], (PIXELS % 50)[:, :, :16])
    chunk.unlink()
    chunk.symlink_to("not fetched")
    with pytest.raises(OSError, match="link to nothing"):
        pixels(path)


def test_a_shard_is_read_in_parts(path):
    save(path, shards=(12, 24, 35), compressors=codecs.GzipCodec())
    shard = path / "c/0/0/0"
    whole = shard.read_bytes()
    shard.write_bytes(bytes(30) + whole[30:])
    assert_same_bits(vm.read(path)[4:], PIXELS[4:])
    with pytest.raises(OSError, match=r"c/0/0/0.* at its chunk 0,0,0"):
        pixels(path)
    for bad in [whole[:-1], whole[:50], whole[-724:]]:  # The last is the index alone.
        shard.write_bytes(bad)
        with pytest.raises(OSError, match=r"c/0/0/0.*index"):
            np.asarray(vm.read(path)[8:])


CHANGES = {
    "replaced": lambda path: vm.write(PIXELS[::-1], path, chunks=8),
    "overwritten by another": lambda path: save(path / "0", PIXELS[::-1], chunks=(8, 8, 8)),
    "deleted": shutil.rmtree,
    "moved": lambda path: path.rename(path.with_name("elsewhere")),
    "being deleted": lambda path: shutil.rmtree(path / "0/c/1"),
    "less a chunk": lambda path: (path / "0/c/1/1/1").unlink(),
    "edited": lambda path: shutil.copyfile(path / "0/c/0/0/0", path / "0/c/0/0/1"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_store_that_changes_gives_an_error(path, change):
    vm.write(PIXELS, path, chunks=8)
    image = vm.read(path)
    CHANGES[change](path)
    with pytest.raises(OSError, match=r"read: .* has changed since it was opened"):
        np.asarray(image)


def test_what_leaves_the_pixels_alone_is_no_change(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    vm.write(PIXELS, path.name, chunks=8)
    image = vm.read(path.name)
    monkeypatch.chdir("/")
    zarr.open_group(path).create_group("labels")
    shutil.copytree(path, path.with_name("backup"), copy_function=os.link)
    assert_same_bits(image, PIXELS)


def test_the_output_may_be_the_input_and_a_link(path):
    save(path, zarr_format=2)
    path.chmod(0o750)
    link = path.with_name("link.zarr")
    link.symlink_to(f"{path.name}/")
    vm.write(vm.read(link)[::-1], link)
    assert_same_bits(pixels(path), PIXELS[::-1])
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o750
    assert sorted(os.listdir(path)) == ["0", "zarr.json"]
    assert sorted(os.listdir(path.parent)) == [path.name, link.name]


def test_labels_and_other_files_outlive_their_image(path, tmp_path):
    vm.write(PIXELS, path)
    save(zarr.open_group(path).create_group("labels").store_path / "cells")
    (path / "notes.txt").write_text("mine")
    (tmp_path / "level").mkdir()
    (path / "0").rename(tmp_path / "level" / "0")
    (path / "0").symlink_to(tmp_path / "level" / "0")
    before, linked = contents(path / "labels"), contents(tmp_path / "level")
    with pytest.raises(OSError, match=r'holds "labels" for an image of another shape'):
        vm.write(PIXELS[1:], path)
    with pytest.raises(OSError, match=r'holds "labels" in Zarr v3.*version 0\.5'):
        vm.write(PIXELS, path, version="0.4")
    vm.write(vm.read(path, allow_outside=True)[::-1], path)
    assert_same_bits(pixels(path), PIXELS[::-1])
    assert (contents(path / "labels"), contents(tmp_path / "level")) == (before, linked)
    assert (path / "notes.txt").read_text() == "mine"


def test_only_an_image_an_array_or_an_empty_folder_is_replaced(tmp_path):
    (tmp_path / "file.zarr").write_text("mine")
    (tmp_path / "folder.zarr").mkdir()
    (tmp_path / "folder.zarr" / "thesis.txt").write_text("mine")
    save(zarr.open_group(tmp_path / "group.zarr").store_path / "raw")
    before = contents(tmp_path)
    causes = {"file": "Not a directory", "folder": "not a Zarr store", "group": 'holds "raw"'}
    for name, cause in causes.items():
        with pytest.raises(OSError, match=f"write: .*{name}.zarr.*{cause}"):
            vm.write(PIXELS, tmp_path / f"{name}.zarr")
    assert contents(tmp_path) == before
    assert len(os.listdir(tmp_path)) == 3
    (tmp_path / "empty.zarr").mkdir()
    vm.write(PIXELS, tmp_path / "empty.zarr")
    assert_same_bits(pixels(tmp_path / "empty.zarr"), PIXELS)


def test_a_damaged_input_leaves_the_old_store_alone(path, tmp_path):
    vm.write(PIXELS, path)
    save(tmp_path / "in.zarr")
    (tmp_path / "in.zarr/c/2/2/4").write_bytes(b"damaged")
    before = contents(tmp_path)
    with pytest.raises(OSError, match="c/2/2/4"):
        vm.write(vm.read(tmp_path / "in.zarr"), path)
    assert contents(tmp_path) == before
    assert len(os.listdir(tmp_path)) == 2


@pytest.mark.parametrize("on_full_disk", ["SIG_IGN", "SIG_DFL"], ids=["failed", "killed"])
def test_an_interrupted_write_leaves_the_old_store_alone(path, on_full_disk):
    vm.write(PIXELS, path)
    before = contents(path)
    script = f"""
import resource, signal, sys, numpy as np, voxmill as vm
signal.signal(signal.SIGXFSZ, signal.{on_full_disk})
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
array = np.ones((300, 300), "uint8")
array[200:] = np.random.default_rng(0).integers(0, 256, (100, 300))
vm.write(array, sys.argv[1], chunks=100)
"""
    run = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert contents(path) == before
    if on_full_disk == "SIG_IGN":
        assert "File too large" in run.stderr
    else:
        assert run.returncode == -signal.SIGXFSZ
        assert len(os.listdir(path.parent)) == 2
        vm.write(PIXELS, path)
    assert os.listdir(path.parent) == [path.name]


def test_the_work_of_a_living_writer_is_left_alone(path):
    work = path.with_name(f".{path.name}.voxmill-abcdef")
    (work / "new").mkdir(parents=True)
    with (work / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        vm.write(PIXELS, path)
        assert (work / "new").exists()


def test_a_kill_between_two_renames_is_undone(path):
    vm.write(PIXELS, path)
    (path / "notes.txt").write_text("mine")
    work = path.with_name(f".{path.name}.voxmill-abcdef")
    (work / "new").mkdir(parents=True)
    (work / ".lock").touch()
    path.rename(work / "old")
    vm.write(PIXELS[0], path)
    assert (path / "notes.txt").read_text() == "mine"
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("coding", ["v2 raw F", "shards"])
def test_tiled_equals_whole(cli, path, tmp_path, coding):
    array = noise((40, 150, 170), "uint16")
    array[:16, :64] = 0
    options = CODINGS[coding] | ({"shards": (32, 128, 96)} if coding == "shards" else {})
    save(tmp_path / "in.zarr", array, chunks=(16, 32, 48), **options)
    steps = "! median --radius 1 ! gaussian --sigma 1 ! write --chunks 8,40,40".split()
    environment = os.environ | {"VOXMILL_MEMORY": "2MB", "VOXMILL_DEVICE": "cpu"}
    subprocess.run([cli, "read", tmp_path / "in.zarr", *steps, path], env=environment, check=True)
    assert_same_bits(zarr.open(path / "0", mode="r")[:], vm.gaussian(vm.median(array, radius=1), 1))


def test_a_pipeline_does_not_read_into_a_store_that_it_writes(cli, path):
    vm.write(PIXELS, path)
    command = [cli, "read", path, "!", "write", f"{path}/", "!", "calc", "a+b", "--b", path / "0"]
    run = subprocess.run([*command, "!", "statistics"], capture_output=True, text=True)
    assert "is read after a step that writes it" in run.stderr
