"""One DICOM file: its encodings, values, frames and faults."""

import json
import struct
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom.pixels import apply_color_lut, convert_color_space, pack_bits

import voxmill as vm
from dicom_files import (
    AXIAL,
    CODECS,
    NATIVE,
    encoded,
    enhanced,
    image,
    item,
    mosaic,
    palette,
    plane,
    slice_at,
    specimens,
)
from support import assert_same_bits, noise

LOSSLESS = [name for name in [*NATIVE, *CODECS] if name not in ("jpeg", "jpeg 12")]
GREY = noise((3, 9, 14), "uint16")
COLOUR = noise((2, 9, 14, 3), "uint8")


@pytest.fixture
def read(tmp_path):
    def read(data, name="crâne 1.DCM", **options):
        (tmp_path / name).unlink(missing_ok=True)
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else encoded(data))
        return vm.read(tmp_path / name, **options)

    return read


def test_real_files_read_as_simpleitk_reads_them(data, subtests):
    entries = json.loads((data / "expected.json").read_text())
    names = [name for name in entries if "/dicom/" in name and not name.endswith("_gap")]
    assert len(names) >= 10
    for name in names:
        with subtests.test(name):
            entry, scan = entries[name], vm.read(data / name)
            assert (list(scan.shape), scan.dtype) == (entry["shape"], entry["dtype"])
            values = np.asarray(scan, "float64").ravel()
            assert values @ (1 + np.arange(values.size) % 251) == entry["checksum"]
            columns = np.reshape(entry["direction"], (3, 3)) * entry["spacing"]
            positions = entry.get("slice_positions_lps", [entry["origin"]])
            count = 2 if len(positions) > 1 else 3
            np.testing.assert_allclose(scan.affine[:3, :count], columns[:, :count], atol=1e-6)
            for z, position in enumerate(positions):
                np.testing.assert_allclose((scan.affine @ [0, 0, z, 1])[:3], position, atol=1e-6)


@pytest.mark.parametrize("syntax", LOSSLESS)
def test_lossless_syntaxes_give_the_pixels_back(read, syntax):
    signed = noise((3, 9, 14), "int16", 1)
    for frames in [GREY, GREY[:1], signed, COLOUR, COLOUR[..., 0].copy()]:
        scan = read(image(frames, syntax))
        assert_same_bits(scan, frames)
        assert_same_bits(scan[-1:, 2:7, 3:], frames[-1:, 2:7, 3:])
    assert_same_bits(read(image(signed >> 4, syntax, BitsStored=12)), signed >> 4)


@pytest.mark.parametrize("syntax", ["lossless jpeg", "jpeg-ls", "jpeg 2000"])
def test_frames_may_lie_in_several_fragments(read, syntax):
    assert_same_bits(read(image(GREY, syntax, fragments=3)), GREY)


def test_lossy_jpeg_reads_as_libjpeg_decodes_it(read):
    cases = [
        (COLOUR[..., 0].copy(), "jpeg", {}),
        (COLOUR, "jpeg", {"PhotometricInterpretation": "YBR_FULL_422"}),
        (GREY >> 4, "jpeg 12", {"BitsStored": 12}),
    ]
    for frames, syntax, attributes in cases:
        expected = [imagecodecs.jpeg8_decode(CODECS[syntax][1](frame, 0)) for frame in frames]
        np.testing.assert_allclose(read(image(frames, syntax, **attributes)), expected, atol=1)


def test_a_file_needs_no_extension_preamble_or_meta_group(read):
    for syntax in ["explicit", "implicit", "big-endian"]:
        whole = encoded(image(GREY, syntax))
        bare = whole[whole.index(b"\0\x08\0\x16" if syntax == "big-endian" else b"\x08\0\x16\0") :]
        for contents in [whole, whole[128:], whole[132:], bare]:
            assert_same_bits(read(contents, "1.2.840.7"), GREY)


def test_sequences_and_icons_are_passed_over(read):
    icon = image(GREY[:1, :4, :4].copy(), "jpeg-ls")
    data = image(GREY, "jpeg-ls", IconImageSequence=[icon], ReferencedImageSequence=[item(Rows=5)])
    for keyword in ["IconImageSequence", "ReferencedImageSequence"]:
        data[keyword].is_undefined_length = True
        data[keyword][0].is_undefined_length_sequence_item = True
    assert_same_bits(read(data), GREY)


def test_bits_outside_the_stored_ones_are_dropped(read):
    signed = GREY.view("int16")
    assert_same_bits(read(image(GREY, BitsStored=12)), GREY & 4095)
    assert_same_bits(read(image(GREY, BitsStored=12, HighBit=15)), GREY >> 4)
    assert_same_bits(read(image(signed, BitsStored=10, HighBit=11)), signed << 4 >> 6)


