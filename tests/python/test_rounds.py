"""Blocks that settle in rounds, and chains of global steps: always the bits of one piece."""

import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage

import voxmill as vm
from support import assert_same_bits, count, everywhere, sampled
from voxmill import _core

ROUNDS = "rounds until their rims settle"


def clouds(shape, sigma=2):
    field = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(shape), sigma)
    return (field / field.std()).astype(np.float32)


def terraces(image):
    return (image * 2).astype("int8")


STEPS = {
    "reconstruct": lambda x: vm.reconstruct(x - 1, x),
    "watershed": lambda x: vm.watershed(terraces(x), x < -1.5, mask=x < 1, connectivity=2),
    "skeletonize": lambda x: vm.skeletonize(x > -0.3),
    "split_touching": lambda x: vm.split_touching(x > 0),
}


def in_rounds(image, memory="80kB"):
    with vm.use(memory=memory):
        assert ROUNDS in image.explain()
        return np.asarray(image)


def events(path, name):
    return sum(event["name"] == name for event in json.loads(path.read_text())["traceEvents"])


@pytest.mark.parametrize(
    ("name", "layout"),
    sampled(list(STEPS), [((27, 45, 70), "zyx"), ((290, 301), "yx"), ((2, 150, 170, 2), "tyxc")]),
)
def test_blocks_give_what_one_piece_does(name, layout):
    def build():
        return STEPS[name](vm.asimage(field, axes=layout[1]))

    field, memory = clouds(layout[0]), "200kB" if name == "split_touching" else "40kB"
    assert_same_bits(in_rounds(build(), memory), build())
    assert_same_bits(in_rounds(build()[1:, 7:], memory), np.asarray(build())[1:, 7:])


@pytest.mark.parametrize(("name", "memory"), sampled(list(STEPS), [None, "150kB"]))
def test_stream(name, memory):
    frames = list(clouds((3, 90, 100)))
    with vm.use(device="cpu", memory=memory):
        results = list(vm.stream(STEPS[name], frames))
        for result, frame in zip(results, frames, strict=True):
            assert_same_bits(result, STEPS[name](vm.asimage(frame)))


def test_blocks_from_every_device():
    field = clouds((20, 30, 70))
    result = everywhere(lambda: in_rounds(STEPS["reconstruct"](vm.asimage(field))))
    assert_same_bits(result, vm.reconstruct(field - 1, field))


@pytest.mark.parametrize(
    ("name", "block"), sampled(list(STEPS)[:3], [(3, 5, 7), (1, 19, 4), (9, 2, 23)])
)
def test_blocks_of_any_shape(name, block, monkeypatch):
    pytest.importorskip("dask.array")
    monkeypatch.setattr(_core, "block_within", lambda *_: (1, *block, 1))
    image = STEPS[name](vm.asimage(clouds((9, 19, 23), 1.5)))
    assert_same_bits(image.to_dask(-1).compute(scheduler="sync"), image)


@pytest.mark.parametrize("name", STEPS)
def test_dask(name, monkeypatch):
    pytest.importorskip("dask.array")
    monkeypatch.setattr(_core, "block_within", lambda *_: (1, 16, 32, 64, 1))
    image = STEPS[name](vm.asimage(clouds((2, 30, 40, 70)), axes="tzyx"))[:, 3:]
    assert_same_bits(image.to_dask((1, 16, 25, 70)).compute(scheduler="threads"), image)


@pytest.mark.parametrize("step", [vm.distance, lambda x: vm.recursive_gaussian(x, 5)])
def test_dask_does_whole_lines_once(step):
    pytest.importorskip("dask.array")
    image = step(vm.asimage(clouds((40, 80, 90)) > -1))
    lazy = image.to_dask(20)
    local = count(image.to_numpy, "samples")
    assert count(lambda: lazy.compute(scheduler="sync"), "samples") < 2 * local
    assert_same_bits(lazy.compute(scheduler="sync"), image)
    assert_same_bits(image[5:, 3:70].to_dask(33).compute(scheduler="sync"), image[5:, 3:70])


def test_a_corner_joins_blocks(monkeypatch):
    pytest.importorskip("dask.array")
    monkeypatch.setattr(_core, "block_within", lambda *_: (1, 2, 2, 2, 1))
    seed, mask = np.zeros((2, 4, 4, 4), "uint8")
    seed[1, 1, 1] = mask[1, 1, 1] = mask[2, 2, 2] = 1
    for image in (
        vm.label(vm.asimage(mask), 3),
        vm.reconstruct(vm.asimage(seed), mask, connectivity=3),
        vm.watershed(vm.asimage(mask), seed, mask=mask, connectivity=3),
    ):
        lazy = image.to_dask(2)
        assert sum(key[0].startswith(("digest", "begin")) for key in lazy.dask) >= 8
        np.testing.assert_array_equal(lazy.compute(scheduler="sync"), mask)


def snake(shape):
    """One path along every other row, and its first pixel."""
    seed, mask = np.zeros((2, *shape), "uint8")
    mask[::2] = mask[1::4, -1] = mask[3::4, 0] = 2
    seed[0, 0] = 1
    return seed, mask


