"""Array in, the same kind of array out."""

import gc
import sys
import types
import weakref

import numpy as np
import pytest

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, everywhere, noise

ARRAY = noise((6, 9, 14), "int16")


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def field_of_records(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("flag", "uint8")])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, :, ::-1],
    "strided": lambda a: a[1::2, ::3, 1::2],
    "transposed": lambda a: a.transpose(1, 2, 0),
    "broadcast": lambda a: np.broadcast_to(a[:1, :, :1], a.shape),
    "read-only": read_only,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "unaligned": unaligned,
    "field": field_of_records,
    "subclass": lambda a: a.view(np.recarray),
    "memoryview": memoryview,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_result_of_a_plain_copy(layout):
    given = LAYOUTS[layout](ARRAY)
    plain = np.array(given, "int16", order="C")
    assert_same_bits(everywhere(vm.median, given), vm.median(plain))
    assert_same_bits(vm.gaussian(given, 1), vm.gaussian(plain, 1))
    assert_same_bits(vm.asimage(given), plain)


def test_any_non_zero_byte_is_true():
    """Pillow's bilevel images hold 255."""
    mask = np.array([0, 255, 2, 1], "uint8").view(bool)
    for given in (mask, vm.asimage(mask)):
        assert everywhere(vm.add, given, 1).tolist() == [1, 2, 2, 2]
        assert everywhere(vm.invert, given).view("uint8").tolist() == [1, 0, 0, 0]


def test_lists_are_arrays():
    assert_same_bits(vm.dilate([[0, 1, 0, 0]]), np.array([[1, 1, 1, 0]]))


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_a_result_is_the_callers_own_array(dtype):
    array = noise((3, 4), dtype)
    result = vm.median(array, 0)
    assert type(result) is np.ndarray
    assert result.dtype.type is array.dtype.type
    assert result.flags.writeable
    assert result.flags.c_contiguous
    assert not np.shares_memory(result, array)
    assert_same_bits(result, array)


def test_a_result_outlives_later_calls_and_its_memory_is_then_reused():
    array = noise((64, 256, 256), "uint8")
    view = vm.dilate(array)[3:]
    expected = view.copy()
    addresses = {vm.erode(array).ctypes.data for _ in range(10)}
    assert_same_bits(view, expected)
    assert len(addresses) == 1


def test_an_input_is_held_for_as_long_as_it_is_borrowed():
    array = ARRAY.copy()
    alive = weakref.ref(array)
    vm.gaussian(array, 1)
    image = vm.dilate(vm.asimage(array, copy=False))
    del array
    gc.collect()
    assert alive() is not None
    assert_same_bits(image, vm.dilate(ARRAY))
    del image
    assert alive() is None


def test_results_without_axes_are_scalars():
    assert type(vm.select(np.arange(3, dtype="uint16"), x=2)) is np.uint16
    assert isinstance(vm.otsu(ARRAY), np.generic)
    assert vm.otsu(ARRAY) == float(vm.otsu(vm.asimage(ARRAY)))


@pytest.mark.parametrize("wrap", [np.asarray, vm.asimage])
def test_records_hold_numbers_and_arrays(wrap):
    statistics = vm.statistics(wrap(ARRAY))
    assert {type(value) for value in statistics.values()} <= {int, float}
    assert statistics["max"] == ARRAY.max()
    counts, edges = vm.histogram(wrap(ARRAY))
    assert (type(counts), type(edges), counts.sum()) == (np.ndarray, np.ndarray, ARRAY.size)


def test_options_take_numpys_values():
    expected = vm.gaussian(ARRAY, (1, 2, 2), dtype="float64")
    assert_same_bits(vm.gaussian(ARRAY, np.array([1, 2, 2]), dtype=np.float64), expected)
    assert_same_bits(vm.gaussian(ARRAY, [np.uint8(1), np.float32(2), 2], dtype=float), expected)


@pytest.mark.parametrize("dtype", ["float16", "complex64", "object", "U3", "M8[s]", "longdouble"])
def test_other_dtypes_are_refused(dtype):
    with pytest.raises(TypeError, match=r"gaussian: image has dtype .* float32"):
        vm.gaussian(np.zeros(4, dtype), 1)


def test_a_masked_array_is_refused():
    with pytest.raises(TypeError, match=r"masked array.*filled"):
        vm.mean(np.ma.masked_less(ARRAY, 0))


def test_a_high_rank_needs_axes():
    with pytest.raises(ValueError, match=r"gaussian: image is an array of rank 4.*axes="):
        vm.gaussian(np.zeros((2, 2, 2, 2)), 1)
    with pytest.raises(ValueError, match="rank 6 needs axes"):
        vm.asimage(np.zeros((1,) * 6))


class Tensor:
    """The least that a library of arrays offers."""

    def __init__(self, source):
        self.array = np.from_dlpack(source)

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_a_dlpack_library_gets_its_own_kind_of_array(monkeypatch):
    own = type("Own", (Tensor,), {"__module__": "library.arrays"})
    monkeypatch.setitem(sys.modules, "library", types.ModuleType("library"))
    sys.modules["library"].from_dlpack = own
    for given in (ARRAY[::-1], read_only(ARRAY)):
        result = vm.gaussian(own(given), 1)
        assert type(result) is own
        assert_same_bits(result.array, vm.gaussian(given, 1))
    with pytest.raises(TypeError, match="float32"):
        vm.gaussian(own(ARRAY.astype("float16")), 1)


def test_cupys_side_of_the_exchange(monkeypatch):
    """Its calls, as far as they can be made on the host."""

    class Array(Tensor):
        __module__ = "cupy"

        def __dlpack__(self, *, stream):
            assert stream == 1
            return self.array.__dlpack__()

    def from_dlpack(result):
        assert result.__dlpack_device__() == (1, 0)
        assert "versioned" in repr(result.__dlpack__(stream=1, max_version=(1, 0), copy=None))
        return Array(result)

    monkeypatch.setitem(sys.modules, "cupy", types.ModuleType("cupy"))
    sys.modules["cupy"].from_dlpack = from_dlpack
    assert_same_bits(vm.gaussian(Array(ARRAY), 1).array, vm.gaussian(ARRAY, 1))


def test_a_producer_without_a_library_gets_numpy():
    assert_same_bits(vm.gaussian(Tensor(ARRAY), 1), vm.gaussian(ARRAY, 1))


def test_a_producers_refusal_is_passed_on(monkeypatch):
    class Tracked(Tensor):
        __module__ = "library"

        def __dlpack__(self, **_):
            raise BufferError("it requires gradients, use detach()")

    monkeypatch.setitem(sys.modules, "library", types.ModuleType("library"))
    sys.modules["library"].from_dlpack = Tracked
    with pytest.raises(TypeError, match=r"gaussian: image cannot be read .* use detach"):
        vm.gaussian(Tracked(ARRAY), 1)
