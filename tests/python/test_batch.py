"""The command line over many files: batches, and `info`."""

import csv
import io
import json
import os
import shlex
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from pydicom.data import get_testdata_file

import voxmill as vm
from support import assert_same_bits, noise

NAMES = ["a", "b.1", "c {name} ! [x]"]
SCANS = {name: noise((3, 4, 5), "uint8", seed) for seed, name in enumerate(NAMES)}


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Runs a command beside scans/NAME.nii.gz and masks/NAME.nii."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VOXMILL_DEVICE", "cpu")
    os.mkdir("scans")
    os.mkdir("masks")
    for name, scan in SCANS.items():
        vm.write(scan, f"scans/{name}.nii.gz")
        vm.write(scan > 100, f"masks/{name}.nii")

    def run(command, *more, status=0, **pipes):
        words = [cli, *shlex.split(command), *more]
        done = subprocess.run(words, capture_output=True, text=True, env=os.environ, **pipes)
        assert done.returncode == status, done.stderr
        return done

    return run


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "start",
    [
        "read 'scans/{name}.nii.gz'",
        "read 's*/{name}.nii*'",
        "read 'scans/*.nii.gz'",
        "batch 'scans/*'",
        "batch --list list.txt",
        "batch --list -",
        "--memory 1MB batch 'scans/*'",
        "calc a --a 'scans/{name}.nii.gz'",
        "read " + shlex.join(f"scans/{name}.nii.gz" for name in NAMES),
    ],
)
def test_ways_to_name_the_inputs(run, start):
    lines = "\ufeff" + "".join(f"scans/{name}.nii.gz\r\n\r\n" for name in NAMES)
    Path("list.txt").write_text(lines, "utf-8")
    done = run(f"{start} ! calc 'a + 1' ! write 'out/{{name}}/{{name}}.nii'", input=lines)
    assert done.stdout == done.stderr == ""
    assert sorted(os.listdir("out")) == NAMES
    for name, scan in SCANS.items():
        np.testing.assert_array_equal(vm.read(f"out/{name}/{name}.nii"), scan.astype(int) + 1)


def test_scans_pair_with_masks_and_rows_name_their_file(run):
    pipeline = "read 'masks/{name}.nii' ! measure --intensity 'scans/{name}.nii.gz'"
    printed = rows(run(pipeline).stdout)
    assert [row["file"] for row in printed] == [f"masks/{name}.nii" for name in NAMES]
    assert run(pipeline + " ! write 'out/{name}.csv'").stdout == ""
    for row, (name, scan) in zip(printed, SCANS.items(), strict=True):
        assert float(row["mean"]) == pytest.approx(scan[scan > 100].mean())
        assert rows(Path(f"out/{name}.csv").read_text())[0]["mean"] == row["mean"]


def test_numbers_name_their_file(run):
    printed = rows(run("batch 'scans/*' ! statistics ! otsu").stdout)
    lines = run("--json batch 'scans/*' ! statistics").stdout.splitlines()
    for row, line, (name, scan) in zip(printed, map(json.loads, lines), SCANS.items(), strict=True):
        assert (row["file"], line["file"], line["name"]) == (f"scans/{name}.nii.gz",) * 2 + (name,)
        assert int(row["max"]) == line["statistics"]["max"] == scan.max()
        assert float(row["otsu"]) == vm.otsu(scan)


def test_a_name_stays_text_in_a_table(run):
    os.rename("masks/a.nii", '=1+1,"a".nii')
    assert rows(run("batch '=*' ! statistics").stdout)[0]["file"] == './=1+1,"a".nii'


