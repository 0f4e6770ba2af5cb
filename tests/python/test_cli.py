import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu

import voxmill as vm
from support import DEVICES, assert_same_bits, noise

A = noise((4, 5, 6), "int16", 1) // 64
B = noise((4, 5, 6), "int16", 2) // 64


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Runs a command beside a.nii and b.nii; returns its output, or its one line of error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VOXMILL_DEVICE", "cpu")
    vm.write(vm.asimage(A, spacing=[3, 2, 1]), "a.nii")
    vm.write(vm.asimage(B, spacing=[3, 2, 1]), "b.nii")

    def run(command, fails=False):
        # Python's copy of the environment: some OpenCL loaders cut up the process's own.
        done = subprocess.run(
            [cli, *shlex.split(command)], capture_output=True, text=True, env=os.environ
        )
        assert done.returncode == fails, done.stderr
        assert done.stderr.count("\n") == fails
        assert not (fails and done.stdout)
        return done.stderr if fails else done.stdout

    return run


def load(path):
    return np.asarray(nib.load(path).dataobj).T


def fields(text):
    return {name: values for name, *values in map(str.split, text.splitlines())}


def test_the_head_is_segmented_alike_on_every_device(run, data):
    scan = data / "real" / "mri_t1_head.nii.gz"
    steps = "median --radius 1 ! gaussian --sigma 2mm ! threshold --above otsu"
    files = set()
    for device in DEVICES:
        run(f"--device {device} read '{scan}' ! {steps} ! write head.nii.gz")
        files.add(Path("head.nii.gz").read_bytes())
    assert len(files) == 1

    denoised = ndimage.median_filter(load(scan), 3, mode="nearest").astype("float32")
    smooth = ndimage.gaussian_filter(denoised, (2 / 3, 1, 1), mode="nearest")
    assert np.mean(load("head.nii.gz") != (smooth > threshold_otsu(smooth))) < 0.002
    np.testing.assert_allclose(nib.load("head.nii.gz").affine, nib.load(scan).affine)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("threshold --above -300", A > -300),
        ("threshold --above=-1e2 --below b.nii", (A > -100) & (A < B)),
        ("calc 'a - b' --b b.nii", A - B),
        ("calc --k -2 '-a * k'", A * 2),
        ("subtract b.nii ! clip -5 5", np.clip(A - B, -5, 5)),
        ("dilate --radius 0,1,2mm", ndimage.maximum_filter(A, (1, 3, 5))),
        ("astype uint8", np.clip(A, 0, 255)),
    ],
)
def test_arguments(run, steps, expected):
    assert run(f"read a.nii ! {steps} ! write out.nii") == ""
    np.testing.assert_array_equal(load("out.nii"), expected)


def test_calc_can_begin_a_pipeline(run):
    run("calc 'p + q' --p a.nii --q b.nii ! write out.nii")
    np.testing.assert_array_equal(load("out.nii"), A + B)


def test_options_of_read(run):
    run("read --labels a.nii --spacing 4,5,6 --unit um ! write out.nii")
    image = vm.read("out.nii")
    assert (image.labels, image.spacing, image.unit) == (True, (4, 5, 6), "um")
    run("read out.nii --like b.nii --labels=false ! write out.nii")
    image = vm.read("out.nii")
    assert (image.labels, image.spacing, image.unit) == (False, (3, 2, 1), "mm")


def test_steps_that_write_or_print_pass_their_image_on(run):
    printed = run(
        "read a.nii ! otsu ! write copy.nii ! preview --overlay b.nii a.png"
        " ! threshold --above 0 ! statistics ! write a.nii"
    )
    level, statistics = printed.split("\n", 1)
    assert float(level) == vm.otsu(A)
    assert float(*fields(statistics)["mean"]) == np.mean(A > 0)
    assert_same_bits(load("copy.nii"), A)
    assert_same_bits(load("a.nii"), (A > 0).astype("uint8"))
    assert Image.open("a.png").mode == "RGB"


