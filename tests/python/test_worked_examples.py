"""The programs of docs/examples.md, on generated data and on real scans."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import SimpleITK as sitk
from skimage.segmentation import clear_border

import voxmill as vm

ROOT = Path(__file__).resolve().parents[2]


def run(name, *paths):
    command = [sys.executable, ROOT / "examples" / name, *paths]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def figure(printed, name):
    return float(re.search(rf"^{name}: ([\d.]+)", printed, re.MULTILINE)[1])


def test_the_lungs_of_the_phantom(cli, tmp_path):
    phantom = Path(cli).with_name("voxmill_phantom")
    if not phantom.exists():
        pytest.skip("the C++ examples have not been built")
    subprocess.run([phantom, tmp_path / "ct.nii"], check=True)
    printed = run("lungs.py", tmp_path / "ct.nii", tmp_path / "lungs.png")
    air = clear_border(vm.median(vm.read(tmp_path / "ct.nii")).to_numpy() < -400)
    assert figure(printed, "lungs") == pytest.approx(air.sum() * 2 * 1.25**2 / 1000, rel=0.02)
    assert printed.count("object") == 2
    assert vm.read(tmp_path / "lungs.png").axes == "yxc"


def test_a_real_lung(data, tmp_path):
    vm.write(vm.asimage(sitk.ReadImage(data / "real" / "ct_lung.mha")), tmp_path / "ct.nii")
    assert 3200 < figure(run("lungs.py", tmp_path / "ct.nii", tmp_path / "a.png"), "lungs") < 3500


def test_generated_nuclei(tmp_path):
    run("nuclei_phantom.py", tmp_path / "stack.tif")
    printed = run("nuclei.py", tmp_path / "stack.tif", tmp_path / "nuclei.png")
    assert figure(printed, "nuclei") == 60
    assert figure(printed, "median length") == pytest.approx(9, rel=0.1)


def test_real_nuclei(data, tmp_path):
    printed = run("nuclei.py", data / "real" / "nuclei_3d.tif", tmp_path / "nuclei.png")
    assert 80 < figure(printed, "nuclei") < 100


@pytest.mark.parametrize("name", ["lungs.py", "nuclei.py"])
def test_the_manual_shows_the_programs(name):
    body = (ROOT / "examples" / name).read_text().split("import voxmill as vm\n\n")[1]
    assert body in (ROOT / "docs" / "examples.md").read_text()
