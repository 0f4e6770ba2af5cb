"""Images through pickle: the same pixels and description, or an error that names the cause."""

import base64
import os
import pickle
import zlib

import numpy as np
import pytest

import voxmill as vm
from graphs import random_graph
from support import PIXEL_TYPES, assert_same_bits, count, noise
from voxmill import _core, _pickles

ARRAY = noise((6, 20, 30), "uint16")


def again(image, protocol=None):
    return pickle.loads(pickle.dumps(image, protocol))


@pytest.mark.parametrize("seed", range(20))
def test_random_graphs(seed):
    image = random_graph(seed)
    assert count(lambda: again(image)) == 0
    assert_same_bits(again(image), image)


@pytest.mark.parametrize("dtype", PIXEL_TYPES)
@pytest.mark.parametrize("protocol", [2, 5])
def test_pixels_and_description(dtype, protocol):
    array = noise((2, 3, 4, 5), dtype)[:, ::-1]
    image = vm.asimage(array, axes="czyx", spacing=(2, 0.1, 0.3), unit="um", labels=True)[1:]
    copy = again(image, protocol)
    assert repr(copy) == repr(image)
    assert_same_bits(copy.affine, image.affine)
    assert_same_bits(copy.to_numpy("czyx"), array[:, 1:])


def test_reductions_and_empty_images():
    image = vm.asimage(ARRAY)
    assert_same_bits(again(image > vm.otsu(image)), vm.otsu(ARRAY) < ARRAY)
    assert again(vm.gaussian(image, 1)[:, :0]).to_numpy().shape == (6, 0, 30)


def test_a_long_chain_and_shared_nodes():
    image = vm.asimage(np.zeros(3, "float32"))
    for _ in range(10_000):
        image = image + 1
    for _ in range(40):
        image = image + image
    assert_same_bits(again(image), np.full(3, 10_000 * 2.0**40, "float32"))


def test_pixels_may_travel_out_of_band():
    buffers = []
    data = pickle.dumps(vm.asimage(ARRAY) + 1, 5, buffer_callback=buffers.append)
    assert len(data) < 2000
    assert all(buffer.raw().readonly for buffer in buffers)
    assert_same_bits(pickle.loads(data, buffers=buffers), vm.add(ARRAY, 1))


def test_spilled_pixels_go_by_value():
    array = noise((40, 200, 200), "float32")
    with vm.use(memory="2MB"):
        assert_same_bits(again((vm.asimage(array) * 2).compute()), array * 2)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.tif", "a.png", "a.ome.zarr"])
def test_files_go_by_path_and_identity(name, tmp_path, monkeypatch):
    array = noise((100, 120), "uint16")
    monkeypatch.chdir(tmp_path)
    vm.write(array, name)
    image = vm.read(name, spacing=2)
    monkeypatch.chdir("/")
    data = pickle.dumps(image)
    assert len(data) < 4000
    assert_same_bits(pickle.loads(data), array)
    assert pickle.loads(data).spacing == (2, 2)
    vm.write(array[::-1], tmp_path / name)
    for late in (data, pickle.dumps(image)):
        with pytest.raises(OSError, match=f"{name}. has changed"):
            pickle.loads(late)


def test_a_chunk_that_was_written_since_is_an_error(tmp_path):
    zarr = pytest.importorskip("zarr")
    stored = zarr.create_array(tmp_path / "a.zarr", data=ARRAY[None], chunks=(1, 2, 20, 30))
    data = pickle.dumps(vm.read(tmp_path / "a.zarr", axes="czyx"))
    assert_same_bits(pickle.loads(data).to_numpy("czyx"), ARRAY[None])
    stored[0, 0] = 0
    with pytest.raises(OSError, match="has changed"):
        pickle.loads(data).to_numpy()


def test_a_memory_map_goes_by_its_file(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, noise((40, 50, 60), "uint16").astype(">u2"))
    part = np.load(path, mmap_mode="r")[30:2:-2, 5:].T
    image = vm.asimage(part, axes="xyz")
    data = pickle.dumps(image)
    assert len(data) < 2000
    assert_same_bits(again(pickle.loads(data)), part.T.astype("uint16"))
    np.save(tmp_path / "b.npy", ARRAY)
    os.replace(tmp_path / "b.npy", path)
    with pytest.raises(OSError, match="has changed"):
        pickle.loads(data)
    with pytest.raises(OSError, match="has been replaced"):
        pickle.dumps(image)


def test_a_private_map_goes_by_value(tmp_path):
    np.save(tmp_path / "a.npy", ARRAY)
    private = np.load(tmp_path / "a.npy", mmap_mode="c")
    private[0] = 7
    assert_same_bits(again(vm.asimage(private)), np.array(private))


