"""Dask, on threads and on worker processes. Every result has the bits of a local run."""

import os
import pickle
import signal
from pathlib import Path

import numpy as np
import pytest

import voxmill as vm
from graphs import random_graph
from support import DEVICES, assert_same_bits, count, noise
from voxmill import _core

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

ARRAY = noise((40, 120, 130), "uint16")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("workers"),
            env={"VOXMILL_DEVICE": "cpu"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def segment(image):
    smooth = vm.gaussian(image, 1.5)
    return vm.where(smooth > vm.otsu(smooth), smooth, 0)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def troubled(folder, trouble=None):
    """An array-like of `ARRAY` that logs its use, and meets `trouble` at the last row."""
    array = ARRAY

    class Source:
        shape, dtype = array.shape, array.dtype

        def __init__(self):
            self.folder = str(folder)

        def __setstate__(self, state):
            self.__dict__.update(state)
            with Path(self.folder, "opened").open("a") as log:
                print(os.getpid(), file=log)

        def __getitem__(self, key):
            if trouble and key[1].stop == array.shape[1]:
                trouble()
            return array[key]

    return vm.asimage(Source())


@pytest.mark.parametrize("seed", range(8))
def test_blocks_of_random_graphs(seed):
    image = random_graph(seed)
    assert_same_bits(image.to_dask((5, 17, 32)).compute(scheduler="threads"), image)


def test_a_notebook_does_not_compute_a_dask_array():
    assert vm.asimage(da.from_array(ARRAY))._repr_png_() is None


def test_blocks_are_lazy_and_have_the_images_axes():
    image = vm.asimage(ARRAY, axes="tyc")
    assert count(image.to_dask) == 0
    blocks = (image + 1).to_dask((7, -1, 100))
    assert (blocks.chunksize, blocks.dtype) == ((7, 120, 100), (image + 1).dtype)
    assert count(lambda: blocks[0, :, :9].compute(scheduler="sync"), "samples") == 7 * 120 * 100
    assert_same_bits(blocks.compute(scheduler="sync"), vm.add(ARRAY, 1))
    assert image[1, 2, 3].to_dask().compute(scheduler="sync") == ARRAY[1, 2, 3]
    assert image[:0].to_dask().compute(scheduler="sync").shape == (0, 120, 130)


@pytest.mark.parametrize("axes", ["zyx", "tyx", "cyx"])
def test_reductions_merge_from_parts(axes):
    def build():
        image = vm.asimage(ARRAY.reshape(4, 300, 520), axes=axes)
        return segment(segment(image) - image)[1:]

    assert_same_bits(build().to_dask(200).compute(scheduler="threads"), build())


def test_the_histograms_of_many_frames_are_never_gathered():
    def build():
        return vm.otsu(vm.asimage(ARRAY.reshape(80, 60, 130), axes="tyx"))

    tables = [shape for _, _, _, shape, _ in _core.Graph(build()).globals()]
    assert max(map(np.prod, tables)) < 1000
    assert_same_bits(build().to_dask(20).compute(scheduler="threads"), build())


@pytest.mark.skipif(len(DEVICES) < 2, reason="there is no CUDA or OpenCL device")
def test_raw_kernels_keep_their_launches():
    source = Path(__file__).parents[1] / "kernels.cl"
    values = noise((4, 20, 30), "int16")

    def build():
        cross = vm.kernel(source, name="cross", halo=1)
        sums, places = cross(vm.asimage(values), np.int32([1, -2, 3]), places=(*values.shape, 2))
        both = (sums + places.select(c=1)).astype("int32")
        return vm.kernel(source, name="reverse")(both, total=(1,))[0]

    with vm.use(DEVICES[1]):
        passes = count(build().to_numpy)
        expected = build().to_numpy()
        copy = pickle.loads(pickle.dumps(build()))
        assert count(copy.to_numpy) == passes
        assert_same_bits(copy, expected)
        blocks = build().to_dask(10)
        assert count(lambda: blocks.compute(scheduler="sync")) <= passes + blocks.npartitions
        assert_same_bits(blocks.compute(scheduler="sync"), expected)


def test_a_write_equals_a_local_one_and_reduces_once(client, tmp_path):
    def samples():
        return np.array(list(client.run(lambda: _core.counters()["samples"]).values()))

    def build():
        image = vm.read(tmp_path / "in.ome.zarr")
        return image > vm.otsu(image)

    vm.write(vm.asimage(ARRAY, spacing=(2, 1, 1)), tmp_path / "in.ome.zarr", chunks=32)
    options = {"chunks": (16, 50, 50), "version": 0.4, "compression": "zstd"}
    local = count(lambda: vm.write(build(), tmp_path / "local.zarr", **options), "samples")
    before = samples()
    assert count(lambda: vm.write(build(), tmp_path / "out.zarr", client=client, **options)) == 0
    assert (samples() > before).all()
    assert (samples() - before).sum() < local + 3 * ARRAY.size
    assert contents(tmp_path / "out.zarr") == contents(tmp_path / "local.zarr")


def test_objects_are_numbered_across_workers(client, tmp_path):
    labels = vm.label(vm.threshold(vm.gaussian(vm.asimage(ARRAY), 1), above=36000))
    vm.write(labels, tmp_path / "labels.ome.zarr", client=client, chunks=32)
    assert_same_bits(vm.read(tmp_path / "labels.ome.zarr"), labels)


def test_rounds_run_on_the_workers(client, tmp_path, monkeypatch):
    monkeypatch.setattr(_core, "block_within", lambda *_: (1, 1, 70, 70, 1))

    def build():
        smooth = vm.gaussian(vm.asimage(ARRAY[0]), 2)
        objects = vm.split_touching(smooth > vm.otsu(smooth))
        return vm.where(vm.skeletonize(objects > 0), 0, objects)

    assert count(lambda: vm.write(build(), tmp_path / "a.zarr", client=client, chunks=32)) == 0
    assert_same_bits(vm.read(tmp_path / "a.zarr"), build())


def test_a_watershed_with_markers_and_a_mask(client, tmp_path, monkeypatch):
    monkeypatch.setattr(_core, "block_within", lambda *_: (1, 1, 70, 70, 1))
    smooth = vm.gaussian(vm.asimage(ARRAY[0]), 2)
    mask = smooth > vm.otsu(smooth)
    basins = vm.watershed(-vm.distance(mask), vm.label(vm.erode(mask, 2)), mask=mask)
    vm.write(basins, tmp_path / "a.zarr", client=client, chunks=32)
    assert_same_bits(vm.read(tmp_path / "a.zarr"), basins)


def test_users_stencils(client, tmp_path):
    @vm.stencil
    def heat(u, dt):
        return u[0, 0] + dt * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u[0, 0])

    warm = vm.iterate(heat, vm.asimage(ARRAY[0]).astype("float32"), steps=9, dt=0.2)
    vm.write(warm, tmp_path / "a.zarr", client=client, chunks=32)
    assert_same_bits(vm.read(tmp_path / "a.zarr"), warm)