def test_only_blocks_whose_rims_have_changed_advance(tmp_path):
    seed, mask = (np.pad(each, ((0, 448), (0, 0))) for each in snake((64, 2048)))
    with vm.use(trace=tmp_path / "trace.json"):
        assert_same_bits(in_rounds(vm.reconstruct(vm.asimage(seed), mask)), mask // 2)
    blocks = mask.size // 4096
    rounds, turns = (events(tmp_path / "trace.json", name) for name in ("round", "advance"))
    assert blocks < turns < rounds * blocks / 4


def test_only_busy_blocks_are_spilled(tmp_path):
    def spills(field):
        with vm.use(trace=tmp_path / "trace.json"):
            in_rounds(STEPS["reconstruct"](vm.asimage(field)), "1MB")
        return events(tmp_path / "trace.json", "spill")

    assert spills(np.ones((600, 600), "float32")) == 0 < spills(clouds((600, 600)))


def test_a_result_is_found_once_and_pickles():
    field = clouds((30, 40, 50))
    image = STEPS["reconstruct"](vm.asimage(field))
    in_rounds(image[3])
    assert "a stored result" in image[20].explain()
    assert_same_bits(pickle.loads(pickle.dumps(image)), vm.reconstruct(field - 1, field))


def test_rounds_report_progress_and_can_be_stopped():
    def stop(progress):
        if 0.5 < progress.fraction < 1:
            raise LookupError

    seed, mask = snake((4096, 4096))
    with vm.use(memory="200kB", progress=stop), pytest.raises(LookupError):
        np.asarray(vm.reconstruct(vm.asimage(seed), mask)[0])


def test_a_chain_reads_its_input_once_and_finds_distances_once():
    class Source:
        shape, dtype, taken = (40, 100, 120), np.dtype("float32"), 0

        def __getitem__(self, key):
            Source.taken += field[key].size
            return field[key]

    field = clouds(Source.shape)
    with vm.use(memory="2MB"):
        labels = vm.split_touching(vm.asimage(Source()) > 0)
        assert labels.explain().count("= read") == 1
        table = vm.measure(labels)
    assert Source.taken == field.size
    assert_same_bits(table, vm.measure(vm.split_touching(field > 0)))


def test_a_link_that_fits_runs_in_one_piece():
    def build():
        peaks = vm.skeletonize(vm.asimage(field) > 0)
        return vm.reconstruct(vm.where(peaks, field, -9), field)

    field = clouds((20, 40, 70))
    with vm.use(memory="600kB"):
        assert build().explain().count(ROUNDS) == 1
    assert_same_bits(in_rounds(build(), "600kB"), build())


def test_a_chain_keeps_only_its_last_result():
    def spill_files():
        names = [os.path.realpath(entry) for entry in os.scandir("/proc/self/fd")]
        return sum("/voxmill-" in name and name.endswith("(deleted)") for name in names)

    before = spill_files()
    labels = vm.split_touching(vm.asimage(clouds((40, 100, 120))) > 0)
    in_rounds(labels[0])
    assert 0 < spill_files() - before <= 2  # Its digests and its patches.
    del labels
    assert spill_files() == before


PEAK = """
import re, numpy as np, voxmill as vm
def resident(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
ball = np.square(np.indices((25, 25, 25)) - 12).sum(0) < 160
data = np.tile(ball, (3, 12, 12))
before = resident("VmRSS")
with vm.use(device="cpu", memory="10MB"):
    table = vm.measure(vm.split_touching(vm.asimage(data, copy=False)), columns=["count"])
assert len(table["count"]) == 3 * 12 * 12
print(resident("VmHWM") - before)
"""


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizer holds memory")
def test_resident_memory_stays_near_the_budget():
    """The distances alone are 27 MB. Each thread has some memory of its own."""
    assert int(subprocess.check_output([sys.executable, "-c", PEAK])) < 30e6 + 3e6 * os.cpu_count()


@pytest.mark.exhaustive
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizer holds memory")
def test_many_rounds_do_not_make_the_heap_grow():
    lumps = "gaussian_filter(np.random.default_rng(0).standard_normal((50, 100, 100), 'f'), 3) > 0"
    script = "from scipy.ndimage import gaussian_filter" + PEAK.replace(
        "ball, (3, 12, 12)", f"{lumps}, (2, 4, 4)"
    ).replace("== 3 * 12 * 12", "> 0")
    assert (
        int(subprocess.check_output([sys.executable, "-c", script])) < 24e6 + 3e6 * os.cpu_count()
    )


@pytest.mark.exhaustive
def test_an_object_past_32_bits_is_filtered_labelled_and_measured():
    array = np.zeros((1030, 2048, 2048), "uint8")
    array[-4:, -9:, -9:] = 200
    image, corner = vm.asimage(array, copy=False), np.s_[-6:, -16:, -16:]
    with vm.use(memory="2GB"):
        table = vm.measure(vm.label(image), image, columns=["count", "centroid", "sum"])
        assert [column.tolist() for column in table.values()] == [
            [value] for value in (1, 324, 1027.5, 2043, 2043, 324 * 200)
        ]
        for step in (
            lambda x: vm.reconstruct(x // 2, x),
            lambda x: vm.watershed(x, x > 0, mask=x),
            vm.skeletonize,
        ):
            assert_same_bits(step(image)[corner], step(vm.asimage(array[corner])))
