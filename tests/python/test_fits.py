import gzip
import json
import os
import pickle

import numpy as np
import pytest
from astropy.io import fits

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, noise

NAMES = ["a.fits", "a.fits.gz", "a.fits.fz"]


def native(array):
    return np.asarray(array, array.dtype.newbyteorder("="))


def load(path):
    with fits.open(path, memmap=False) as hdus:
        hdus.verify("exception")
        return native(hdus[-1].data), hdus[-1].header


def save(path, array, **options):
    if path.suffix == ".fz":
        lossless = {"compression_type": "GZIP_2", "quantize_level": 0}
        hdu = fits.CompImageHDU(array, **(options or (lossless if array.dtype.kind == "f" else {})))
    else:
        hdu = fits.PrimaryHDU(array)
    hdu.writeto(path, overwrite=True)


def by_hand(cards, data=b""):
    """A header as it is given, which astropy would mend, and its data."""
    text = "".join(f"{key:8}= {value:>20}".ljust(80) for key, value in cards.items()) + "END"
    return (text + " " * (-len(text) % 2880)).encode("latin-1") + data + bytes(-len(data) % 2880)


def primary(array, **more):
    bits = array.itemsize * (-8 if array.dtype.kind == "f" else 8)
    lengths = {f"NAXIS{k + 1}": length for k, length in enumerate(array.shape[::-1])}
    cards = {"SIMPLE": "T", "BITPIX": bits, "NAXIS": array.ndim, **lengths, **more}
    return by_hand(cards, array.astype(array.dtype.newbyteorder(">")).tobytes())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.fits"


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_every_type_to_astropy_and_back(tmp_path, name, dtype):
    rng = np.random.default_rng([len(name), PIXEL_TYPES.index(dtype)])
    shape = tuple(rng.integers(1, 9, rng.integers(2, 5)))
    array = noise(shape, dtype)
    if array.dtype.kind == "f":
        array.flat[:3] = [np.nan, -np.inf, 1e-42]
    expected = array.astype("uint8") if dtype == "bool" else array
    path = tmp_path / name
    if name.endswith(".fz") and dtype.endswith("int64"):
        with pytest.raises(TypeError, match=r"cannot hold u?int64.*\.fits\.gz"):
            vm.write(array.ravel(), path)
        return
    vm.write(vm.asimage(array, axes="tzyx"[-array.ndim :]), path)
    assert_same_bits(load(path)[0], expected)
    assert_same_bits(vm.read(path), expected)
    save(path, expected)
    assert_same_bits(vm.read(path), expected)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("axes", ["x", "zx", "yxc", "tyx", "zyxc", "tzyxc"])
def test_axes_and_labels_come_back(tmp_path, name, axes):
    array = noise((2, 1, 4, 5, 3)[-len(axes) :], "uint16")
    vm.write(vm.asimage(array, axes=axes, labels=True), tmp_path / name)
    image = vm.read(tmp_path / name)
    assert (image.axes, image.labels) == (axes, True)
    assert_same_bits(image, array)
    assert_same_bits(load(tmp_path / name)[0], np.moveaxis(array, -1, 0) if "c" in axes else array)


@pytest.mark.parametrize("name", NAMES)
def test_a_cube_larger_than_the_budget(tmp_path, name):
    array = noise((5, 400, 301), "uint16") >> 6
    path = tmp_path / name
    save(path, array)
    assert_same_bits(vm.read(path)[3:, 7:300:5, ::-2], array[3:, 7:300:5, ::-2])
    with vm.use(memory="4MB"):
        vm.write(vm.read(path)[::-1], path)
    assert_same_bits(load(path)[0], array[::-1])


