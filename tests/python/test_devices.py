"""Several devices at once, and one whose memory runs out. PoCL is set up when a process starts."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import voxmill as vm
from support import DEVICES, noise

POCL = [
    d.name for d in vm.devices() if d.available and d.description.startswith(("pthread", "cpu"))
]
POCL = [name for name in POCL if name != "cpu"]
needs_pocl = pytest.mark.skipif(not POCL, reason="PoCL is not installed")


def run(program, **environment):
    folder = Path(__file__).parent
    subprocess.run(
        [sys.executable, "-c", program],
        cwd=folder,
        env=os.environ | environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
    )


@needs_pocl
@pytest.mark.parametrize(
    "seed", [2, 3, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(4, 24))]
)
def test_two_opencl_devices_and_the_cpu_give_the_bits_of_one(seed):
    program = f"""
import test_tiling as t
assert len(t.DEVICES) >= 3
t.check_tiled({seed}, ",".join(t.DEVICES))
"""
    run(program, POCL_DEVICES="pthread pthread", VOXMILL_DEVICE="cpu")


@needs_pocl
def test_tiles_shrink_when_an_allocation_fails():
    """With 1 GB, PoCL refuses a block of more than a quarter of that."""
    program = f"""
import numpy as np, voxmill as vm
data = np.random.default_rng(0).integers(0, 256, (36, 1000, 1000), "uint8")
wide = vm.asimage(data).astype("float64")
result = (wide + wide[:, :, ::-1]).astype("uint16")
with vm.use(device="{POCL[0] if POCL else ""}", memory="100GB"):
    level = vm.statistics(vm.asimage(data))["max"]
    assert "tiles: 1\\n" in (result > level).explain()
    assert np.array_equal(result > level, data.astype("uint16") + data[:, :, ::-1] > data.max())
"""
    run(program, POCL_MEMORY_LIMIT="1")


def test_all_counts_each_piece_of_hardware_once():
    image = vm.gaussian(vm.asimage(noise((30, 40, 50), "uint8")), 1)
    with vm.use(device="all", memory="200kB"):
        names = image.explain().splitlines()[0].split(" on ")[1].split(",")
    cudas = [name for name in DEVICES if name.startswith("cuda")]
    assert {"cpu", *cudas} <= set(names)
    assert not set(POCL) & set(names)
    assert not cudas or len(names) == len(cudas) + 1


def test_auto_keeps_a_small_job_on_the_cpu():
    with vm.use(device="auto"):
        assert " on cpu" in vm.gaussian(vm.asimage(noise((256, 256), "uint8")), 2).explain()


@pytest.mark.parametrize("names", ["cpu,", "cpu,auto", "cpu,opencl:99", "cpu;cpu"])
def test_a_bad_list_is_refused(names):
    with pytest.raises(ValueError, match="device"):
        vm.use(device=names)
