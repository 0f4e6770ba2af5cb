"""A process whose locale is Turkish has a decimal comma, and "I" is not the capital of "i"."""

import locale
import shutil
import subprocess

import numpy as np
import pytest

import voxmill as vm
from support import assert_same_bits, noise

AFFINE = [[0.5, 0, 0, 1234.5], [0, 1.25, 0, -2.5], [0, 0, 2.75, 0.125], [0, 0, 0, 1]]
SUFFIXES = [".NII", ".IMG", ".NRRD", ".NHDR", ".MHA", ".MHD", ".NPY", ".FITS", ".TIF", ".OME.TIF"]


@pytest.fixture(scope="module")
def locales(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locales")
    if shutil.which("localedef"):
        words = ["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", folder / "made"]
        subprocess.run(words, capture_output=True, check=False)
    if not (folder / "made/LC_NUMERIC").exists():
        pytest.skip("localedef or its sources are missing")
    return folder


@pytest.fixture(autouse=True)
def turkish(locales, monkeypatch):
    before = locale.setlocale(locale.LC_ALL)
    with monkeypatch.context() as patch:
        patch.setenv("LOCPATH", str(locales))
        locale.setlocale(locale.LC_ALL, "made")
    assert locale.localeconv()["decimal_point"] == ","
    yield
    locale.setlocale(locale.LC_ALL, before)


@pytest.mark.filterwarnings("ignore::voxmill.FileWarning")
@pytest.mark.parametrize("suffix", [*SUFFIXES, ".OME.ZARR"])
def test_files_do_not_depend_on_it(tmp_path, suffix):
    image = vm.asimage(noise((3, 4, 5), "float32"), affine=AFFINE, unit="um")
    turkish, plain = tmp_path / f"a{suffix}", tmp_path / f"b{suffix}"
    vm.write(image, turkish)
    found = [vm.read(turkish)]
    np.asarray(found[0])
    locale.setlocale(locale.LC_ALL, "C")
    vm.write(image, plain)
    for back in [*found, vm.read(turkish)]:
        assert_same_bits(back, image)
        np.testing.assert_allclose(back.affine, vm.read(plain).affine)


def test_arguments_do_not_depend_on_it():
    image = vm.asimage(noise((3, 4, 5), "float32"), affine=AFFINE)
    assert_same_bits(vm.gaussian(image, sigma="0.75mm"), vm.gaussian(image, sigma="750um"))
    assert_same_bits(vm.calc("a * 0.5", a=image), image * 0.5)
    assert_same_bits(vm.reorient(image, to="lpi"), np.asarray(image)[::-1])
