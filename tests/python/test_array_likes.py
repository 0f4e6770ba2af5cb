"""Objects with slicing, read and written by region."""

import subprocess
import sys
import threading
import time
import weakref

import dask.array as da
import h5py
import nibabel
import numpy as np
import pytest
import zarr
from scipy import ndimage

import voxmill as vm
from support import assert_same_bits, noise

ARRAY = noise((24, 150, 170), "uint16")
DILATED = ndimage.maximum_filter(ARRAY, 3, mode="nearest")
CHUNKS = (10, 64, 48)


@pytest.fixture(autouse=True)
def _small_tiles():
    with vm.use(memory="2MB"):
        yield


class Sliced:
    """The least that an array-like offers. It is not thread-safe, and reuses what it returns."""

    def __init__(self, array, change=lambda part: part):
        self.array, self.change = array, change
        self.shape, self.dtype = array.shape, array.dtype
        self.scratch = np.empty(array.size, array.dtype)
        self.sizes, self.busy = [], threading.Lock()

    def __getitem__(self, key):
        assert self.busy.acquire(blocking=False), "two threads came at once"
        part = np.asarray(self.array[key])
        self.sizes.append(part.size)
        given = self.scratch[: part.size].reshape(part.shape)
        given[...] = part
        time.sleep(0.0002)
        self.busy.release()
        return self.change(given)

    def __setitem__(self, key, value):
        assert self.busy.acquire(blocking=False), "two threads came at once"
        self.array[key] = value
        time.sleep(0.0002)
        self.busy.release()


def memmap(array, path, **options):
    mapped = np.memmap(path, array.dtype, "w+", shape=array.shape, **options)
    mapped[...] = array
    return mapped


def hdf5(array, path, **options):
    return h5py.File(path, "a").create_dataset("data", data=array, **options)


def zarr_array(array, path, **options):
    return zarr.create_array(path, data=array, **{"chunks": CHUNKS} | options)


WRITABLE = {
    "ndarray": lambda a, path: a.copy(),
    "reversed": lambda a, path: np.asfortranarray(a[::-1])[::-1],
    "big-endian": lambda a, path: a.astype(">u2"),
    "memmap": memmap,
    "fortran memmap": lambda a, path: memmap(a, path, order="F"),
    "reversed memmap": lambda a, path: memmap(a[::-1], path)[::-1],
    "odd memmap": lambda a, path: memmap(a.astype(">u2"), path, offset=4099),
    "hdf5": lambda a, path: hdf5(a.astype(">u2"), path),
    "chunked hdf5": lambda a, path: hdf5(a, path, chunks=CHUNKS, compression="lzf"),
    "zarr": zarr_array,
    "sharded zarr": lambda a, path: zarr_array(a, path, chunks=(6, 32, 32), shards=(12, 64, 64)),
    "own class": lambda a, path: Sliced(a.copy()),
}
READABLE = WRITABLE | {
    "dask": lambda a, path: da.from_array(a, ((3, 12, 9), 64, -1)),
    "unaligned memmap": lambda a, path: memmap(a, path, offset=1),
}


@pytest.mark.parametrize("kind", READABLE)
def test_an_array_like_gives_its_pixels(kind, tmp_path):
    data = READABLE[kind](ARRAY, tmp_path / "data")
    assert_same_bits(vm.dilate(vm.asimage(data))[3:, ::-2, 7], DILATED[3:, ::-2, 7])
    result = vm.dilate(data)
    assert type(result) is np.ndarray
    assert_same_bits(result, DILATED)


def test_only_what_is_needed_is_read_and_never_all_at_once():
    data = Sliced(ARRAY)
    image = vm.dilate(vm.asimage(data)) - data
    assert data.sizes == []
    assert_same_bits(image[5, 10:20, 30:40], (DILATED - ARRAY.astype("int32"))[5, 10:20, 30:40])
    assert sum(data.sizes) == 3 * 12 * 12 + 10 * 10
    assert vm.statistics(data)["max"] == ARRAY.max()
    assert max(data.sizes) < ARRAY.size / 4


def test_large_chunks_are_decoded_once_for_all_tiles():
    array = noise((40, 300, 500), "uint16")
    data = Sliced(array)
    data.chunks = (1, 300, 500)
    with vm.use(memory="16MB"):
        result = vm.dilate(data)
    assert_same_bits(result, ndimage.maximum_filter(array, 3, mode="nearest"))
    assert set(data.sizes) == {300 * 500}
    assert len(data.sizes) < 1.2 * 40


