import getpass
import importlib.util
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import voxmill as vm

AVAILABLE = [device.name for device in vm.devices() if device.available]
CHECKS = """map stencil iterate correlation maximum rank fold histogram resampling footprints
denoising components propagation measure kernel tiles stream""".split()


def selftest(cli, *names, **environment):
    command = [cli, "selftest", *names]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def outcomes(report):
    return {
        (check, device): rest
        for check, device, rest in re.findall(r"(\w+) +(\S+) +(ok|FAILED.*)$", report, re.M)
    }


def test_every_check_passes_without_opencl(cli, tmp_path):
    done = selftest(cli, OCL_ICD_VENDORS=str(tmp_path))
    assert done.returncode == 0, done.stdout
    assert {(check, "cpu") for check in CHECKS} <= outcomes(done.stdout).keys()


# PoCL takes most of a minute to compile them all.
@pytest.mark.parametrize("checks", [["map"], pytest.param(CHECKS, marks=pytest.mark.exhaustive)])
def test_every_device_passes_in_a_report_without_names(cli, checks):
    done = selftest(cli, *checks)
    assert done.returncode == 0, done.stdout
    assert outcomes(done.stdout) == {(check, name): "ok" for check in checks for name in AVAILABLE}
    assert vm.__version__ in done.stdout
    for device in vm.devices():
        assert device.name in done.stdout
    words = set(done.stdout.split())
    assert not {getpass.getuser(), socket.gethostname()} & words
    assert not [word for word in words if word.startswith("/")]


@pytest.mark.parametrize(
    ("flags", "fault"),
    [("-cl-denorms-are-zero", r"float32 samples differ"), ("-include /home/ann/x.h", "")],
)
def test_a_faulty_driver_fails(cli, tmp_path, flags, fault):
    pocl = [each.name for each in vm.devices() if re.match(r"(pthread|cpu)-", each.description)]
    if not pocl:
        pytest.skip("there is no PoCL, whose compiler can be given options")
    done = selftest(cli, "map", POCL_EXTRA_BUILD_FLAGS=flags, VOXMILL_CACHE=str(tmp_path))
    assert done.returncode == 1
    assert re.fullmatch(r"voxmill: selftest: \d+ of \d+ failed\n", done.stderr)
    assert outcomes(done.stdout)["map", "cpu"] == "ok"
    assert re.match(f"FAILED: .*{fault}", outcomes(done.stdout)["map", pocl[0]])
    assert "/ann" not in done.stdout


def test_an_unknown_check_is_refused(cli):
    done = selftest(cli, "maps")
    assert (done.returncode, done.stdout) == (1, "")
    assert f'no check "maps"; there are {", ".join(CHECKS)}' in done.stderr


def test_python_finds_the_nvrtc_from_pypi():
    nvidia = importlib.util.find_spec("nvidia")
    folders = nvidia.submodule_search_locations if nvidia else []
    if not [file for folder in folders for file in Path(folder).glob("*/lib/libnvrtc.so.*")]:
        pytest.skip("NVRTC's wheel is not installed")
    code = "import voxmill; voxmill._core.nvidia_libraries(); print(open('/proc/self/maps').read())"
    environment = os.environ | {"VOXMILL_SITE_PACKAGES": ""}
    maps = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)
    assert re.search(r"/nvidia/\w+/lib/libnvrtc\.so", maps)


def test_the_import_brings_in_no_optional_package():
    code = (
        "import sys, numpy; old = set(sys.modules); import voxmill; print(*set(sys.modules) - old)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True, env=os.environ)
    assert {name.partition(".")[0] for name in modules.split()} - sys.stdlib_module_names == {
        "voxmill"
    }