def test_single_bits_wide_integers_and_floats(read):
    bits = GREY[:, :, :13] % 2 == 0
    packed = image(bits.view("uint8"), BitsAllocated=1, BitsStored=1, PixelData=pack_bits(bits))
    assert_same_bits(read(packed), bits.view("uint8"))
    assert_same_bits(read(packed)[1:, 3:], bits.view("uint8")[1:, 3:])
    for dtype in ["uint32", "int32", "int64"]:
        assert_same_bits(read(image(noise((2, 3, 4), dtype))), noise((2, 3, 4), dtype))
    for dtype, keyword in [("float32", "FloatPixelData"), ("float64", "DoubleFloatPixelData")]:
        floats = noise((2, 3, 4), dtype)
        assert_same_bits(read(image(floats, PixelData=None, **{keyword: floats.tobytes()})), floats)


@pytest.mark.parametrize(
    ("stored", "bits", "slope", "intercept", "dtype"),
    [
        ("uint16", 12, 1, 0, "uint16"),
        ("uint16", 12, 1, -1024, "int16"),
        ("int16", 16, 1, -1024, "int32"),
        ("uint16", 12, 16, 15, "uint16"),
        ("uint16", 12, 16, 16, "uint32"),
        ("uint8", 8, -1, 127, "int8"),
        ("uint32", 32, 2, -1, "int64"),
        ("int16", 16, 0.25, -0.5, "float32"),
        ("uint16", 16, 0.1, 0, "float64"),
    ],
)
def test_rescaled_values_have_the_narrowest_exact_type(read, stored, bits, slope, intercept, dtype):
    frames = noise((2, 5, 37), stored)
    frames[0, 0, :2] = np.iinfo(stored).min, np.iinfo(stored).max
    frames >>= 8 * frames.itemsize - bits
    scan = read(image(frames, BitsStored=bits, RescaleSlope=slope, RescaleIntercept=intercept))
    assert scan.dtype == dtype
    np.testing.assert_array_equal(scan, frames.astype("float64") * slope + intercept)


def test_monochrome1_is_mirrored_unless_its_values_have_a_scale(read):
    inverted = {"PhotometricInterpretation": "MONOCHROME1", "BitsStored": 12}
    assert_same_bits(read(image(GREY >> 4, **inverted)), 4095 - (GREY >> 4))
    assert_same_bits(read(image(GREY >> 4, RescaleSlope=2, **inverted)), (GREY >> 4) * 2)


def test_a_modality_table_gives_the_values(read):
    entries = noise(100, "uint16")
    table = {"LUTDescriptor": [100, 20, 16], "LUTData": entries.tobytes()}
    indices = COLOUR[..., 0].copy()
    scan = read(image(indices, ModalityLUTSequence=table))
    assert_same_bits(scan, entries[np.clip(indices.astype(int) - 20, 0, 99)])


def test_palettes_become_rgb(read):
    indices = COLOUR[..., 0] % 12
    plain = palette(indices, [row.tobytes() for row in noise((3, 8), "uint16")], first=2)
    lines = [struct.pack("<7H", 0, 2, 5, start, 1, 6, 900) for start in [0, 300, 1500]]
    for data in [plain, palette(indices, lines, segmented=True)]:
        assert_same_bits(read(data), apply_color_lut(indices, data))