def test_a_histogram_is_printed(run):
    printed = fields(run("read a.nii ! histogram --bins 4 --range -512,512"))
    counts, edges = np.histogram(A, 4, (-512, 512))
    assert list(map(int, printed["counts"])) == counts.tolist()
    assert list(map(float, printed["edges"])) == edges.tolist()


def test_each_result_is_a_line_of_json(run):
    printed = run("--json read a.nii ! otsu ! histogram --bins 2 ! divide 0 ! statistics")
    level, bins, summary = map(json.loads, printed.splitlines())
    assert level == vm.otsu(A)
    assert bins["counts"] == np.histogram(A, 2)[0].tolist()
    assert (summary["min"], summary["max"], summary["std"]) == ("-Infinity", "Infinity", None)


def test_a_table_is_printed_or_written(run):
    expected = vm.measure(vm.label(vm.read("a.nii") > 300), vm.read("b.nii"))
    vm.write(expected, "expected.csv")
    steps = "read a.nii ! threshold --above 300 ! label ! measure --intensity b.nii"
    assert run(steps) == Path("expected.csv").read_text()
    assert run(f"{steps} ! write t.csv ! write t.json ! write b.nii") == ""
    assert Path("t.csv").read_text() == Path("expected.csv").read_text()
    assert json.loads(Path("t.json").read_text())["sum"] == expected["sum"].tolist()
    assert_same_bits(load("b.nii"), ndimage.label(A > 300)[0])

    printed = run("--json read b.nii ! otsu ! overlap b.nii --hausdorff=false ! statistics")
    _, table, summary = map(json.loads, printed.splitlines())
    assert table["dice"] == [1] * summary["max"]


def test_a_table_waits_until_every_step_is_checked(run):
    run("read a.nii ! write cut.nii.gz")
    os.truncate("cut.nii.gz", os.path.getsize("cut.nii.gz") - 20)
    assert "No such file" in run("read cut.nii.gz ! measure ! write absent/t.csv", fails=True)
    assert "hue" in run("read cut.nii.gz ! measure ! measure --columns hue", fails=True)
    assert "cpu" in run("--explain read cut.nii.gz ! label ! measure ! write t.csv")
    assert "truncated" in run("read a.nii ! measure ! write t.csv ! add cut.nii.gz ! otsu", True)
    assert not Path("t.csv").exists()


def test_budgets_and_devices_change_no_result(run):
    big = noise((24, 200, 240), "int16")
    vm.write(big, "big.nii")
    steps = "median ! statistics ! histogram --bins 8 ! threshold --above otsu ! write out.nii"
    results = set()
    for options in ["", "--memory 4MB", "--memory=5MiB --device all", "--device cpu,cpu"]:
        printed = run(f"{options} read big.nii ! {steps}")
        results.add((printed, Path("out.nii").read_bytes()))
    assert len(results) == 1
    assert float(*fields(printed)["mean"]) == ndimage.median_filter(big, 3, mode="nearest").mean()


def test_a_trace_is_saved(run):
    run("--trace trace.json read a.nii ! median ! write out.nii")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert {"read", "write"} <= {event["name"] for event in events if event["ph"] == "X"}


