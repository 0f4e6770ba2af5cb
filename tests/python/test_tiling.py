"""Tiles, budgets and lanes change what runs, never the bits."""

import json
import os
import random
import re
import subprocess
import sys

import numpy as np
import pytest

import voxmill as vm
from graphs import random_graph
from support import BORDERS, DEVICES, assert_same_bits, count, noise


def least_budget(image):
    with vm.use(memory=1), pytest.raises(MemoryError, match="too small for one tile") as refusal:
        image.explain()
    return re.search("the least that would do is (.*)", str(refusal.value))[1]


def tiles(image):
    return sum(map(int, re.findall(r"tiles: (\d+)", image.explain())))


def sweeps(image):
    return image.explain().count("tiles:")


def with_reductions(seed):
    """A random graph in which some steps use a number measured from their input."""
    rng = random.Random(seed)

    def measured(image):
        choice = rng.randrange(12)
        if choice == 0:
            return vm.where(image > vm.otsu(image), image, 0)
        if choice == 1:
            return image - vm.statistics(image)["mean"]
        return image

    return random_graph(seed, measured)


def check_tiled(seed, device):
    whole = np.asarray(with_reductions(seed))
    budget = random.Random(seed).choice([20_000, 50_000, 200_000, 3_000_000, None])
    image = with_reductions(seed)
    with vm.use(device=device):
        try:
            with vm.use(memory=budget or least_budget(image)):
                return assert_same_bits(image, whole)
        except MemoryError:
            assert budget, "the least budget did not do"
        with vm.use(memory=least_budget(image)):
            return assert_same_bits(image, whole)


@pytest.mark.parametrize("seed", range(200))
def test_tiled_equals_whole(seed):
    check_tiled(seed, "cpu")


@pytest.mark.parametrize("device", [*DEVICES[1:], ",".join(DEVICES)])
@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(2, 40))]
)
def test_any_devices_give_the_bits_of_one(seed, device):
    check_tiled(seed, device)


@pytest.fixture
def volume():
    return vm.asimage(noise((40, 100, 120), "uint16"))


def segment(image):
    return vm.gaussian(vm.median(image, 1), 1) > 32768


@pytest.mark.parametrize("mode", BORDERS)
@pytest.mark.parametrize("step", [vm.gaussian, vm.median, vm.dilate])
def test_borders_apply_at_the_true_edges_only(volume, step, mode):
    def chain():
        return vm.laplace(step(step(volume, 1, mode=mode), 1, mode=mode), mode=mode)

    whole = np.asarray(chain())
    with vm.use(memory="500kB"):
        assert tiles(chain()) > 8
        assert_same_bits(chain(), whole)


def test_time_and_channels_are_tiled():
    movie = vm.asimage(noise((3, 9, 30, 50, 60), "uint8"), axes="ctzyx")
    gain = vm.asimage(noise((30, 50, 60), "float32"))

    def result():
        return vm.mean(vm.gaussian(movie, 1) * gain, 1, axes="t")

    whole = np.asarray(result())
    with vm.use(memory="1MB"):
        assert tiles(result()) > 20
        assert_same_bits(result(), whole)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float32", "float64"])
@pytest.mark.parametrize("axes", [None, "yx", "tzyxc"])
def test_reductions_merge_exactly(dtype, axes):
    data = noise((3, 10, 60, 70, 2), dtype)

    def measures():
        image = vm.asimage(data, axes="tzyxc") // 1
        results = [*vm.statistics(image, axes=axes).values(), *vm.histogram(image, axes=axes)]
        return tuple(map(np.asarray, results))

    whole = measures()
    with vm.use(memory="150kB"):
        assert_same_bits(measures(), whole)


def test_a_reduction_in_mid_graph_costs_a_sweep_and_is_kept():
    data = noise((100, 200, 200), "uint8")
    expected = vm.gaussian(data, 1) > vm.otsu(vm.gaussian(data, 1))
    smooth = vm.gaussian(vm.asimage(data), 1)
    level = vm.otsu(smooth)
    with vm.use(memory="4MB"):
        peaks = re.findall(r"peak memory: ([\d.]+) MB", (smooth > level).explain())
        assert max(map(float, peaks)) <= 2
        assert_same_bits(smooth > level, expected)
        assert count(level.to_numpy, "samples") < 10


def test_reductions_of_each_frame_stay_in_one_sweep():
    data = noise((50, 64, 64), "uint8")
    smooth = vm.median(vm.asimage(data, axes="tyx"))
    mask = smooth > vm.otsu(smooth)
    with vm.use(memory="300kB"):
        assert sweeps(mask) == 1 < tiles(mask)
        assert_same_bits(mask, [vm.median(f) > vm.otsu(vm.median(f)) for f in data])