def test_an_h5py_dataset_goes_by_file_and_name(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        assert_same_bits(again(vm.asimage(file.create_dataset("a/b", data=ARRAY))), ARRAY)
    with h5py.File(tmp_path / "a.h5") as file:
        data = pickle.dumps(vm.asimage(file["a/b"]))
    assert len(data) < 2000
    assert_same_bits(pickle.loads(data), ARRAY)


def test_a_streams_frame_is_refused():
    with pytest.raises(TypeError, match="stream's frame"):
        next(vm.stream(again, [ARRAY]))


def sealed(body):
    return body + zlib.crc32(body).to_bytes(8, "little")


def test_damage_and_later_versions_are_refused():
    recipe, attached = _core.Graph(vm.median(vm.asimage(ARRAY))[2:] + 1).save()
    body = recipe[:-8]
    for bad, words in [
        (b"", "truncated"),
        (recipe[:-1], "checksum"),
        (recipe.replace(b"add", b"min"), "checksum"),
        (sealed(body[:-1]), "truncated"),
        (sealed(body.replace(b"version\x01", b"version\x02")), "format is 2"),
        (sealed(body.replace(b"add", b"xyz")), '"xyz" is unknown'),
        (sealed(body.replace(b"border", b"margin")), "field is unknown"),
        (sealed(body.replace(b"start\x85\x00\x02", b"start\x85\x00\x03")), "passes the edge"),
        (sealed(body.replace(b"inputs\x81\x00", b"inputs\x81\x17")), "input is missing"),
    ]:
        with pytest.raises(ValueError, match=f"damaged or from a later version.*{words}"):
            _core.Graph.load(bad, attached)
    with pytest.raises(ValueError, match="wrong type or shape"):
        _core.Graph.load(recipe, [(ARRAY[1:], "zyx")])


def test_a_recipe_of_the_first_version_still_opens():
    stored = (
        "eNrdWL1uE0EQvrXP+U9oKJAb0sADQEMUESIeAdFGYX07e15yt3vsrhObKg6OEEKKoKCiQQ6hReIJ6GiSl0C0dCjFNbBn"
        "+87/if9IJJ+s03l3v5vZb2a+WfumVb+qrijooKBVecbdBamY4OhXY+6EUObBOWGcii8EF0HlSsW8C8IHLUufKaaUcahU"
        "wk2zOLTabpX642avwdrt0X6PwWQGqMQ+uMrBnINkmvmwrTQEtRWkwJnO+T71cA489Ydws/YZqDwO4BAhO4OILgUABcb1"
        "A+NitL19KsFhARwQDzD95CqW8xh3z5+npmKvLvUE1vfvNXZbtuLtAg4Cr3RMifAx43WEG2CtQfIDMBSAOqE5IQlIlwOW"
        "oDTZYZwwR0gJHtYQJYhiBCwwGF+VK1XjL2EFZbl7wNy84bb/SDoeeR2uf/h4Fj7cunMWbuz92Ao3Th8/qT/VxqLZGGTH"
        "oDfh2tLTn+H6+7W7FyCj2WhdGxFuIIVreK0SRxA4OGHM94Ewsx+LCkoV6MNa3HMigBpnefMgMSfqVcR6M38uQrqO4KZo"
        "emATN+LqQknGZTNTkXE0YqeZcGighHONFe4wr9qRctEnUKg9aO9GCVpM/IVYeFHAXjeW5ITwWoCoE5g38VYac305tjtX"
        "ckxvF4VsQlGqNzT711xDmG5E4iLjO9LwZSIQSJjkCzJxpXTib90ewn+43LrKM6q3ZSQKTfzM7MD4nt7P9d0+mjD7Pd2f"
        "Xxj4Bd25k1nsB86a+rYm63+3+aXlgcHmiwdOi+G0vdKKTRTyRqKQR2gaFTI1kEISQ9JOZ0dOWnCjQRpyEbJqS+02Ltv0"
        "szyKfnZGxUqi8js9lSel9OQb19sxiL/qSrbQmD0gda09IG2P1wMy19sD4hY2UuhSc2OGbr7fYXWhKcX2VBa9PfmiP5rQ"
        "aTX7fbiqv+TAuzrGYRmNe9B2MCEt+ZoeAkl93CpSdl+6Nva76WIBjnLGBHFYv1fH+HGBrMnyNTs3Ol/zV8RXIz39gqeZ"
        "KaQmfGFxVOczM0u9VWk5UaWV/3FA3LwyVUr3UaVM8h/VLoO9Y0Kl8A+xxi9xCRexY2QHy0aikciWeZW5Ela+nX4tRtb/"
        "AccdE50="
    )
    array = noise((4, 5), "uint8")
    image = _pickles.load_image(zlib.decompress(base64.b64decode(stored)), [(array, "yx")])
    expected = vm.laplace(vm.median(vm.gaussian(vm.asimage(array, spacing=2), 1)))[1:]
    assert repr(image) == repr(expected)
    np.testing.assert_allclose(image, expected, atol=1e-3)