@pytest.mark.parametrize(
    ("dtype", "codec", "options"),
    [
        ("int16", "RICE_1", {"tile_shape": (7, 16)}),
        ("uint16", "GZIP_1", {}),
        ("int32", "GZIP_2", {}),
        ("int64", "GZIP_1", {}),
        ("int16", "NOCOMPRESS", {}),
        ("int16", "PLIO_1", {}),
        ("int16", "HCOMPRESS_1", {"hcomp_scale": 2, "hcomp_smooth": 1}),
        ("int16", "HCOMPRESS_1", {}),
        ("float32", "RICE_1", {}),
        ("float32", "RICE_1", {"quantize_method": 1, "dither_seed": 5}),
        ("float64", "GZIP_1", {"quantize_method": 2, "dither_seed": 9}),
    ],
)
def test_tiles_of_every_codec(tmp_path, dtype, codec, options):
    array = (noise((33, 50), "uint8") // 2).astype(dtype)
    if array.dtype.kind == "f":
        array[3, 4], array[5], array[6, 7] = np.nan, 7, 0
    save(tmp_path / "a.fz", array, compression_type=codec, **options)
    assert_same_bits(vm.read(tmp_path / "a.fz"), load(tmp_path / "a.fz")[0])


@pytest.mark.parametrize("codec", ["RICE_1", "GZIP_2", "PLIO_1", "HCOMPRESS_1"])
def test_a_damaged_tile_is_an_error_and_no_crash(tmp_path, codec):
    path = tmp_path / "a.fz"
    save(
        path, noise((16, 20), "uint8").astype("int16"), compression_type=codec, tile_shape=(16, 20)
    )
    whole = path.read_bytes()
    errors = []
    # The table's one row, and the start of the tile.
    for at in range(2 * 2880, 2 * 2880 + 40):
        path.write_bytes(whole[:at] + b"\x7f" + whole[at + 1 :])
        try:
            np.asarray(vm.read(path))
        except OSError as error:
            errors.append(str(error))
    assert len(errors) > 5
    assert all("is damaged: tile 1 cannot be decoded" in error for error in errors)


@pytest.mark.parametrize(
    ("stored", "cards", "dtype"),
    [
        ("int16", {"BSCALE": "2.5D-1", "BZERO": "+1.5E3"}, "float32"),
        ("int16", {"BSCALE": "0.001", "BZERO": "1E6"}, "float64"),
        ("int32", {"BZERO": "7"}, "float64"),
        ("float32", {"BSCALE": "2", "BLANK": "5"}, "float32"),
        ("uint8", {"BLANK": "5"}, "float32"),
        ("int16", {"BZERO": "32768", "BLANK": "5"}, "float32"),
        ("int16", {"BSCALE": "1.0", "BZERO": "3.276800E4"}, "uint16"),
        ("uint8", {"BLANK": "-32768"}, "uint8"),
    ],
)
def test_scaling_and_blanks(path, stored, cards, dtype):
    array = np.arange(12, dtype=stored).reshape(3, 4)
    path.write_bytes(primary(array, **cards))
    number = {key: float(text.replace("D", "E")) for key, text in cards.items()}
    expected = array.astype("float64") * number.get("BSCALE", 1) + number.get("BZERO", 0)
    if stored != "float32":
        expected[array == number.get("BLANK")] = np.nan
    assert_same_bits(vm.read(path), expected.astype(dtype))
    vm.write(vm.read(path), path)
    assert_same_bits(load(path)[0], expected.astype(dtype))


@pytest.mark.parametrize(
    ("shape", "axes"), [((1, 1, 4, 5), "tzyx"), ((1, 4, 5), "zyx"), ((1, 1, 1, 2, 4, 5), "tzyxc")]
)
def test_degenerate_axes_are_kept(path, shape, axes):
    array = noise(shape, "float32")
    save(path, array)
    assert vm.read(path).axes == axes
    assert_same_bits(np.squeeze(vm.read(path)), np.squeeze(array))


@pytest.mark.parametrize("name", ["a.fits", "a.fits.gz"])
def test_series_picks_an_hdu(tmp_path, name):
    arrays = [noise((3, 4 + k), "int16") for k in range(3)]
    table = fits.BinTableHDU.from_columns([fits.Column("a", "J", array=[1, 2])])
    names = [("SCI", 1), ("ERR", 1), ("SCI", 2)]
    images = [fits.ImageHDU(a, name=n, ver=v) for a, (n, v) in zip(arrays, names, strict=True)]
    fits.HDUList([fits.PrimaryHDU(), table, *images]).writeto(tmp_path / name)
    for series, number in [(None, 0), (3, 1), ("err", 1), ("SCI", 0), ("SCI, 2", 2)]:
        assert_same_bits(vm.read(tmp_path / name, series=series), arrays[number])
    for series in [1, 9, "DQ"]:
        with pytest.raises(ValueError, match=r"series.*2 \(SCI,1\), 3 \(ERR,1\), 4 \(SCI,2\)"):
            vm.read(tmp_path / name, series=series)


@pytest.mark.parametrize("name", ["a[1].fits", "!a.FIT", "-a (b) é.fts", "a+1.Fits.GZ", "mem:.fz"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    array = noise((3, 4), "int16")
    vm.write(array, name)
    assert os.listdir() == [name]
    assert_same_bits(vm.read(name), array)
    with pytest.raises(FileNotFoundError):
        vm.read(f"{name}[0]")


def test_flaws_of_real_files_are_borne(path):
    array = noise((3, 4), "int16")
    whole = primary(array, OBSERVER="'Jos\xe9'", EXPTIME="1,5")
    for contents in [whole[: 2880 + array.nbytes], whole + b"junk" * 900, gzip.compress(whole)]:
        path.write_bytes(contents)
        vm.write(pickle.loads(pickle.dumps(vm.read(path))), path)
        assert_same_bits(vm.read(path), array)
    assert_same_bits(vm.read(path.rename(path.with_name("frame"))), array)


def test_bad_files_are_refused(tmp_path, path):
    array = noise((60, 70), "int16")
    whole = primary(array)
    save(tmp_path / "a.fz", array)
    tiled = (tmp_path / "a.fz").read_bytes()

    def tiled_with(keyword, value):
        start = tiled.index(f"{keyword:8}=".encode()) + 10
        return tiled[:start] + f"{value:>20}".encode() + tiled[start + 20 :]

    huge = primary(array, NAXIS1=2**40, NAXIS2=2**40)
    for contents, cause in [
        (b"", "truncated"),
        (b"GIF89a" + bytes(3000), "not a valid FITS"),
        (whole[:300], "truncated|not a valid FITS"),
        (whole[:8000], "truncated"),
        (gzip.compress(whole)[:-200], "truncated"),
        (gzip.compress(whole[:8000]), "truncated"),
        (tiled[:-4000], "truncated"),
        (huge, "truncated"),
        (gzip.compress(huge), "truncated"),
        (primary(array, NAXIS1=-4), "not a valid FITS"),
        (primary(array, BITPIX=12), "not a valid FITS"),
        (primary(array, BSCALE="'x'"), "BSCALE"),
        (primary(array, NAXIS1=0), "no image"),
        (primary(array.reshape(2, 2, 3, 5, 7, 10)), "6 axes"),
        (tiled_with("ZNAXIS1", 2**40), "ZNAXIS1"),
        (tiled_with("ZTILE1", 0), "ZTILE1"),
        (tiled_with("ZVAL1", 0), "ZVAL1"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(OSError, match=cause):
            np.asarray(vm.read(path))


@pytest.mark.parametrize("name", NAMES)
def test_a_changed_file_is_noticed(tmp_path, name):
    array = noise((30, 40), "int16")
    save(tmp_path / name, array)
    image = vm.read(tmp_path / name)
    assert_same_bits(pickle.loads(pickle.dumps(image)), array)
    with open(tmp_path / name, "ab") as file:
        file.write(b"more")
    with pytest.raises(OSError, match="changed"):
        np.asarray(image)


def test_real_files(data):
    entries = json.loads((data / "expected.json").read_text())
    names = [name for name in entries if name.endswith(".fits")]
    assert names
    for name in names:
        array = np.asarray(vm.read(data / name))
        entry = entries[name]
        assert (list(array.shape), array.dtype) == (entry["shape"], entry["astropy_dtype"]), name
        values = np.where(np.isfinite(array), array, 0).astype("float64").ravel()
        checksum = values @ (1 + np.arange(values.size) % 251)
        assert checksum == pytest.approx(entry["checksum"], rel=1e-7), name


@pytest.mark.parametrize("card", [b" PCOUNT =  1", b"PCOUNT  = '1", b"TFIELDS =  99999999 /"])
def test_a_table_with_a_damaged_size(tmp_path, card):
    path = tmp_path / "a.fz"
    save(path, noise((16, 20), "int16"), compression_type="RICE_1")
    whole = path.read_bytes()
    at = whole.index(card.split()[0])
    path.write_bytes(whole[:at] + card + whole[at + len(card) :])
    with pytest.raises(OSError, match=f"a table's {card.split()[0].decode()}"):
        vm.read(path)