def test_a_long_chain_is_cut_before_halos_take_over(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    data = noise((300, 400), "float32")
    image = vm.asimage(data)
    for step in range(200):
        image, data = vm.laplace(image) * 0.1 + image, vm.laplace(data) * 0.1 + data
        if step % 50 == 0:
            image, data = image - vm.statistics(image)["max"], data - data.max()
    with vm.use(memory="200kB"):
        assert count(lambda: assert_same_bits(image, data), "samples") < 3 * 200 * data.size
    assert not list(tmp_path.iterdir())


def test_a_wide_gaussian_runs_axis_by_axis_in_a_small_budget(volume):
    whole = np.asarray(vm.gaussian(volume, 6))
    with vm.use(memory="200kB"):
        assert sweeps(vm.gaussian(volume, 6)) > 1
        assert_same_bits(vm.gaussian(volume, 6), whole)


def test_a_budget_that_is_too_small_is_refused_with_the_least(volume):
    number, unit = least_budget(segment(volume)).split()
    with vm.use(memory=f"{number}{unit}"):
        result = np.asarray(segment(volume))
    assert_same_bits(result, segment(volume))
    with vm.use(memory=f"{float(number) * 0.98}{unit}"), pytest.raises(MemoryError):
        np.asarray(segment(volume))


def test_a_slice_with_a_step_skips_what_lies_between():
    smooth = vm.gaussian(vm.median(vm.asimage(noise((400, 100, 100), "uint8"))), 1)
    assert count(smooth[::100].to_numpy, "samples") < 50 * 100 * 100
    assert_same_bits(smooth[::100], np.asarray(smooth)[::100])


def test_a_result_too_large_to_keep_is_spilled(volume):
    expected = np.asarray(vm.gaussian(volume, 1))
    with vm.use(memory="500kB"):
        smooth = vm.gaussian(volume, 1).compute()
    assert "a stored result" in smooth.explain()
    assert count(lambda: assert_same_bits(smooth[3:9, ::-2], expected[3:9, ::-2]), "samples") < 4e4
    assert_same_bits(smooth, expected)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.tif"])
def test_files_do_not_depend_on_the_tiles(volume, tmp_path, name):
    vm.write(segment(volume), tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    with vm.use(memory="300kB"):
        vm.write(volume, tmp_path / name)
        vm.write(segment(vm.read(tmp_path / name)), tmp_path / name)
    assert_same_bits(vm.read(tmp_path / name), segment(volume).astype("uint8"))
    assert len((tmp_path / name).read_bytes()) == pytest.approx(len(whole), abs=1000)


def test_progress_ends_at_the_total(volume):
    seen = []
    with vm.use(memory="500kB", progress=lambda now: seen.append((now.done, now.total))):
        np.asarray(segment(volume))
    assert seen == sorted(seen)
    assert seen[-1] == (40 * 100 * 120,) * 2


def test_the_trace_shows_each_tile_on_its_device(volume, tmp_path):
    with vm.use(device=",".join(DEVICES), memory="1MB", trace=tmp_path / "trace.json"):
        expected = tiles(segment(volume))
        np.asarray(segment(volume))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum(event["name"] == "tile" for event in events) >= expected > 1
    assert {e["name"].split(" on ")[1] for e in events if " on " in e["name"]} == set(DEVICES)


PEAK = """
import re, sys, numpy as np, voxmill as vm
def resident(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
data = np.ones((300, 500, 500), "uint16", order=sys.argv[2])
before = resident("VmRSS")
smooth = vm.gaussian(vm.median(vm.asimage(data, copy=False), 1), 2)
with vm.use(device="cpu", memory="40MB"):
    vm.write(smooth > vm.otsu(smooth), sys.argv[1])
    assert vm.statistics(vm.dilate(vm.read(sys.argv[1])))["max"] == 0
print(resident("VmHWM") - before)
"""


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizer holds memory")
@pytest.mark.parametrize(("name", "order"), [("a.nii.gz", "C"), ("a.tif", "F"), ("a.zarr", "C")])
def test_resident_memory_stays_near_the_budget(tmp_path, name, order):
    """The Gaussian alone is 300 MB. Each thread has some memory of its own."""
    growth = int(subprocess.check_output([sys.executable, "-c", PEAK, tmp_path / name, order]))
    assert growth < 50e6 + 3e6 * os.cpu_count()
