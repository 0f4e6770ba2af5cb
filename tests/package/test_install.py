import pytest

from installing import ROOT, Environment, build_project, run


def test_the_installed_program_runs(prefix):
    assert "passed" in run(prefix / "bin" / "voxmill", "selftest", "map")
    assert str(prefix) in run("ldd", prefix / "bin" / "voxmill")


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
