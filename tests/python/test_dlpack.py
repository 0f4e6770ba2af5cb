"""Stream ordering and lifetimes with CuPy, PyTorch and JAX.

A kernel that spins holds one stream back, so work that should have waited for it and did not gives
wrong values. Each scene is first played without the spin, since to compile or allocate may wait.
"""

import contextlib
import os

import numpy as np
import pytest

import voxmill as vm
from support import DEVICES, assert_same_bits, count, noise

if "cuda:0" not in DEVICES:
    pytest.skip("there is no CUDA device", allow_module_level=True)
cupy = pytest.importorskip("cupy")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

SHAPE = (64, 128, 128)
SPIN = cupy.RawKernel(
    """extern "C" __global__ void spin(long long cycles) {
         const long long start = clock64();
         while (clock64() - start < cycles) {}
       }""",
    "spin",
)
MAIN = cupy.cuda.Stream.null


@pytest.fixture(autouse=True)
def _following_the_data(_on_the_cpu):
    with vm.use(device="auto"):
        yield


class CuPy:
    def __init__(self):
        self.stream = cupy.cuda.Stream(non_blocking=True)
        self.module = cupy

    def on_its_stream(self):
        return self.stream

    def full(self, value):
        return cupy.full(SHAPE, value, "float32")

    def to_numpy(self, array):
        return array.get()


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")
        self.own = self.module.cuda.Stream()
        self.stream = cupy.cuda.ExternalStream(self.own.cuda_stream)

    def on_its_stream(self):
        return self.module.cuda.stream(self.own)

    def full(self, value):
        return self.module.full(SHAPE, float(value), device="cuda")

    def to_numpy(self, array):
        return array.cpu().numpy()


class Jax:
    """It has streams of its own, which cannot be chosen or held back from outside."""

    def __init__(self):
        self.jax = pytest.importorskip("jax")
        if self.jax.default_backend() != "gpu":
            pytest.skip("JAX has no GPU")
        self.module = self.jax.numpy

    def on_its_stream(self):
        return contextlib.nullcontext()

    def full(self, value):
        return self.module.full(SHAPE, float(value), "float32")

    def to_numpy(self, array):
        return np.asarray(array)


ALL = pytest.mark.parametrize("kind", [CuPy, Torch, Jax])
WITH_STREAMS = pytest.mark.parametrize("kind", [CuPy, Torch])
pytestmark = pytest.mark.filterwarnings("ignore:.*ExternalStream:DeprecationWarning")


def play(library, scene, expected, *, host_waits=False):
    """`scene(hold, value)` gives an array that must be full of `value + expected`."""
    for cycles, value in [(0, 100), (0, 200), (300_000_000, 300)]:
        spun = cupy.cuda.Event()

        def hold(stream, cycles=cycles, spun=spun):
            with stream:
                SPIN((1,), (1,), (np.int64(cycles),))
                spun.record(stream)

        with library.on_its_stream():
            result = scene(hold, value)
            has_waited = spun.done
        cupy.cuda.Device().synchronize()
        pixels = result.to_numpy() if isinstance(result, vm.Image) else library.to_numpy(result)
        del result
        assert (pixels.min(), pixels.max()) == (value + expected, value + expected)
    assert host_waits or not has_waited, "the host waited for the device"


@WITH_STREAMS
def test_a_step_waits_for_its_input(kind):
    library = kind()

    def scene(hold, value):
        hold(library.stream)
        return vm.add(library.full(value), 1)

    play(library, scene, 1)


@ALL
def test_the_library_waits_for_the_result(kind):
    library = kind()

    def scene(hold, value):
        array = library.full(value)
        hold(MAIN)
        return vm.add(array, 1) + 1

    # Whether JAX's own calls wait is JAX's affair.
    play(library, scene, 2, host_waits=kind is Jax)


@WITH_STREAMS
@pytest.mark.parametrize("step", [lambda array: vm.add(array, 0), vm.asimage])
def test_an_input_may_be_overwritten_after_the_call(kind, step):
    library = kind()

    def scene(hold, value):
        array = library.full(value)
        hold(MAIN)
        result = step(array)
        array *= 0
        return result

    play(library, scene, 0)


@ALL
@pytest.mark.parametrize("is_lazy", [False, True])
def test_an_input_may_be_freed_while_it_is_read(kind, is_lazy):
    library = kind()

    def scene(hold, value):
        array = library.full(value)
        hold(MAIN)
        result = (vm.asimage(array, copy=False) + 1).compute() if is_lazy else vm.add(array, 1)
        del array
        others = [library.full(-1) for _ in range(3)]
        del others
        return result

    play(library, scene, 1, host_waits=kind is Jax)


def test_the_input_of_a_second_library_may_be_overwritten():
    first, second = CuPy(), Torch()

    def scene(hold, value):
        with second.on_its_stream():
            ones, array = first.full(1), second.full(value)
            hold(MAIN)
            result = vm.add(ones, array)
            array *= 0
        return result

    play(first, scene, 1)


@WITH_STREAMS
def test_a_result_may_be_dropped_while_it_is_read(kind):
    library = kind()
    # Work on this image waits for no stream of the library's.
    image = vm.asimage(cupy.zeros(SHAPE, "float32"))

    def scene(hold, value):
        result = library.module.from_dlpack(image + value)
        hold(library.stream)
        copy = result + 1
        del result
        (image - 1).compute()
        return copy

    play(library, scene, 1)


def test_a_result_may_be_dropped_while_jax_reads_it():
    library = Jax()
    image = vm.asimage(cupy.zeros(SHAPE, "float32"))
    matrix = library.module.zeros((4096, 4096))

    @library.jax.jit
    def slowly(array, matrix):
        for _ in range(30):
            matrix = matrix @ matrix
        return array + matrix[0, 0]

    def scene(_hold, value):
        copy = slowly(library.module.from_dlpack(image + value), matrix)
        for _ in range(20):
            (image - 1).compute()
        return copy

    play(library, scene, 0, host_waits=True)


def test_a_result_may_outlive_its_stream():
    with cupy.cuda.Stream(non_blocking=True) as stream:
        result = vm.add(cupy.zeros(SHAPE, "float32"), 1)
        stream.synchronize()
    del stream, result
    assert float(vm.add(cupy.zeros(SHAPE, "float32"), 2).min()) == 2


@ALL
def test_nothing_is_copied(kind):
    library = kind()
    with library.on_its_stream():
        array = library.full(3)
        assert type(vm.dilate(array)) is type(array)
        assert count(lambda: vm.add(array, 1)) == 1
        for counter in ("bytes_uploaded", "bytes_downloaded"):
            assert count(lambda: vm.add(array, 1), counter) == 0


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_strided_tensors(device):
    torch = pytest.importorskip("torch")
    array = noise((9, 20, 30), "float32")
    tensor = torch.from_numpy(array).to(device).permute(2, 0, 1)[1::2]
    result = vm.gaussian(tensor, 1).cpu().numpy()
    with vm.use("cpu"):
        assert_same_bits(result, vm.gaussian(array.transpose(2, 0, 1)[1::2], 1))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_tensors_that_cannot_be_read_are_refused(device):
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match=r"gaussian: image .*detach"):
        vm.gaussian(torch.zeros(4, device=device, requires_grad=True), 1)
    for dtype in (torch.bfloat16, torch.float16, torch.complex64):
        with pytest.raises(TypeError, match=f"gaussian: image has dtype {dtype}"):
            vm.gaussian(torch.zeros(4, device=device, dtype=dtype), 1)
