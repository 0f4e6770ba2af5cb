"""Folders of DICOM files: order, geometry, series and privacy."""

import json
import pickle
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid
from scipy.interpolate import interp1d
from scipy.spatial.transform import Rotation

import voxmill as vm
from dicom_files import PRIVATE, decimals, encoded, image, save, slice_at
from support import assert_same_bits, noise

VOLUME = noise((5, 6, 8), "int16")
CORONAL = [1, 0, 0, 0, 0, -1]


def stack(depths=(0, 2, 4, 6, 8), volume=VOLUME, **attributes):
    return [slice_at(p, (1, 2, z), **attributes) for p, z in zip(volume, depths, strict=False)]


def two_series(folder):
    save(folder / "a", stack())
    other = {"SeriesInstanceUID": "1.2.3.20190527.2", "SeriesNumber": 7, "SeriesDescription": "B"}
    save(folder / "b" / "c", stack(volume=VOLUME[:2], **other))
    return folder


@pytest.mark.parametrize("seed", range(6))
def test_series_read_as_simpleitk_reads_them(tmp_path, seed):
    rng = np.random.default_rng(seed)
    axes = Rotation.random(random_state=seed).as_matrix().T
    origin, step = rng.uniform(-200, 200, 3), rng.choice([-1, 1]) * rng.uniform(0.5, 5)
    attributes = {
        "ImageOrientationPatient": decimals(axes[:2].ravel()),
        "PixelSpacing": decimals(rng.uniform(0.2, 2, 2)),
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
        "syntax": ["explicit", "implicit", "deflated", "jpeg 2000", "jpeg-ls", "lossless jpeg"][
            seed
        ],
    }
    slices = [slice_at(p, origin + z * step * axes[2], **attributes) for z, p in enumerate(VOLUME)]
    folder = save(tmp_path / "crâne 1", slices)
    expected = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    scan = vm.read(folder)
    assert_same_bits(scan, sitk.GetArrayFromImage(expected))
    for index in [(0, 0, 0), (7, 5, 4)]:
        position = expected.TransformIndexToPhysicalPoint(index)
        np.testing.assert_allclose((scan.affine @ [*index, 1])[:3], position, atol=1e-4)


def test_each_slice_has_its_own_slope_and_syntax(tmp_path):
    slopes = np.array([1, 0.3, 2, 1.7, 1])
    syntaxes = ["explicit", "rle", "deflated", "jpeg-ls", "big-endian"]
    slices = [
        slice_at(
            VOLUME[z], (0, 0, z), syntax=syntaxes[z], RescaleSlope=slopes[z], RescaleIntercept=z
        )
        for z in range(5)
    ]
    expected = VOLUME * slopes[:, None, None] + np.arange(5)[:, None, None]
    assert_same_bits(vm.read(save(tmp_path, slices)), expected)


