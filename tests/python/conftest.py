"""What all the tests share. Test files import the plain helpers from `support`."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import voxmill as vm

ROOT = Path(__file__).resolve().parents[2]

pytest.register_assert_rewrite("support")


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="also run the tests so marked")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--exhaustive"):
        return
    config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("exhaustive")])
    items[:] = [item for item in items if not item.get_closest_marker("exhaustive")]


def pytest_report_header():
    return [repr(device) for device in vm.devices()]


@pytest.fixture(scope="session")
def data():
    """The folder of real files."""
    folder = Path(os.environ.get("VOXMILL_TEST_DATA") or ROOT.parent / "shared" / "data")
    if not folder.is_dir():
        pytest.skip(f"there is no test data in {folder}; set VOXMILL_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def cli():
    """The path of the command line that belongs to the package under test."""
    package = Path(vm.__file__).parent
    folders = [package, package.parents[1] / "bin"]
    program = shutil.which("voxmill", path=os.pathsep.join(map(str, folders)))
    assert program, "the command line has not been built"
    return program


@pytest.fixture
def spawn(tmp_path, monkeypatch):
    """Starts programs in `tmp_path`, on the CPU, and kills those that outlast the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VOXMILL_DEVICE", "cpu")
    started = []

    def spawn(words, **pipes):
        started.append(subprocess.Popen(words, env=os.environ, **pipes))
        return started[-1]

    yield spawn
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def _on_the_cpu():
    """Tests run on the CPU unless they choose a device, whatever the machine has."""
    with vm.use(device="cpu"):
        yield