def test_axes_are_in_the_datas_own_order(tmp_path):
    array = noise((2, 5, 30, 40), "int16")
    source = hdf5(array, tmp_path / "in.h5", chunks=(1, 2, 16, 16))
    image = vm.asimage(source, axes="czyx", spacing=(2, 1, 1))
    assert (image.axes, image.spacing) == ("zyxc", (2, 1, 1))
    assert_same_bits(image, np.moveaxis(array, 0, -1))
    for target in (np.zeros_like(array), zarr.zeros(array.shape, dtype="i2", chunks=(1, 4, 9, 32))):
        vm.write(image, target, axes="czyx")
        assert_same_bits(target[...], array)
    with pytest.raises(ValueError, match="rank 4 needs axes"):
        vm.asimage(source)


@pytest.mark.parametrize("shape", [(), (1,), (4, 0, 0)])
def test_the_smallest_shapes(shape):
    array = np.full(shape, 7, "uint8")
    assert_same_bits(vm.asimage(Sliced(array)), array)
    for target in (np.zeros_like(array), Sliced(np.zeros_like(array))):
        vm.write(vm.asimage(array), target)
        assert_same_bits(getattr(target, "array", target), array)


def test_any_non_zero_byte_is_true():
    mask = np.array([0, 255, 2, 1], "uint8").view(bool)
    assert vm.add(Sliced(mask), 1).tolist() == [1, 2, 2, 2]


def test_nibabels_proxy_is_scaled(tmp_path):
    file = nibabel.Nifti1Image(noise((20, 30, 8), "int16"), np.eye(4))
    file.header.set_slope_inter(0.5, 10)
    nibabel.save(file, tmp_path / "scaled.nii")
    proxy = nibabel.load(tmp_path / "scaled.nii").dataobj
    assert proxy.slope == 0.5
    assert_same_bits(vm.asimage(proxy, axes="xyz"), np.asarray(proxy).T)


def test_an_array_like_is_borrowed_unless_a_copy_is_asked_for():
    data = Sliced(ARRAY.copy())
    alive = weakref.ref(data)
    borrowed, snapshot = vm.asimage(data), vm.asimage(data, copy=True)
    data.array[...] = 0
    del data
    assert not borrowed.to_numpy().any()
    del borrowed
    assert alive() is None
    assert_same_bits(snapshot, ARRAY)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (
            lambda part: part[:1],
            ValueError,
            r"shape \(1, 4\) for the region \[0:3, 0:4\].*\(3, 4\)",
        ),
        (lambda part: part / 2, TypeError, "dtype float64.*uint16"),
        (lambda part: np.ma.masked_less(part, 1e9), TypeError, "masked"),
    ],
)
def test_a_wrong_slice_is_an_error(change, error, message):
    with pytest.raises(error, match=f"^mean: image gave {message}"):
        vm.mean(Sliced(ARRAY[0, :3, :4], change))


def test_what_cannot_be_described_is_refused():
    with pytest.raises(TypeError, match="asimage: data has dtype float16"):
        vm.asimage(Sliced(np.zeros(3, "float16")))
    lazy = da.arange(9)
    with pytest.raises(TypeError, match=r"shape \(nan,\).*known lengths"):
        vm.asimage(lazy[lazy > 3])


def test_a_sources_exception_reaches_each_caller_unchanged():
    failure = KeyError("gone")

    def fail(part):
        raise failure

    image = vm.dilate(vm.asimage(Sliced(ARRAY, fail)))
    for use in (image.to_numpy, lambda: image.compute().to_numpy(), image.to_numpy):
        with pytest.raises(KeyError) as caught:
            use()
        assert caught.value is failure


def test_a_source_may_use_voxmill_itself():
    inner = vm.dilate(vm.asimage(Sliced(ARRAY)))
    outer = da.from_array(inner, 100, name=False, meta=ARRAY[:0])
    assert_same_bits(vm.asimage(outer), DILATED)


def test_a_private_map_keeps_its_changes(tmp_path):
    memmap(np.zeros_like(ARRAY), tmp_path / "data")
    private = np.memmap(tmp_path / "data", ARRAY.dtype, "c", shape=ARRAY.shape)
    vm.write(ARRAY, private)
    assert_same_bits(vm.dilate(private[2:]), ndimage.maximum_filter(ARRAY[2:], 3, mode="nearest"))
    assert_same_bits(private, ARRAY)
    assert not np.fromfile(tmp_path / "data", "uint8").any()


def test_large_maps_do_not_stay_resident(tmp_path):
    code = """if True:
        import re, sys, numpy as np, voxmill as vm
        def peak():
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
        shape = (100, 1000, 1000)
        source = np.memmap(sys.argv[1] + "/in", ">u2", "w+", shape=shape)
        target = np.memmap(sys.argv[1] + "/out", "u2", "w+", shape=shape)
        source[50, 500, 500] = 258
        vm.dilate(np.ones(9))
        before = peak()
        with vm.use(device="cpu", memory="32MB"):
            vm.write(vm.dilate(vm.asimage(source)), target)
        print(peak() - before, target[48:53].sum())
    """
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    (tmp_path / "out").unlink()
    growth, total = map(int, output.split())
    assert growth < 80e6
    assert total == 27 * 258


