import shutil

import pytest

import samples
from installing import ROOT, Environment, build_project, run


def test_the_installed_program_runs(prefix):
    assert "passed" in run(prefix / "bin" / "voxmill", "selftest", "map")
    assert str(prefix) in run("ldd", prefix / "bin" / "voxmill")


def test_the_installed_program_finds_its_modules(prefix, tmp_path):
    (tmp_path / "link").symlink_to(prefix / "bin" / "voxmill")
    samples.check_read_by(lambda words: run("./link", *words.split(), cwd=tmp_path), tmp_path)


def test_a_missing_module_is_named_and_harms_no_other_format(prefix, tmp_path):
    shutil.copytree(prefix, tmp_path / "copy", ignore=shutil.ignore_patterns("*_dicom.so"))
    samples.write_all(tmp_path)
    program = tmp_path / "copy" / "bin" / "voxmill"
    message = run(program, "read", tmp_path / "ls.dcm", "!", "statistics", status=1)
    assert "libvoxmill_dicom.so" in message
    assert message.count("\n") == 1
    assert "uint16" in run(program, "info", tmp_path / "rice.fits")


def test_an_outside_project_builds_and_runs(prefix, tmp_path):
    build_project("app", prefix, tmp_path)
    assert run(tmp_path / "app", VOXMILL_DEVICE="cpu").split() == [str(2 * 9 * 7)]


@pytest.mark.exhaustive
def test_the_bridge_to_itk(prefix, tmp_path):
    build_project("itk", prefix, tmp_path)
    assert "PASSED" in run(tmp_path / "itk_tests", cwd=tmp_path, VOXMILL_DEVICE="cpu")


@pytest.mark.exhaustive
def test_pip_installs_the_last_commit(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    environment = Environment(tmp_path)
    environment.install(f"git+{ROOT.as_uri()}")
    environment.check()