def test_names_lose_their_extensions_and_folders_are_inputs(run):
    os.makedirs("in/1.2.840.7")
    os.mkdir("in/slices")
    Path("in/1.2.840.7/I10").write_bytes(Path(get_testdata_file("CT_small.dcm")).read_bytes())
    for name in ["x.ome.zarr", "y.OME.TIF", "z.v2.NII.GZ"]:
        vm.write(SCANS["a"], f"in/{name}")
    for z, plane in enumerate(SCANS["a"]):
        vm.write(plane, f"in/slices/{z}.png")
    run("batch 'in/*' ! write 'out/{name}.nii'")
    assert sorted(os.listdir("out")) == [f"{n}.nii" for n in ["1.2.840.7", "slices", *"xy", "z.v2"]]
    assert vm.read("out/1.2.840.7.nii").shape == (1, 128, 128)
    run("read 'in/{name}/*.png' ! write '{name}.nii'", status=1)
    assert_same_bits(vm.read("slices.nii"), SCANS["a"])


def test_an_extension_matches_in_either_case(run):
    os.rename("scans/a.nii.gz", "scans/A.NII.GZ")
    run("read 'scans/{name}.nii.gz' ! write 'out/{name}.npy'")
    assert_same_bits(np.load("out/A.npy"), SCANS["a"])


def test_it_goes_on_after_a_failure(run):
    os.truncate("scans/a.nii.gz", 100)
    os.rename(f"masks/{NAMES[2]}.nii", "masks/c {name} ! x.nii")
    done = run("batch 'scans/*' ! multiply 'masks/{name}.nii' ! write 'out/{name}.nii'", status=1)
    first, second, last = done.stderr.splitlines()
    assert first.startswith('voxmill: "scans/a.nii.gz": read: ')
    assert "truncated" in first
    assert f'"masks/{NAMES[2]}.nii": No such file' in second
    assert last == "voxmill: batch: 2 of 3 inputs failed"
    assert os.listdir("out") == ["b.1.nii"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("batch 'scans/*' ! write one.nii", 'would both write "one.nii"; put {name}'),
        ("batch 'scans/*' ! measure ! write all.csv", "print one table"),
        ("batch scans/a.nii.gz masks/a.nii ! write 'out/{name}.tif'", "paths that differs"),
        ("batch 'scans/*' ! write 'out/{name}/../same.nii'", "would both write"),
        ("read 'masks/{name}.nii' ! write 'link/{name}.1.nii'", 'overwrite "masks/b.1.nii"'),
        ("batch 'scans/*' ! add masks/a.nii ! write 'masks/{name}.nii'", 'overwrite "masks/a.nii"'),
        ("read 'scans/{name}.tif' ! statistics", 'nothing matches "scans/{name}.tif"'),
        ("batch --list absent.txt ! statistics", "No such file"),
        ("batch ! statistics", "path is missing"),
        ("batch 'scans/*' ! gausian", "gaussian"),
        ("calc a --a masks/a.nii ! write '{name}.nii'", "no inputs"),
    ],
)
def test_faults_that_stop_it_before_any_work(run, command, cause):
    os.symlink("masks", "link")
    os.link("masks/a.nii", "masks/b.nii")
    before = files()
    (line,) = run(command, status=1).stderr.splitlines()
    assert cause in line
    assert files() == before
    assert not os.path.exists("out")


def test_an_input_may_be_replaced_by_its_own_result(run):
    run("read 'scans/{name}.nii.gz' ! threshold --above 100 ! write 'scans/{name}.nii.gz'")
    for name, scan in SCANS.items():
        assert_same_bits(vm.read(f"scans/{name}.nii.gz"), (scan > 100).astype("uint8"))


def test_two_headers_of_one_name_get_their_own_data(run):
    run("batch scans/a.nii.gz ! write '{name}.mhd' ! threshold --above 100 ! write '{name}.nhdr'")
    assert_same_bits(vm.read("a.mhd"), SCANS["a"])
    assert np.array_equal(vm.read("a.nhdr"), SCANS["a"] > 100)