@pytest.mark.parametrize("kind", WRITABLE)
def test_write_fills_an_array_that_may_be_the_input(kind, tmp_path):
    def pixels():
        return np.array(target[:, :, :], "uint16")

    target = WRITABLE[kind](np.zeros_like(ARRAY), tmp_path / "data")
    assert vm.write(vm.asimage(ARRAY), target) is None
    assert_same_bits(pixels(), ARRAY)
    vm.write(vm.dilate(vm.asimage(target, copy=False)), target)
    assert_same_bits(pixels(), DILATED)
    vm.write(vm.asimage(target, copy=False)[::-1, ::-1], target)
    assert_same_bits(pixels(), DILATED[::-1, ::-1])


OTHER_HANDLES = {
    "map": (memmap, lambda data, path: np.memmap(path, data.dtype, "r", shape=data.shape)),
    "hdf5": (hdf5, lambda data, path: h5py.File(path, "a")["data"]),
    "zarr": (zarr_array, lambda data, path: zarr.open_array(path)),
    "dask": (zarr_array, lambda data, path: da.from_zarr(data)),
    "wrapper": (WRITABLE["ndarray"], lambda data, path: Sliced(data)),
}


@pytest.mark.parametrize("kind", OTHER_HANDLES)
def test_the_input_may_reach_the_target_by_another_handle(kind, tmp_path):
    create, reopen = OTHER_HANDLES[kind]
    target = create(ARRAY, tmp_path / "data")
    vm.write(vm.asimage(reopen(target, tmp_path / "data"))[::-1, ::-1], target)
    assert_same_bits(target[...], ARRAY[::-1, ::-1])


def test_the_target_may_map_the_file_that_is_read(tmp_path):
    vm.write(ARRAY, tmp_path / "data.nii")
    target = np.memmap(tmp_path / "data.nii", ARRAY.dtype, "r+", 352, ARRAY.shape)
    vm.write(vm.read(tmp_path / "data.nii")[::-1, ::-1], target)
    assert_same_bits(target, ARRAY[::-1, ::-1])


def test_unrelated_targets_are_written_directly(tmp_path):
    from voxmill._targets import may_share

    first = hdf5(ARRAY[:1], tmp_path / "a.h5")
    arrays = [ARRAY, ARRAY.copy(), first, first.file.create_dataset("other", data=ARRAY[:1])]
    arrays += [
        make(ARRAY[:1], tmp_path / f"{make.__name__}{k}")
        for make in (memmap, zarr_array)
        for k in "ab"
    ]
    for source in arrays:
        assert [may_share(source, target) for target in arrays] == [a is source for a in arrays]


@pytest.mark.parametrize(("given", "wider"), [("bool", "u1"), ("u1", "i2"), ("i2", "f4")])
def test_a_wider_target_holds_the_values(given, wider, tmp_path):
    array = noise((5, 6), given)
    for target in (np.zeros((5, 6), wider), hdf5(np.zeros((5, 6), wider), tmp_path / "data")):
        vm.write(array, target)
        assert_same_bits(target[...], array.astype(wider))


@pytest.mark.parametrize(
    ("dtype", "target", "options", "error", "message"),
    [
        ("f4", np.zeros(3, "u2"), {}, TypeError, "dtype uint16.*every float32.*astype"),
        ("i1", np.zeros(3, "u8"), {}, TypeError, "dtype uint64.*every int8"),
        ("i8", np.zeros(3, "f8"), {}, TypeError, "dtype float64.*every int64"),
        ("u1", np.zeros(3, "U9"), {}, TypeError, "dtype <U9"),
        ("f8", np.zeros((1, 3)), {}, ValueError, r"shape \(1, 3\), but must have \(3,\)"),
        ("f8", np.broadcast_to(0.0, 3), {}, ValueError, "read-only"),
        ("f8", da.zeros(3), {}, TypeError, "of type Array"),
        ("f8", vm.asimage(np.zeros(3)), {}, TypeError, "of type Image"),
        ("f8", np.zeros(3), {"axes": "y"}, ValueError, "must have x"),
        ("f8", np.zeros(3), {"compression": "zstd"}, TypeError, "compression.*only for files"),
        ("f8", "absent/a.nii", {"axes": "x"}, TypeError, "axes.*only for arrays"),
    ],
)
def test_a_target_that_cannot_hold_the_image_is_refused(dtype, target, options, error, message):
    with pytest.raises(error, match=f"^write: .*{message}"):
        vm.write(np.ones(3, dtype), target, **options)