def test_explain_writes_nothing(run):
    for ending in ["", "! write out.nii"]:
        assert "cpu" in run(f"--explain read a.nii ! gaussian --sigma 1 {ending}")
    assert sorted(os.listdir()) == ["a.nii", "b.nii"]


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("gausian --sigma 1", "gausian.*gaussian"),
        ("gaussian --sigma -1", "gaussian: sigma is -1"),
        ("gaussian --sigma wide", "gaussian: sigma is .*wide"),
        ("gaussian", "--sigma is missing"),
        ("gaussian --sigma", "--sigma needs a value"),
        ("gaussian --sigma 1 --sigma 2", "twice"),
        ("gaussian --sgima 1", "no option.*--sigma"),
        ("gaussian --sigma 1 write c.nii", '"write" was not expected'),
        ("gaussian --sigma 1 --device cpu", "before the first step"),
        ("calc a --memory 1GB", "--memory goes before the first step"),
        ("gaussian --sigma 1", "nothing writes or prints"),
        ("threshold --above otsoo", "otsoo.*otsu"),
        ("add absent.nii", r"absent\.nii.*No such file"),
        ("add thin.nii", "add: .*3x5x6"),
        ("add b.nii ! write c.nii ! add ./c.nii", "after a step that writes it"),
        ("calc 'a +'", "calc: "),
        ("calc a --a thin.nii", "piped image"),
        ("read a.nii", "first step"),
        ("write c.png", "cannot hold int16"),
        ("write absent/c.nii", "No such file"),
        ("measure ! write c.xlsx", r"\.csv or \.json"),
        ("measure ! write c.csv --compression zstd", "left out for a table"),
        ("overlap thin.nii ! write c.csv", "overlap: .*3x5x6"),
        ("write c.csv", "no step before it gives one"),
        ("statistics --json", "--json goes before the first step"),
        ("write c.nii !", "step is missing"),
        ("'two\nlines'", "two"),
    ],
)
def test_a_late_fault_is_found_before_anything_is_written(run, ending, cause):
    vm.write(A[1:], "thin.nii")
    before = Path("a.nii").read_bytes()
    message = run(f"read b.nii ! write a.nii ! {ending}", fails=True)
    assert re.match(f"voxmill: .*{cause}", message), message
    assert Path("a.nii").read_bytes() == before
    assert sorted(os.listdir()) == ["a.nii", "b.nii", "thin.nii"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "voxmill help"),
        ("--fast read a.nii", "--fast"),
        ("--device", "--device"),
        ("--device abacus read a.nii ! statistics", "abacus"),
        ("--device cuda:99 read a.nii ! statistics", "cuda:99"),
        ("--device cpu,abacus read a.nii ! statistics", "abacus"),
        ("--memory lots read a.nii ! statistics", 'memory is "lots"'),
        ("--memory 10 read a.nii ! median ! write c.nii", "the least that would do"),
        ("--trace absent/t.json read absent.nii ! statistics", "absent/t.json"),
        ("--trace a.nii read b.nii ! statistics", "a file of its own"),
        ("gaussian --sigma 1", "read FILE"),
        ("read a.nii", "nothing writes or prints"),
        ("help gausian", "gaussian"),
        ("--json devices", "not for devices"),
        ("info", "missing"),
        ("info absent.nii", "absent.nii"),
        ("devices all", "not expected"),
    ],
)
def test_other_faults(run, command, cause):
    assert cause in run(command, fails=True)


def test_a_truncated_input_harms_no_output(run):
    run("read a.nii ! write cut.nii.gz")
    os.truncate("cut.nii.gz", os.path.getsize("cut.nii.gz") - 20)
    assert "truncated" in run("read cut.nii.gz ! mean ! write b.nii", fails=True)
    assert_same_bits(load("b.nii"), B)


def test_info(run):
    printed = fields(run("info a.nii"))
    assert printed["shape"] + printed["axes"] + printed["type"] == ["4x5x6", "zyx", "int16"]
    assert printed["spacing"] == ["3", "2", "1", "mm"]


def test_devices_and_version(run):
    assert list(fields(run("devices"))) == [device.name for device in vm.devices()]
    assert run("--version") == f"voxmill {vm.__version__}\n"


def test_help(run):
    assert run("help") == run("--help")
    assert all(f"\n  {name} " in run("help") for name in ["read", "gaussian", "calc", "otsu"])
    assert run("help gaussian") == run("read a.nii ! gaussian --help")
    assert "--sigma SIGMA" in run("help gaussian")


def test_the_reference_page_is_current(run):
    page = Path(__file__).parents[2] / "docs" / "reference.md"
    assert page.read_text() == run("reference"), "run `make reference`"
