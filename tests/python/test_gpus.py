"""What only GPU back ends do: compile kernels, keep them, and hold pixels."""

import os
import subprocess
import sys

import numpy as np
import pytest

import voxmill as vm
from support import DEVICES, count, noise

pytestmark = pytest.mark.parametrize("device", [name for name in DEVICES if name != "cpu"])

PROGRAM = """
import numpy, voxmill
assert (voxmill.add(numpy.ones(9, "uint8"), 2) == 3).all()
print(voxmill._core.counters()["kernels_compiled"])
"""


def compiled_in_new_process(device, cache):
    environment = os.environ | {"VOXMILL_DEVICE": device, "VOXMILL_CACHE": str(cache)}
    return int(subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment))


def test_a_kernel_is_kept_on_disk(device, tmp_path):
    assert [compiled_in_new_process(device, tmp_path / "new") for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    "damage",
    [lambda entry: b"", lambda entry: entry[:-1], lambda entry: entry[:99] + b"\xee" + entry[100:]],
    ids=["empty", "cut", "changed"],
)
def test_a_damaged_kernel_is_replaced(device, tmp_path, damage):
    compiled_in_new_process(device, tmp_path)
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiled_in_new_process(device, tmp_path) for _ in range(2)] == [1, 0]


def test_a_cache_that_cannot_be_written_is_a_miss(device, tmp_path):
    (tmp_path / "file").touch()
    assert compiled_in_new_process(device, tmp_path / "file" / "folder") == 1


def test_a_full_cache_drops_its_oldest_kernels_and_nothing_else(device, tmp_path):
    for name in ("old.vmkernel", "notes.txt"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(256 << 20)
        os.utime(tmp_path / name, (1, 1))
    assert [compiled_in_new_process(device, tmp_path) for _ in range(2)] == [1, 0]
    assert not (tmp_path / "old.vmkernel").exists()
    assert (tmp_path / "notes.txt").exists()


def test_other_sizes_and_numbers_reuse_a_kernel(device):
    def run(shape, sigma, level):
        return np.asarray(vm.gaussian(vm.asimage(noise(shape, "float32")), sigma) > level)

    with vm.use(device=device):
        run((9, 20, 30), 0.5, 1)
        assert count(lambda: run((12, 71, 133), 0.55, -7.5), "kernels_compiled") == 0


def test_pixels_cross_the_bus_once(device):
    array = noise((9, 20, 30), "uint16")
    image = vm.asimage(array)
    with vm.use(device=device):
        for counter, size in (("bytes_uploaded", array.nbytes), ("bytes_downloaded", array.size)):
            assert count(lambda: np.asarray(image > vm.otsu(image)), counter) == size
