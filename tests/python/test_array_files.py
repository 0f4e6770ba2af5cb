"""NumPy's .npy files, and raw ones."""

import pickle
import subprocess

import numpy as np
import pytest

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, everywhere, noise

VOLUME = noise((3, 4, 5), "int16")


def npy_bytes(header, samples=b""):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + samples


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_we_read_what_numpy_writes(tmp_path, dtype):
    for rank, (version, order, layout) in enumerate(["1<C", "2>F", "3>C", "1<F", "2>F", "3<F"]):
        array = noise((2, 3, 4, 5, 6), dtype)[(0,) * (5 - rank) + (...,)]
        stored = array.astype(array.dtype.newbyteorder(order), order=layout)
        with (tmp_path / f"{rank}.npy").open("wb") as file:
            np.lib.format.write_array(file, stored, version=(int(version), 0))
        options = {"axes": "tzyxc"[:rank]} if rank > 3 else {}
        assert_same_bits(vm.read(tmp_path / f"{rank}.npy", **options), array)


@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_we_write_the_bytes_that_numpy_writes(tmp_path, dtype, order):
    for shape in [(7,), (3, 4), (3, 1, 5)]:
        array = noise(shape, dtype)
        stored = array.astype(array.dtype.newbyteorder(order))
        vm.write(array, tmp_path / "ours.npy", byte_order=order)
        np.save(tmp_path / "theirs.npy", stored)
        assert (tmp_path / "ours.npy").read_bytes() == (tmp_path / "theirs.npy").read_bytes()
        vm.write(array, tmp_path / "a.raw", byte_order=order)
        assert (tmp_path / "a.raw").read_bytes() == stored.tobytes()
        image = vm.read(tmp_path / "a.raw", shape=shape, dtype=dtype, byte_order=order)
        assert_same_bits(image, array)


def test_every_float16_becomes_its_float32(tmp_path):
    halves = np.arange(2**16, dtype="uint16").view("float16")
    np.save(tmp_path / "a.npy", halves)
    assert_same_bits(everywhere(np.asarray, vm.read(tmp_path / "a.npy")), halves.astype("float32"))


def test_axes_geometry_and_labels_come_back_and_numpy_does_not_mind(tmp_path):
    array = noise((2, 3, 4, 2), "uint8")
    affine = [[0, 0.1, 0.3, 5], [2, 0, 0, -6], [0, 0, 3, 7], [0, 0, 0, 1]]
    image = vm.asimage(array, axes="tyxc", affine=affine, unit="um", labels=True)
    with pytest.warns(vm.FileWarning, match="only Voxmill reads"):
        vm.write(image, tmp_path / "Ä b.NPY")
    assert_same_bits(np.load(tmp_path / "Ä b.NPY"), array)
    assert_same_bits(np.load(tmp_path / "Ä b.NPY", mmap_mode="r"), array)
    back = vm.read(tmp_path / "Ä b.NPY")
    assert (back.axes, back.unit, back.labels) == ("tyxc", "um", True)
    assert back.affine.tolist() == affine


def test_axes_name_an_array_in_its_own_order(tmp_path):
    array = noise((2, 30, 101, 203), "int32")
    np.save(tmp_path / "a.npy", np.asfortranarray(array))
    (tmp_path / "a.nii").write_bytes(bytes(13) + array.tobytes())
    with pytest.raises(OSError, match="2x30x101x203; give axes"):
        vm.read(tmp_path / "a.npy")
    raw = {"shape": array.shape, "dtype": "int32", "offset": 13}
    box = np.s_[3:20, 7:99:3, 50:, 1:]
    for name, options in [("a.npy", {}), ("a.nii", raw)]:
        image = pickle.loads(pickle.dumps(vm.read(tmp_path / name, axes="czyx", **options)))
        with vm.use(memory="2MB"):
            assert_same_bits(image[box], np.moveaxis(array, 0, -1)[box])


def test_other_writers_headers(tmp_path):
    header = '{"shape":(3L,4L ,5L,),\r\n"fortran_order" :False,"descr":"=i2"}'
    (tmp_path / "a.npy").write_bytes(npy_bytes(header, VOLUME.tobytes() + b"another array"))
    assert_same_bits(vm.read(tmp_path / "a.npy"), VOLUME)
    header = "{'descr': '|b1', 'fortran_order': False, 'shape': (3,)}"
    (tmp_path / "b.npy").write_bytes(npy_bytes(header, b"\0\1\xff"))
    assert_same_bits(vm.read(tmp_path / "b.npy"), np.array([False, True, True]))


@pytest.mark.parametrize(
    ("descr", "shape", "cause"),
    [
        ("'|O'", "(1,)", "pickled"),
        ("[('a', '<f4')]", "(1,)", "records"),
        ("'<c8'", "(1,)", '"<c8"'),
        ("'<f4'", "(0, 3)", "empty"),
        ("'<f4'", "(-1,)", "shape is invalid"),
        ("'<f4'", f"({2**70},)", "shape is invalid"),
        ("'<f4'", f"({2**62}, {2**62})", "truncated"),
        ("'<f4'", "(3,)", "truncated"),
        ("'<f4'", "(1, 1, 1, 1, 1, 1)", "6 axes"),
    ],
)
def test_what_is_no_image_is_refused(tmp_path, descr, shape, cause):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"
    (tmp_path / "a.npy").write_bytes(npy_bytes(header, bytes(8)))
    with pytest.raises(OSError, match=cause):
        vm.read(tmp_path / "a.npy")


def test_a_raw_file_must_be_described_exactly(tmp_path):
    VOLUME.tofile(tmp_path / "a.raw")
    with pytest.raises(ValueError, match=r"120 bytes without a header.* shape and dtype"):
        vm.read(tmp_path / "a.raw", shape=(3, 4, 5))
    for shape in [(3, 4, 4), (3, 4, 6), (2**40, 2**40)]:
        with pytest.raises(OSError, match="has 120 bytes, but an offset of 0 and"):
            vm.read(tmp_path / "a.raw", shape=shape, dtype="int16")


def test_raw_files_on_the_command_line(tmp_path, cli):
    VOLUME.astype(">i2").tofile(tmp_path / "scan.vol")
    words = "read scan.vol --shape 3,4,5 --dtype int16 --byte-order big --spacing 2 ! write a.raw"
    done = subprocess.run([cli, *words.split()], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "a.raw").read_bytes() == VOLUME.tobytes()
    assert b"no place for the geometry" in done.stderr
