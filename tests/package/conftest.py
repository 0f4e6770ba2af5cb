"""Tests of what is installed. `make test-packages` builds, makes the wheel and runs them."""

import os
from pathlib import Path

import pytest

from installing import ROOT, Environment, run


@pytest.fixture(scope="session")
def wheel():
    wheels = (ROOT / "dist").glob("voxmill-*.whl")
    return max(wheels, key=os.path.getmtime)


@pytest.fixture(scope="session")
def from_wheel(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("wheel"))
    environment.install(wheel)
    return environment


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installation for C++ that has been moved since."""
    folder = tmp_path_factory.mktemp("install")
    build = Path(os.environ.get("VOXMILL_BUILD", ROOT / "build")).resolve()
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")