def test_strays_copies_and_localisers_are_left_out(tmp_path):
    slices = stack()
    save(tmp_path / "DICOM" / "1", slices)
    save(tmp_path / "DICOM" / "copy", slices[1:3])
    localiser = slice_at(VOLUME[0], (1, 2, 3), ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    unmarked = slice_at(VOLUME[0], (1, 2, 3), ImageOrientationPatient=CORONAL)
    bare = dict.fromkeys(["PixelData", "Rows", "BitsAllocated"])
    report = image(VOLUME, SOPClassUID=uid.BasicTextSRStorage, **bare)
    save(tmp_path, [localiser, unmarked, report], "other{}.dcm")
    index = image(VOLUME, SOPClassUID=uid.MediaStorageDirectoryStorage, **bare)
    (tmp_path / "DICOMDIR").write_bytes(encoded(index))
    (tmp_path / "notes.txt").write_text("notes\n" * 50)
    (tmp_path / "empty").touch()
    (tmp_path / "table.bin").write_bytes(b"\x08\0\0\0\4\0\0\0" + b"\xee" * 300)
    (tmp_path / "loop").symlink_to(tmp_path)
    vm.write(VOLUME[0].view("uint16"), tmp_path / "logo.png")
    assert_same_bits(vm.read(tmp_path), VOLUME)
    assert_same_bits(vm.read(tmp_path / "DICOMDIR"), VOLUME)


def test_files_may_have_the_extension_of_analyze(tmp_path):
    assert_same_bits(vm.read(save(tmp_path, stack(), "{}.img")), VOLUME)
    assert vm.read(tmp_path / "0.img").shape == (1, 6, 8)


def test_slices_without_positions_follow_their_numbers(tmp_path):
    slices = [image(pixels[None], InstanceNumber=9 + z) for z, pixels in enumerate(VOLUME)]
    scan = vm.read(save(tmp_path, slices))
    assert_same_bits(scan, VOLUME)
    assert not scan.unit


@pytest.mark.parametrize(
    ("keyword", "values", "step"),
    [
        ("AcquisitionTime", ["105958.5", "110000", "110001.5"], 1.5),
        ("TriggerTime", [0, 50, 100], 0.05),
        ("TemporalPositionIdentifier", [1, 2, 10], None),
        ("EchoTime", [4.5, 9, 13.5], None),
        ("InstanceNumber", [9, 10, 11], None),
    ],
)
def test_repeated_positions_are_time_points(tmp_path, keyword, values, step):
    volumes = noise((3, 5, 6, 8), "int16")
    slices = [s for t in range(3) for s in stack(volume=volumes[t], **{keyword: values[t]})]
    scan = vm.read(save(tmp_path / "whole", slices))
    assert (scan.axes, scan.time_step) == ("tzyx", step)
    assert_same_bits(scan, volumes)
    with pytest.raises(OSError, match="slice 1 has 3 images, and slice 5 has 2"):
        vm.read(save(tmp_path / "part", slices[:-1]))


def test_a_tilted_gantry_shears_the_affine(tmp_path):
    tilted = decimals([1, 0, 0, 0, np.cos(0.3), np.sin(0.3)])
    scan = vm.read(save(tmp_path, stack(ImageOrientationPatient=tilted)))
    columns = [[0.25, 0, 0], [0, 0.5 * np.cos(0.3), 0.5 * np.sin(0.3)], [0, 0, 2], [1, 2, 0]]
    np.testing.assert_allclose(scan.affine[:3].T, columns, atol=1e-6)


@pytest.mark.parametrize("places", [1, 2, 3])
def test_rounded_positions_are_neither_a_gap_nor_a_tilt(tmp_path, places):
    axes = Rotation.from_euler("xy", [0.3, 0.2]).as_matrix().T
    oblique = {"ImageOrientationPatient": decimals(axes[:2].ravel(), 4)}
    positions = np.round(-31.337 + np.arange(30)[:, None] * 0.625 * axes[2], places)
    scan = vm.read(save(tmp_path, [slice_at(VOLUME[0], at, **oblique) for at in positions]))
    assert scan.spacing[0] == pytest.approx(0.625, abs=10.0**-places / 10)
    products = scan.affine[:3, :3].T @ scan.affine[:3, :3]
    np.testing.assert_allclose(products, np.diag(np.diag(products)), atol=1e-12)


def test_slices_off_the_line_are_refused(tmp_path):
    slices = stack()
    slices[2].ImagePositionPatient[0] = 4
    with pytest.raises(OSError, match="slice 3 of 5 is 3 mm to one side"):
        vm.read(save(tmp_path, slices), resample=True)


def test_a_missing_slice_is_an_error_that_names_the_gap(tmp_path):
    with pytest.raises(ValueError, match=r"between slices 2 and 3 of 4 is 2 mm.* 1 mm.*resample"):
        vm.read(save(tmp_path, stack([1, 2, 4, 5])))


@pytest.mark.parametrize("syntax", ["explicit", "rle"])
@pytest.mark.parametrize("depths", [[1, 2, 4, 5], [0, 2, 4, 9, 24]])
def test_resampling_interpolates_by_true_position(tmp_path, syntax, depths):
    scan = vm.read(save(tmp_path, stack(depths, syntax=syntax)), resample=True)
    even = np.arange(depths[0], depths[-1] + 1, depths[1] - depths[0])
    volume = VOLUME[: len(depths)]
    expected = interp1d(depths, volume.astype("float64"), axis=0)(even)
    assert scan.dtype == "float32"
    np.testing.assert_allclose(scan, expected, rtol=1e-6)
    np.testing.assert_allclose(scan[2:4, 1:, 3:5], expected[2:4, 1:, 3:5], rtol=1e-6)
    assert scan.affine[2].tolist() == [0, 0, even[1] - even[0], depths[0]]
    assert_same_bits(pickle.loads(pickle.dumps(scan)), scan)
    labels = np.asarray(vm.read(tmp_path, resample=True, labels=True))
    assert all(any(np.array_equal(one, other) for other in volume) for one in labels)


def test_resampling_leaves_an_even_series_alone(tmp_path):
    assert_same_bits(vm.read(save(tmp_path, stack()), resample=True), VOLUME)


def test_the_real_series_with_a_gap_keeps_its_slices_in_place(data):
    name = "formats/dicom/series_ct2_gap"
    entry = json.loads((data / "expected.json").read_text())[name]
    with pytest.raises(ValueError, match=r"202\.5 mm.*resample"):
        vm.read(data / name)
    scan = vm.read(data / name, resample=True)
    indices = [np.linalg.solve(scan.affine, [*at, 1])[2] for at in entry["slice_positions_lps"]]
    np.testing.assert_allclose(indices, [0, 162, 163, 164], atol=1e-4)
    values = np.asarray(scan, "float64")[[0, 162, 163, 164]].ravel()
    assert values @ (1 + np.arange(values.size) % 251) == entry["checksum"]


def test_several_series_are_listed_and_one_is_picked(tmp_path):
    two_series(tmp_path)
    listed = r"1 \(CT axial 5x6x8\), 7 \(CT axial 2x6x8\)$"
    with pytest.raises(ValueError, match=f"holds 2 series; choose one with series=.*{listed}"):
        vm.read(tmp_path)
    with pytest.raises(ValueError, match=f"series is 2, but must be .*{listed}"):
        vm.read(tmp_path, series="2")
    assert_same_bits(vm.read(tmp_path, series="1"), VOLUME)
    for name in [7, "7", "1.2.3.20190527.2", "B"]:
        assert_same_bits(vm.read(tmp_path, series=name), VOLUME[:2])


def test_stacks_that_share_a_series_are_told_apart(tmp_path):
    coronal = [slice_at(VOLUME[y], (0, y, 0), ImageOrientationPatient=CORONAL) for y in range(3)]
    save(tmp_path, stack(AcquisitionNumber=1), "a{}")
    save(tmp_path, stack([8, 10], AcquisitionNumber=2), "b{}")
    save(tmp_path, coronal, "c{}")
    with pytest.raises(ValueError, match=r"1-1 \(.* 5x.*1-2 \(.* 2x.*1-3 \(CT coronal 3x6x8\)"):
        vm.read(tmp_path, series="1")
    assert_same_bits(vm.read(tmp_path, series="1-3"), VOLUME[:3])


@pytest.mark.parametrize("shift", [(0, 0, 0.4), (5, 0, 0)])
def test_phases_on_different_grids_are_not_mixed(tmp_path, shift):
    late = [
        slice_at(pixels, np.add((1, 2, 2 * z), shift), AcquisitionNumber=2)
        for z, pixels in enumerate(VOLUME[::-1])
    ]
    save(tmp_path, stack(AcquisitionNumber=1), "a{}")
    save(tmp_path, late, "b{}")
    with pytest.raises(ValueError, match="holds 2 series"):
        vm.read(tmp_path, resample=True)
    assert_same_bits(vm.read(tmp_path, series="1-2"), VOLUME[::-1])


def test_interleaved_acquisitions_of_one_volume_stay_together(tmp_path):
    slices = [slice_at(VOLUME[0], (1, 2, z), AcquisitionNumber=z % 2) for z in range(8)]
    assert vm.read(save(tmp_path / "whole", slices)).shape[0] == 8
    with pytest.raises(ValueError, match="gap between slices 3 and 4"):
        vm.read(save(tmp_path / "part", slices[:3] + slices[4:]))


def test_a_truncated_last_slice_is_not_passed_over(tmp_path):
    two_series(tmp_path)
    last = encoded(slice_at(VOLUME[0], (1, 2, 10)))
    for length in [*range(132, len(last), 23), last.index(b"\x28\0\2\0US")]:
        (tmp_path / "IM6").write_bytes(last[:length])
        with pytest.raises(OSError, match=r'"IM6" in .*truncated'):
            vm.read(tmp_path, series="1")
    assert_same_bits(vm.read(tmp_path, series="7"), VOLUME[:2])


def test_slices_are_read_only_when_needed_and_changes_are_noticed(tmp_path):
    for z, data in enumerate(stack()):
        (tmp_path / f"{z}.dcm").write_bytes(encoded(data))
    scan = vm.read(tmp_path)
    pickled = pickle.dumps(scan)
    (tmp_path / "notes.txt").write_text("no matter")
    assert_same_bits(pickle.loads(pickled), VOLUME)
    (tmp_path / "4.dcm").write_bytes(encoded(slice_at(VOLUME[0], (1, 2, 8), StudyID="1")))
    assert_same_bits(scan[:4], VOLUME[:4])
    with pytest.raises(OSError, match=r'"4\.dcm" in .* has changed'):
        np.asarray(scan)
    with pytest.raises(OSError, match="has changed"):
        np.asarray(pickle.loads(pickled))


@pytest.mark.parametrize("syntax", ["explicit", "jpeg-ls", "deflated"])
def test_a_volume_streams_under_a_budget(tmp_path, syntax):
    volume = np.arange(48 * 256 * 256).reshape(48, 256, 256).astype("uint16")
    save(tmp_path / "in", [image(volume, syntax)])
    with vm.use(memory="4MB"):
        vm.write(vm.read(tmp_path / "in"), tmp_path / "out.nii")
    assert_same_bits(vm.read(tmp_path / "out.nii"), volume)


def test_no_patient_data_gets_out(tmp_path, cli):
    folder, out = two_series(tmp_path / "in"), tmp_path / "out"
    out.mkdir()
    for number, file in enumerate(sorted((folder / "a").iterdir())):
        file.rename(file.with_name(f"SECRET.CT.{number}.2019.IMA"))
    wanted = PRIVATE["SeriesInstanceUID"]
    scan = vm.read(folder, series=wanted)
    said = [pickle.dumps(scan), repr(scan).encode(), scan.explain().encode()]

    def run(*words):
        result = subprocess.run([cli, *words], capture_output=True, check=False)
        said.append(result.stdout + result.stderr)
        return result.returncode

    for name in ["a.nii", "a.tif", "a.ome.zarr"]:
        steps = ["read", folder, "--series", wanted, "!", "write", out / name]
        assert run("--device", "cpu", "--trace", out / f"{name}.json", *steps) == 0
    run("info", folder)
    assert run("read", folder, "--series", "Secret", "!", "write", out / "b.nii") != 0
    with (folder / "a" / "SECRET.CT.3.2019.IMA").open("r+b") as damaged:
        damaged.truncate(damaged.seek(-9, 2))
    assert run("read", folder, "--series", "1", "!", "write", out / "b.nii") != 0
    assert b"file 4, by name, in a folder of" in said[-1]
    said += [file.read_bytes() for file in out.rglob("*") if file.is_file()]
    for word in [b"secret", b"20190527", b"19470311"]:
        assert not [text for text in said if word in text.lower()]
