"""Every public sample, against what other readers found in it."""

import json

import numpy as np
import pytest

import voxmill as vm

OME_ORDER = "tczyx"


def checksum(values):
    flat = np.nan_to_num(np.asarray(values, "float64").ravel(), nan=0, posinf=0, neginf=0)
    return flat @ (1 + np.arange(flat.size) % 251)


def axes_of(name, entry):
    """In the order of the entry's shape."""
    rank = len(entry["shape"])
    if entry.get("axes"):
        return entry["axes"].lower().replace("s", "c").replace("q", "z")
    if rank == 5:
        return OME_ORDER
    has_channels = entry.get("components", 1) > 1 or (name.endswith(".png") and rank == 3)
    return "tzyx"[4 - rank + has_channels :] + "c" * has_channels


def check_values(image, axes, entry):
    assert sorted(image.axes) == sorted(axes)
    values = image.to_numpy(axes=axes)
    assert list(values.shape) == entry["shape"]
    assert np.count_nonzero(~np.isfinite(values)) == entry.get("nonfinite", 0)
    is_scaled = entry.get("slope", 1) != 1 or entry.get("bscale", 1) != 1
    assert checksum(values) == pytest.approx(entry["checksum"], rel=1e-7 if is_scaled else 1e-12)
    # Of DICOM, the entry has whichever type SimpleITK chose for the rescaled values.
    if "transfer_syntax" not in entry:
        dtype = entry.get("astropy_dtype", "float32" if is_scaled else entry["dtype"])
        assert values.dtype == dtype


def affine_of(entry):
    """None where the file has no calibration."""
    affine = np.eye(4)
    if entry.get("imagej_unit"):
        return np.diag([*entry["imagej_spacing"], 1])
    if entry.get("level0_transforms"):
        places = [entry["axes"].index(axis) for axis in "xyz"]
        steps = {step["type"]: step[step["type"]] for step in entry["level0_transforms"]}
        affine[:3, :3] = np.diag(np.take(steps["scale"], places))
        affine[:3, 3] = np.take(steps.get("translation", [0] * 5), places)
        return affine
    if "origin" not in entry or "compression" in entry:
        return None
    rank = len(entry["spacing"])
    columns = np.reshape(entry["direction"], (rank, rank)) * entry["spacing"]
    affine[: min(rank, 3), : min(rank, 3)] = columns[:3, :3]
    affine[: min(rank, 3), 3] = entry["origin"][:3]
    if "slice_positions_lps" in entry:
        affine[:3, 2] = np.diff(entry["slice_positions_lps"], axis=0)[-1]
    return affine


def check_geometry(image, entry):
    affine = affine_of(entry)
    if affine is None:
        assert not image.unit
        return
    columns = [0, 1, 2, 3] if "z" in image.axes else [0, 1, 3]
    np.testing.assert_allclose(image.affine[:, columns], affine[:, columns], atol=1e-4)
    if "level0_transforms" in entry:
        return
    is_plain = not image.unit and np.array_equal(affine, np.eye(4))
    assert is_plain or image.unit == ("um" if entry.get("imagej_unit") else "mm")


def check_gapped(path, entry):
    with pytest.raises((OSError, ValueError), match="resample"):
        vm.read(path)
    image = vm.read(path, resample=True)
    check_geometry(image, entry)
    places = np.array(entry["slice_positions_lps"])[:, 2]
    slices = (places - image.affine[2, 3]) / image.affine[2, 2]
    np.testing.assert_allclose(slices, slices.round(), atol=1e-2)
    originals = np.asarray(image)[slices.round().astype(int)]
    assert checksum(originals) == pytest.approx(entry["checksum"], rel=1e-4)


def test_every_entry(data, subtests):
    entries = json.loads((data / "expected.json").read_text())
    assert len(entries) >= 81
    for name, entry in entries.items():
        with subtests.test(name):
            if np.ptp(entry.get("slice_gaps_along_normal", [0])) > 0.01:
                check_gapped(data / name, entry)
                continue
            image, axes = vm.read(data / name), axes_of(name, entry)
            check_values(image, axes, entry)
            check_geometry(image, entry)
            for level, lower in enumerate(entry.get("lower_levels", {}).values(), 1):
                check_values(vm.read(data / name, level=level), axes, lower)