def test_the_output_may_be_the_input(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vm.write(ARRAY, "a.zarr", chunks=32)
    vm.write(segment(vm.read("a.zarr")), "a.zarr", client=client, chunks=32)
    assert_same_bits(vm.read("a.zarr"), segment(vm.asimage(ARRAY)))
    assert os.listdir() == ["a.zarr"]


def test_each_worker_opens_the_graph_once(client, tmp_path):
    blocks = segment(troubled(tmp_path)).to_dask(40)
    assert_same_bits(client.compute(blocks).result(), segment(vm.asimage(ARRAY)))
    opened = (tmp_path / "opened").read_text().split()
    assert len(opened) == len(set(opened))
    assert str(os.getpid()) not in opened


@pytest.mark.parametrize("persisted", [False, True])
def test_a_dask_array_as_the_source(client, tmp_path, persisted):
    source = da.from_array(ARRAY, (20, 60, 130)) // 2
    source = client.persist(source) if persisted else source
    expected = vm.gaussian(ARRAY // 2, 1)
    with dask_on(client):
        assert_same_bits(vm.gaussian(vm.asimage(source), 1), expected)
    vm.write(vm.gaussian(vm.asimage(source), 1), tmp_path / "a.zarr", client=client, chunks=40)
    assert_same_bits(vm.read(tmp_path / "a.zarr"), expected)


def dask_on(client):
    return pytest.importorskip("dask").config.set(scheduler=client.get)


def test_a_failure_leaves_the_earlier_output(client, tmp_path):
    def fail():
        raise KeyError("the source failed")

    vm.write(ARRAY[::-1], tmp_path / "a.zarr")
    before = contents(tmp_path / "a.zarr")
    with pytest.raises(KeyError, match="the source failed"):
        vm.write(troubled(tmp_path, fail), tmp_path / "a.zarr", client=client, chunks=20)
    assert contents(tmp_path / "a.zarr") == before
    assert sorted(os.listdir(tmp_path)) == ["a.zarr", "opened"]


def test_a_failure_ends_the_rounds(client, tmp_path):
    def fail():
        raise KeyError("the source failed")

    with pytest.raises(KeyError, match="the source failed"):
        vm.write(vm.skeletonize(troubled(tmp_path, fail)), tmp_path / "a.zarr", client=client)
    assert os.listdir(tmp_path) == ["opened"]


def test_refusals(client, tmp_path):
    with pytest.raises(ValueError, match=r"path is .*ends in \.zarr"):
        vm.write(ARRAY, tmp_path / "a.tif", client=client)
    with pytest.raises(ValueError, match="chunks is 0"):
        vm.write(ARRAY, tmp_path / "a.zarr", client=client, chunks=0)
    with pytest.raises(TypeError, match="client is of type str"):
        vm.write(ARRAY, tmp_path / "a.zarr", client="cluster")
    with pytest.raises(TypeError, match="client was given, but is only for files"):
        vm.write(ARRAY, ARRAY.copy(), client=client)
    with pytest.raises(OSError, match="every worker must see"):
        _core.SharedStore(vm.asimage(ARRAY), tmp_path / "a.zarr", work=tmp_path / "elsewhere")
    assert not os.listdir(tmp_path)


def test_a_worker_is_killed_in_mid_run(client, tmp_path):
    def die_once():
        # Once chunks have been written, so that those and the threshold must be made again.
        if any(tmp_path.glob(".out.zarr.*/new/0/c/*/*/*")):
            try:
                (tmp_path / "killed").touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)

    vm.write(segment(troubled(tmp_path, die_once)), tmp_path / "out.zarr", client=client, chunks=20)
    assert (tmp_path / "killed").exists()
    vm.write(segment(vm.asimage(ARRAY)), tmp_path / "local.zarr", chunks=20)
    assert contents(tmp_path / "out.zarr") == contents(tmp_path / "local.zarr")
