"""Tables on their way out: as dicts, as CSV and as JSON."""

import csv
import json
import os

import numpy as np
import pytest

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, noise

ODD = np.array([np.nan, np.inf, -np.inf, -0.0, 3, 1e22, 5e-324, 0.375])


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return {name: values for name, *values in zip(*csv.reader(file), strict=True)}


def read_json(path):
    with open(path, encoding="utf-8") as file:
        return json.load(file, parse_constant=pytest.fail)


READERS = pytest.mark.parametrize(("suffix", "read"), [(".csv", read_csv), (".JSON", read_json)])


@READERS
@pytest.mark.parametrize("rows", [0, 1, 20_000])
def test_numbers_read_back_exactly(tmp_path, suffix, read, rows):
    table = {dtype: noise(2 * rows, dtype)[::2] for dtype in PIXEL_TYPES}
    table["odd"] = np.resize(ODD, rows)
    path = tmp_path / f"table{suffix}"
    vm.write(table, path)
    found = read(path)
    assert list(found) == list(table)
    for name, column in table.items():
        if column.dtype.kind == "f":
            assert_same_bits(np.array(found[name], float), column.astype(float))
        else:
            assert list(map(int, found[name])) == column.tolist()


@READERS
def test_names_stay_text(tmp_path, suffix, read):
    names = ['a,"b"', "two\nlines", "back\\slash", "µm", ""]
    vm.write({name: [1] for name in names}, tmp_path / f"table{suffix}")
    assert list(read(tmp_path / f"table{suffix}")) == names


def test_a_data_frame_keeps_its_types(tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {"label": np.arange(8), "whole": np.ones(8), "odd": np.resize(ODD[:5], 8)}
    )
    vm.write(frame, tmp_path / "table.csv")
    assert pandas.read_csv(tmp_path / "table.csv").equals(frame)


@pytest.mark.parametrize(
    ("table", "name", "options", "error", "cause"),
    [
        ({"a": [1], "b": [1, 2]}, "old.csv", {}, ValueError, '"b" is of length 2'),
        ({"a": ["x"]}, "old.csv", {}, TypeError, "column 'a' has dtype"),
        ({"a": [[1]]}, "old.csv", {}, TypeError, "rank 2"),
        ({1: [1], "1": [2]}, "old.csv", {}, ValueError, "twice"),
        ({"=1+1": [1]}, "old.csv", {}, ValueError, "formula"),
        ({"a": [1]}, "old.csv", {"compression": "zstd"}, TypeError, "not for tables"),
        ({"a": [1]}, "new.nii", {}, ValueError, r"\.csv or \.json"),
        ({"a": [1]}, "absent/new.csv", {}, FileNotFoundError, "absent"),
    ],
)
def test_a_fault_leaves_the_old_file(tmp_path, table, name, options, error, cause):
    (tmp_path / "old.csv").write_text("old")
    with pytest.raises(error, match=f"write: .*{cause}"):
        vm.write(table, tmp_path / name, **options)
    assert os.listdir(tmp_path) == ["old.csv"]
    assert (tmp_path / "old.csv").read_text() == "old"
