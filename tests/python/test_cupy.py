"""Arrays on a CUDA device, through DLPack."""

import numpy as np
import pytest

import voxmill as vm
from support import DEVICES, PIXEL_TYPES, assert_same_bits, count, noise

if "cuda:0" not in DEVICES:
    pytest.skip("there is no CUDA device", allow_module_level=True)
cupy = pytest.importorskip("cupy")

ARRAY = noise((20, 45, 70), "float32")


def on_cpu(function, *args):
    with vm.use(device="cpu"):
        return function(*args)


@pytest.fixture(autouse=True)
def _following_the_data(_on_the_cpu):
    with vm.use(device="auto"):
        yield


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_cupy_in_and_out(dtype):
    array = noise((9, 33, 40), dtype)
    result = vm.dilate(cupy.asarray(array))
    assert type(result) is cupy.ndarray
    assert_same_bits(result.get(), on_cpu(vm.dilate, array))


def test_nothing_is_copied():
    array = cupy.asarray(ARRAY)
    vm.gaussian(array, 2)
    assert count(lambda: vm.gaussian(array, 2)) == 1
    for counter in ("bytes_uploaded", "bytes_downloaded"):
        assert count(lambda: vm.gaussian(array, 2), counter) == 0


@pytest.mark.parametrize("key", np.s_[np.s_[::-1, :, ::-1], np.s_[1:, ::2, 3:], 4, np.s_[:, :0]])
def test_views_are_read_in_place(key):
    result = vm.gaussian(cupy.asarray(ARRAY)[key].T, 1)
    assert_same_bits(result.get(), on_cpu(vm.gaussian, ARRAY[key].T, 1))


@pytest.mark.parametrize("device", DEVICES)
def test_the_result_returns_to_the_arrays_device(device):
    with vm.use(device=device):
        result = vm.subtract(ARRAY, vm.gaussian(cupy.asarray(ARRAY), 1))
    assert_same_bits(result.get(), ARRAY - on_cpu(vm.gaussian, ARRAY, 1))


def test_reductions():
    array = noise((20, 45, 70), "uint16")
    threshold = vm.otsu(cupy.asarray(array))
    assert (type(threshold), threshold.get()) == (cupy.ndarray, on_cpu(vm.otsu, array))
    assert vm.statistics(cupy.asarray(array)) == on_cpu(vm.statistics, array)


def test_a_result_is_not_reused_while_it_lives():
    array = cupy.asarray(ARRAY)
    results = [vm.add(array, number)[1:] for number in range(20)]
    for number, result in enumerate(results):
        assert_same_bits(result.get(), ARRAY[1:] + number)


def test_images_go_in_and_out():
    array = cupy.asarray(ARRAY)
    image = vm.asimage(array)
    array.fill(0)
    assert image.__dlpack_device__() == (2, 0)
    assert_same_bits(cupy.from_dlpack(image * 2).get(), ARRAY * 2)
    cupy.from_dlpack(image).fill(0)
    for total in (image + array, array + image):
        assert isinstance(total, vm.Image)
        assert_same_bits(total, ARRAY)


def test_work_on_another_stream_is_ordered_both_ways():
    with cupy.cuda.Stream(non_blocking=True):
        array = cupy.zeros((200, 512, 512), "float32")
        for _ in range(10):
            for _ in range(5):
                array += 1
            array = vm.dilate(array, 25)
        assert (float(array.min()), float(array.max())) == (50, 50)


def test_an_unsupported_dtype_is_refused():
    with pytest.raises(TypeError, match="image has dtype float16"):
        vm.gaussian(cupy.zeros(4, "float16"), 1)


@pytest.mark.parametrize("device", ["cpu", "cuda:0"])
def test_torch_in_and_out(device):
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(ARRAY).to(device)
    result = vm.gaussian(tensor, 1)
    assert result.device == tensor.device
    assert_same_bits(result.cpu().numpy(), on_cpu(vm.gaussian, ARRAY, 1))