def test_planar_and_ybr_colour_become_rgb(read):
    planes = COLOUR.transpose(0, 3, 1, 2).tobytes()
    scan = read(image(COLOUR, PlanarConfiguration=1, PixelData=planes))
    assert scan.axes == "zyxc"
    assert_same_bits(scan[1:, 2:5, 1:, 1:], COLOUR[1:, 2:5, 1:, 1:])
    for syntax in ["explicit", "rle", "jpeg-ls"]:
        scan = read(image(COLOUR, syntax, PhotometricInterpretation="YBR_FULL"))
        np.testing.assert_allclose(scan, convert_color_space(COLOUR, "YBR_FULL", "RGB"), atol=1)
    halved = COLOUR.tobytes()[: COLOUR.size // 3 * 2]
    data = image(COLOUR, PhotometricInterpretation="YBR_FULL_422", PixelData=halved)
    np.testing.assert_allclose(read(data), data.pixel_array, atol=1)


@pytest.mark.parametrize("syntax", ["explicit", "implicit", "big-endian", "rle"])
@pytest.mark.parametrize("dimension", ["time", "echo", "index"])
def test_enhanced_frames_find_their_places(read, rng, syntax, dimension):
    volumes = noise((2, 3, 4, 6), "uint8")
    places = [(t, z) for t, z in rng.permutation(list(np.ndindex(2, 3))).tolist()]

    def groups(t, z):
        stamp = f"2019052723595{9 * t}.5"
        order = {
            "time": {"FrameContentSequence": {"FrameAcquisitionDateTime": stamp}},
            "echo": {"MREchoSequence": {"EffectiveEchoTime": 5.0 + t}},
            "index": {"FrameContentSequence": {"DimensionIndexValues": [1, z + 1, t + 1]}},
        }
        scale = {"RescaleSlope": z + 1, "RescaleIntercept": -t}
        return {**plane(3 * z), **order[dimension], "PixelValueTransformationSequence": scale}

    frames = np.stack([volumes[place] for place in places])
    scan = read(enhanced(frames, [groups(*place) for place in places], syntax))
    t, z = np.ogrid[:2, :3, :1, :1][:2]
    assert scan.axes == "tzyx"
    assert_same_bits(scan, (volumes * (z + 1) - t).astype("int16"))
    assert scan.affine[:3].tolist() == [[0.25, 0, 0, 1], [0, 0.5, 0, 2], [0, 0, 3, 0]]
    assert scan.time_step == (9 if dimension == "time" else None)


def test_a_segmentation_has_zeros_where_it_has_no_frames(read):
    places = [(2, 8), (1, 0), (1, 4), (2, 4)]
    frames = noise((4, 4, 8), "bool").view("uint8")
    groups = [
        {**plane(z), "SegmentIdentificationSequence": {"ReferencedSegmentNumber": segment}}
        for segment, z in places
    ]
    bits = {"BitsAllocated": 1, "BitsStored": 1, "PixelData": pack_bits(frames)}
    scan = read(enhanced(frames, groups, "deflated", SegmentationType="BINARY", **bits))
    expected = np.zeros((5, 4, 8, 2), "uint8")
    for frame, (segment, z) in zip(frames, places, strict=True):
        expected[z // 2, ..., segment - 1] = frame
    assert_same_bits(scan, expected)
    assert scan.affine[2, 2] == 2


@pytest.mark.parametrize("offsets", [[0, 2.5, 5], [30, 32.5, 35], [0, -2.5, -5]])
def test_a_dose_follows_its_offsets_and_scaling(read, offsets):
    frames = noise((3, 4, 5), "uint32")
    grid = {"ImagePositionPatient": [1, 2, 30], "ImageOrientationPatient": AXIAL}
    dose = {"GridFrameOffsetVector": offsets, "DoseGridScaling": 1e-6, "PixelSpacing": [2, 2]}
    scan = read(image(frames, **grid, **dose))
    descends = offsets[1] < 0
    assert_same_bits(scan, (frames[::-1] if descends else frames) * 1e-6)
    assert scan.affine[2].tolist() == [0, 0, 2.5, 25 if descends else 30]


def test_nuclear_medicine_takes_its_position_from_the_detector(read):
    detector = {"ImagePositionPatient": [1, 2, 30], "ImageOrientationPatient": AXIAL}
    volume = {"SliceVector": [1, 2, 3], "SpacingBetweenSlices": -4, "PixelSpacing": [3, 3]}
    scan = read(image(GREY, DetectorInformationSequence=detector, **volume))
    assert_same_bits(scan, GREY[::-1])
    assert scan.affine[:3].tolist() == [[3, 0, 0, 1], [0, 3, 0, 2], [0, 0, 4, 22]]


def test_an_ultrasound_film_is_calibrated_by_its_regions(read):
    def region(unit, x, y):
        units = {"PhysicalUnitsXDirection": unit, "PhysicalUnitsYDirection": 3}
        return item(PhysicalDeltaX=x, PhysicalDeltaY=y, **units)

    regions = [region(4, 0.5, 0.5), region(3, 0.025, 0.05)]
    scan = read(image(GREY, FrameTime=40, SequenceOfUltrasoundRegions=regions))
    assert (scan.axes, scan.unit, scan.time_step) == ("tyx", "mm", 0.04)
    assert np.diag(scan.affine)[:2].tolist() == [0.25, 0.5]
    regions.append(region(3, 0.1, 0.1))
    assert not read(image(GREY, FrameTime=40, SequenceOfUltrasoundRegions=regions)).unit


def test_numbers_may_have_a_comma_a_plus_or_spaces(read):
    clean = encoded(slice_at(GREY[0], (1, 2, 3), PixelSpacing=["0.5000", "0.2500"]))
    scan = read(clean.replace(b"0.5000\\0.2500", b" +0,5 \\25E-02"))
    assert np.diag(scan.affine)[:2].tolist() == [0.25, 0.5]
    with pytest.raises(OSError, match="its PixelSpacing is not a usable number"):
        read(clean.replace(b"0.5000", b"Secret"))


@pytest.mark.parametrize(("sign", "syntax"), [(1, "explicit"), (-1, "jpeg-ls")])
def test_a_mosaic_is_cut_into_its_slices(read, sign, syntax):
    slices = noise((9, 4, 6), "uint16")
    tiled = slices.reshape(3, 3, 4, 6).transpose(0, 2, 1, 3).reshape(12, 18)
    entries = {"Other": [1, 2], "NumberOfImagesInMosaic": [7], "SliceNormalVector": [0, 0, sign]}
    scan = read(mosaic(tiled, entries, syntax))
    assert_same_bits(scan, slices[:7][::sign])
    assert_same_bits(scan[2:5, 1:, 2:4], slices[:7][::sign][2:5, 1:, 2:4])
    assert scan.affine[:3, 2:].tolist() == [[0, 11.5], [0, 22], [3, 30 if sign > 0 else 12]]
    with pytest.raises(OSError, match="Siemens mosaic without the CSA header"):
        read(mosaic(tiled, {}))


def test_what_is_not_supported_is_refused_by_name(read):
    video = image(GREY, "plain frames")
    video.file_meta.TransferSyntaxUID = pydicom.uid.MPEG4HP41
    cases = {
        "MPEG or HEVC video": video,
        "whole-slide": image(GREY, TotalPixelMatrixColumns=28),
        "no pixel data": image(GREY, PixelData=None),
        "not a DICOM file": b"some text\n" * 20,
    }
    for words, data in cases.items():
        with pytest.raises(OSError, match=f"^read: .*crâne.* {words}"):
            read(data)


def test_absurd_sizes_are_refused_before_any_pixel_is_read(read):
    for syntax in ["explicit", "deflated", "rle", "jpeg 2000"]:
        for claim in [{"Rows": 65535, "Columns": 65535}, {"NumberOfFrames": 200000}, {"Rows": 0}]:
            data = image(GREY, syntax)
            data.update(claim)
            with pytest.raises(OSError, match="damaged"):
                read(data)
    start = encoded(image(GREY, "implicit", PixelData=None))
    nested = struct.pack("<HHIHHI", 0x41, 0x1000, 2**32 - 1, 0xFFFE, 0xE000, 2**32 - 1)
    with pytest.raises(OSError, match="nests more than 64"):
        read(start + nested * 10000)
    with pytest.raises(OSError, match="claims 4000000000 bytes"):
        read(start + struct.pack("<HHI", 0x28, 0x1201, 4_000_000_000))


def test_a_truncated_file_is_an_error(read):
    for whole in specimens().values():
        for length in range(0, len(whole) - 8, 53):
            with pytest.raises(OSError, match=r"^read: .*(truncated|damaged|not a DICOM)"):
                np.asarray(read(whole[:length]))


@pytest.mark.parametrize("syntax", ["jpeg 12", "lossless jpeg", "jpeg-ls", "jpeg 2000", "rle"])
def test_a_truncated_stream_in_a_whole_file_is_an_error(read, syntax):
    data = image(noise((1, 40, 40), "uint16") >> 4, syntax, BitsStored=12)
    stream = next(pydicom.encaps.generate_frames(data.PixelData, number_of_frames=1))
    data.PixelData = pydicom.encaps.encapsulate([stream[: len(stream) // 4 * 2] + b"\xff\xd9"])
    with pytest.raises(OSError, match="pixels cannot be decoded"):
        np.asarray(read(data))


DAMAGE = """
import pathlib, resource, sys
import numpy as np, voxmill as vm
from dicom_files import specimens
rng, path, refused = np.random.default_rng(0), pathlib.Path(sys.argv[1]), 0
for whole in specimens().values():
    for trial in range(int(sys.argv[2])):
        contents = np.frombuffer(whole, "uint8").copy()
        start = max(whole.rfind(b"\\xe0\\x7f\\x10\\0"), 132) if trial % 2 else 132
        values = rng.choice([0, 255, *rng.integers(0, 255, 2)], 2)
        contents[rng.integers(start, len(whole), 2)] = values
        path.unlink(missing_ok=True)
        contents.tofile(path)
        try:
            with vm.use(device="cpu"):
                np.asarray(vm.read(path))
        except (OSError, ValueError) as error:
            assert "\\n" not in str(error) and "ecret" not in str(error), error
            refused += 1
assert refused > 100 and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 2**20
"""


@pytest.mark.parametrize("trials", [60, pytest.param(3000, marks=pytest.mark.exhaustive)])
def test_damaged_files_neither_end_the_process_nor_make_it_print(tmp_path, trials):
    words = [sys.executable, "-c", DAMAGE, tmp_path / "a.dcm", str(trials)]
    result = subprocess.run(words, cwd=Path(__file__).parent, capture_output=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
