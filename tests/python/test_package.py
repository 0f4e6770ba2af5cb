"""The package as a whole: functions from the registry, errors, devices and threads."""

import ast
import errno
import inspect
import os
import pickle
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import voxmill as vm
from support import DEVICES, assert_same_bits, noise
from voxmill._core import functions

ARRAY = noise((6, 20, 30), "uint16")


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_every_step_is_a_documented_function_with_a_stub():
    stubs = ast.parse(Path(vm.__file__).with_name("_steps.pyi").read_text(encoding="utf-8"))
    assert {node.name for node in stubs.body if isinstance(node, ast.FunctionDef)} == set(functions)
    for name in functions:
        function = getattr(vm, name)
        assert pickle.loads(pickle.dumps(function)) is function
        for parameter in inspect.signature(function).parameters:
            assert f"\n{parameter} : " in function.__doc__


def test_signatures_show_the_defaults():
    assert str(inspect.signature(vm.gaussian)).startswith(
        "(image, sigma, *, order=0, radius=None, mode='nearest'"
    )
    assert str(inspect.signature(vm.median)).startswith("(image, radius=1")
    assert_same_bits(vm.median(radius=None, image=ARRAY), vm.median(ARRAY, 1))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: vm.gaussian(ARRAY), TypeError, "sigma is missing"),
        (lambda: vm.gaussian(ARRAY, 1, 0), TypeError, "at most 2"),
        (lambda: vm.gaussian(ARRAY, 1, sigma=1), TypeError, "sigma was given twice"),
        (lambda: vm.gaussian(ARRAY, sigam=1), TypeError, '"sigam"; it takes image, sigma'),
        (lambda: vm.gaussian(ARRAY, {1}), TypeError, "sigma is of type set"),
        (lambda: vm.gaussian("ct.nii", 1), TypeError, "image is of type str.*read"),
        (lambda: vm.gaussian(None, 1), TypeError, "image is missing"),
        (lambda: vm.gaussian(ARRAY, -1), ValueError, "sigma is -1, but must be at least 0"),
        (lambda: vm.gaussian(ARRAY, np.nan), ValueError, "sigma is nan"),
        (lambda: vm.gaussian(ARRAY, (1, 2)), ValueError, "2 values"),
        (lambda: vm.gaussian(ARRAY, "1mm"), ValueError, "no spacing"),
        (lambda: vm.gaussian(ARRAY, 1, mode="edge"), ValueError, "edge.*nearest, reflect"),
        (lambda: vm.gaussian(ARRAY, 1, dtype=np.float16), ValueError, "float16.*float32"),
        (lambda: vm.gaussian(ARRAY, 1, axes="t"), ValueError, 'axes is "t"'),
    ],
)
def test_errors_name_the_step_and_the_cause(call, error, message):
    with pytest.raises(error, match=f"^gaussian: .*{message}"):
        call()


def test_a_list_that_holds_itself_is_refused():
    sigma = []
    sigma.append(sigma)
    with pytest.raises(TypeError, match="sigma is of type list"):
        vm.gaussian(ARRAY, sigma)


def test_grids_must_agree_to_a_thousandth_of_a_voxel():
    def at(x):
        affine = np.eye(4)
        affine[0, 3] = x
        return vm.asimage(ARRAY, affine=affine)

    assert not (at(108) - at(108.00001)).to_numpy().any()
    with pytest.raises(ValueError, match="share a grid"):
        at(108) - at(108.01)


def test_file_errors_are_the_matching_oserror(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.nii") as caught:
        vm.read(tmp_path / "absent.nii")
    assert caught.value.errno == errno.ENOENT
    (tmp_path / "short.nii").write_bytes(b"\0" * 9)
    with pytest.raises(OSError, match=r"short\.nii"):
        vm.read(tmp_path / "short.nii")


def test_paths_need_not_be_text(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.nii")
    with pytest.raises(FileNotFoundError):
        vm.read(path)
    vm.write(ARRAY, path)
    assert_same_bits(vm.read(os.fsencode(path)), ARRAY)


def test_too_large_a_result_is_a_memory_error():
    with pytest.raises(MemoryError):
        vm.gaussian(np.broadcast_to(np.uint8(0), (2**18,) * 3), 1)


@pytest.mark.parametrize("device", ["tpu", "cuda:99", "opencl:99"])
def test_a_missing_device_is_refused(device):
    with pytest.raises(ValueError, match=device):
        vm.use(device=device)


def test_use_nests_and_belongs_to_its_thread():
    def chosen():
        return vm.dilate(vm.asimage(ARRAY)).explain()

    other = DEVICES[-1]
    on_cpu = chosen()
    with ThreadPoolExecutor() as pool:
        elsewhere = pool.submit(chosen).result()
        with vm.use(device=other):
            assert other in chosen()
            assert pool.submit(chosen).result() == elsewhere
    with pytest.raises(ZeroDivisionError), vm.use(device=other):
        _ = 1 / 0
    assert chosen() == on_cpu


def test_the_environment_chooses_the_device():
    result = python("import voxmill; voxmill.mean([1, 2])", VOXMILL_DEVICE="tpu")
    assert 'ValueError: unknown device "tpu"' in result.stderr


def test_importing_loads_nothing_heavy():
    result = python("import sys, voxmill; print('numpy' in sys.modules)")
    assert result.stdout == "False\n"


def test_exit_is_quiet_with_images_alive():
    result = python(
        "import numpy, voxmill as vm\n"
        "image = vm.mean(vm.asimage(numpy.ones(9), copy=False)); pixels = image.to_numpy()\n"
        "vm.use(device='cpu').__enter__()"
    )
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("device", DEVICES)
def test_threads_share_images(device):
    shared = vm.median(vm.asimage(ARRAY, copy=False))

    def work(number):
        with vm.use(device=device):
            return (shared.compute() if number % 3 else shared, vm.median(ARRAY + number))

    with ThreadPoolExecutor(4) as pool:
        for number, results in enumerate(pool.map(work, range(40))):
            assert_same_bits(results, (vm.median(ARRAY), vm.median(ARRAY + number)))


def test_a_borrowed_array_is_released_from_a_thread_without_the_gil():
    array = ARRAY.copy()
    alive = weakref.ref(array)
    image = vm.median(vm.asimage(array, copy=False))
    del array
    with ThreadPoolExecutor() as pool:
        pool.submit(image.compute).result()
    assert alive() is None


def test_other_threads_run_while_work_does():
    """With no forced switches, the main thread can go on only if the worker gives up the GIL."""
    array = noise((40, 128, 128), "uint16")
    vm.median(ARRAY)
    noticed, calls = [], []

    def work():
        while not noticed and len(calls) < 200:
            calls.append(vm.median(array).size)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        noticed.append(len(calls))
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert noticed[0] < 200
