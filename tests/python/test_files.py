"""What holds for every format: replaced files, and outputs that are never harmed."""

import os
import signal
import stat
import subprocess
import sys

import numpy as np
import pytest

import voxmill as vm
from support import assert_same_bits, noise

EXTENSIONS = [".nii", ".nii.gz", ".png", ".tif"]
PIXELS = noise((30, 40), "uint16")


def pixels(path):
    return np.asarray(vm.read(path))


@pytest.fixture(params=EXTENSIONS)
def path(request, tmp_path):
    """An existing file of PIXELS, with an awkward name."""
    path = tmp_path / f"crâne 1{request.param.upper()}"
    vm.write(PIXELS, path)
    return path


def test_the_output_may_be_the_input(path):
    vm.write(np.ones((1, 3), "uint8"), path)
    image = vm.read(path)
    vm.write((image * 2).astype("uint8"), path)
    assert pixels(path).tolist() == [[2, 2, 2]]
    assert np.asarray(image).tolist() == [[1, 1, 1]]
    assert os.listdir(path.parent) == [path.name]


def test_a_replaced_or_deleted_file_gives_its_old_pixels(path):
    first, second = vm.read(path), vm.read(path)
    vm.write(PIXELS[::-1], path)
    assert_same_bits(first, PIXELS)
    path.unlink()
    assert_same_bits(second, PIXELS)


def test_each_array_of_a_file_is_its_own(path):
    image = vm.read(path)
    expected = image.to_numpy().copy()
    image.to_numpy()[...] = 0
    assert expected.any()
    assert np.array_equal(image.to_numpy(), expected)


def test_pixels_are_read_late(path):
    waiting = vm.read(path)
    path.write_bytes(bytes(path.stat().st_size + 1))
    with pytest.raises(OSError, match=r"read: .* has changed since it was opened"):
        np.asarray(waiting)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.png"])
def test_a_stream_is_decoded_once(tmp_path, name):
    vm.write(PIXELS, tmp_path / name)
    image = vm.read(tmp_path / name)
    assert_same_bits(image[:3], PIXELS[:3])
    (tmp_path / name).write_bytes(b"overwritten in place")
    assert_same_bits(image[3:], PIXELS[3:])


def test_more_images_than_descriptors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vm.write(PIXELS, "a.nii")
    before = len(os.listdir("/proc/self/fd"))
    images = [vm.read("a.nii") for _ in range(1500)]
    assert len(os.listdir("/proc/self/fd")) < before + 200
    monkeypatch.chdir("/")
    assert_same_bits(images[-1], PIXELS)
    vm.write(PIXELS[::-1], tmp_path / "a.nii")
    with pytest.raises(OSError, match="has changed"):
        np.asarray(images[-2])


def test_permissions_and_links_survive(path):
    path.chmod(0o640)
    link = path.with_name("link " + path.name)
    link.symlink_to(path.name)
    vm.write(PIXELS[:5], link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert_same_bits(pixels(path), PIXELS[:5])


def test_only_a_regular_file_is_read_or_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe.nii")
    (tmp_path / "folder.nii").mkdir()
    for name, cause in [("pipe.nii", "not a regular file"), ("folder.nii", "a (directory|folder)")]:
        with pytest.raises(OSError, match=f"write: .*{name}.*{cause}"):
            vm.write(PIXELS, tmp_path / name)
        with pytest.raises(OSError, match=f"read: .*{name}.*{cause}"):
            vm.read(tmp_path / name)
    assert (tmp_path / "pipe.nii").is_fifo()


def has_unnamed_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


@pytest.mark.parametrize("on_full_disk", ["SIG_IGN", "SIG_DFL"], ids=["failed", "killed"])
def test_an_interrupted_write_leaves_the_old_file_alone(path, on_full_disk):
    script = f"""
import resource, signal, sys, numpy as np, voxmill as vm
signal.signal(signal.SIGXFSZ, signal.{on_full_disk})
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
vm.write(np.random.default_rng(0).integers(0, 256, (300, 300), "uint8"), sys.argv[1])
"""
    run = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    if on_full_disk == "SIG_IGN":
        assert "File too large" in run.stderr
    else:
        assert run.returncode == -signal.SIGXFSZ
    if on_full_disk == "SIG_IGN" or has_unnamed_files(path.parent):
        assert os.listdir(path.parent) == [path.name]
    assert_same_bits(pixels(path), PIXELS)


def test_every_truncation_is_refused(path):
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 97), *range(len(whole) - 12, len(whole))]:
        path.write_bytes(whole[:length])
        with pytest.raises(OSError, match=r"read: .*crâne 1.* is (truncated|empty)"):
            pixels(path)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.png", "a.tif"])
def test_a_compression_that_the_format_lacks_is_refused(tmp_path, name):
    wrong = {"a.nii": "deflate", "a.nii.gz": "none", "a.png": "zstd", "a.tif": "blosc"}[name]
    with pytest.raises(ValueError, match=f"write: compression is {wrong}, but must be .*{name}"):
        vm.write(PIXELS, tmp_path / name, compression=wrong)
    assert os.listdir(tmp_path) == []


def test_faults_in_names(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"read: .*absent\.nii"):
        vm.read(tmp_path / "absent.nii")
    with pytest.raises(FileNotFoundError, match=r"write: .*absent/a\.nii"):
        vm.write(PIXELS, tmp_path / "absent" / "a.nii")
    with pytest.raises(ValueError, match=r"a\.bmp.*\.nii\.gz"):
        vm.write(PIXELS, tmp_path / "a.bmp")
    with pytest.raises(ValueError, match="empty"):
        vm.write(np.zeros((40, 0, 0), "uint8"), tmp_path / "a.nii")
    assert os.listdir(tmp_path) == []


def test_options_override_the_file(path):
    image = vm.read(path, axes="tx", spacing="3um", labels=True)
    assert (image.axes, image.shape, image.labels) == ("tx", PIXELS.shape, True)
    assert image.spacing[-1] == pytest.approx({"um": 3, "mm": 0.003}[image.unit])