def test_explain_lists_the_paths_and_makes_nothing(run):
    text = run("--explain batch scans/a.nii.gz ! add 'masks/{name}.nii' ! write 'o/{name}.tif'")
    paths = ["reads", "scans/a.nii.gz", "reads", "masks/a.nii", "writes", "o/a.tif"]
    assert text.stdout.split() == ["name", "a", *paths]
    assert not os.path.exists("o")


def test_a_large_input_between_small_ones_and_one_warning_for_all(run):
    large = np.zeros((40, 200, 200), "uint8")
    for name, pixels in {"0": SCANS["a"], "1": large, "2": SCANS["a"]}.items():
        vm.write(vm.asimage(pixels, affine=np.diag([-1, -1, 1, 1])), f"{name}.nii")
    done = run("--memory 130MB batch '*.nii' ! statistics ! write '{name}.tif'")
    assert [int(row["count"]) for row in rows(done.stdout)] == [60, large.size, 60]
    (line,) = done.stderr.splitlines()
    assert line.startswith("voxmill: warning: write: only Voxmill reads")


def test_a_signal_stops_the_batch(run, cli, spawn):
    # The results fill the pipe, so the batch cannot be over before the signal comes.
    Path("list.txt").write_text("masks/a.nii\n" * 20000)
    process = spawn([cli, "batch", "--list", "list.txt", "!", "statistics"], stdout=subprocess.PIPE)
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert len(process.stdout.readlines()) < 10000
    assert process.wait() == -signal.SIGINT


def test_info_as_json(run):
    affine = [[0, -2, 0, 10], [1, 0, 0, 20], [0, 0, 3, 30], [0, 0, 0, 1]]
    name = 'odd "\\\n\u00e9.nii'
    vm.write(vm.asimage(SCANS["a"], affine=affine, unit="um", labels=True), name)
    assert run("info --json", name).stdout == run("--json info", name).stdout
    assert json.loads(run("info", name, "--json").stdout) == {
        "file": name,
        "format": "NIfTI",
        "axes": "zyx",
        "shape": [3, 4, 5],
        "dtype": "uint8",
        "labels": True,
        "spacing": [3, 2, 1],
        "unit": "um",
        "affine": affine,
        "frame": "scanner",
        "time_step": None,
        "levels": 1,
        "series": [],
    }
    os.rename(name, b"\xff.nii")
    assert json.loads(run("info --json", b"\xff.nii").stdout)["file"] == "\ufffd.nii"


def test_info_takes_the_options_of_read(run):
    SCANS["a"].tofile("a.bin")
    found = json.loads(run("info --json a.bin --shape 3,20 --dtype uint8 --axes tx").stdout)
    assert [found[key] for key in ["format", "axes", "shape", "unit"]] == [
        "raw",
        "tx",
        [3, 20],
        None,
    ]
    vm.write(noise((64, 64), "uint8"), "a.zarr", levels=3)
    found = json.loads(run("info --json a.zarr --level 1").stdout)
    assert (found["levels"], found["shape"]) == (3, [32, 32])
    assert "level is given" in run("info masks/a.nii --level 1", status=1).stderr


def test_info_lists_series_that_read_wants_chosen(run):
    os.mkdir("study")
    for name in ["CT_small.dcm", "MR_small.dcm"]:
        Path("study", name).write_bytes(Path(get_testdata_file(name)).read_bytes())
    found = json.loads(run("info --json study").stdout)
    assert found["format"] == "DICOM"
    assert "shape" not in found
    shapes = {vm.read("study", series=series["name"]).shape for series in found["series"]}
    assert shapes == {(1, 64, 64), (1, 128, 128)}
    assert run("info study").stdout.count("\nseries ") == 2


def test_info_goes_on_after_a_failure(run):
    done = run("info --json absent.nii masks/a.nii", status=1)
    assert json.loads(done.stdout)["file"] == "masks/a.nii"
    assert "absent.nii" in done.stderr
    assert "1 of 2 files failed" in done.stderr
