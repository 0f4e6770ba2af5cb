import gzip
import os
import pickle
import subprocess
import zlib

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, everywhere, noise

RAS = np.diag([-1.0, -1, 1, 1])
VOLUME = noise((3, 4, 5), "int16")


def oblique(seed):
    rng = np.random.default_rng(seed)
    affine = np.eye(4)
    sides = rng.uniform(0.3, 3, 3) * rng.choice([-1, 1], 3)
    affine[:3, :3] = Rotation.from_rotvec(rng.normal(size=3)).as_matrix() * sides
    affine[:3, 3] = rng.uniform(-200, 200, 3)
    return affine


def affine_of(image):
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    affine[:3, 3] = image.GetOrigin()
    return affine


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def nifti_bytes(array=VOLUME, header=nib.Nifti1Header, **fields):
    """A file with these header fields exactly, which nibabel would otherwise mend."""
    made = header()
    made.set_data_shape(array.T.shape)
    made.set_data_dtype(array.dtype)
    made["vox_offset"] = made.sizeof_hdr + 4
    for name, value in fields.items():
        made[name] = value
    return made.binaryblock + bytes(4) + array.tobytes()


@pytest.fixture
def read_bytes(tmp_path):
    def read(contents, name="a.nii"):
        (tmp_path / name).unlink(missing_ok=True)
        (tmp_path / name).write_bytes(contents)
        return vm.read(tmp_path / name)

    return read


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("dtype", PIXEL_TYPES)
def test_peers_read_what_we_write(tmp_path, dtype, name):
    array, affine = noise((3, 4, 5), dtype), oblique(PIXEL_TYPES.index(dtype))
    vm.write(vm.asimage(array, affine=affine), tmp_path / name)
    stored = array.astype("uint8") if dtype == "bool" else array

    theirs = nib.load(tmp_path / name)
    assert_same_bits(np.asarray(theirs.dataobj).T, stored)
    assert_close(RAS @ theirs.get_sform(), affine)
    assert_close(RAS @ theirs.get_qform(), affine)
    theirs = sitk.ReadImage(tmp_path / name)
    assert_same_bits(sitk.GetArrayFromImage(theirs), stored)
    assert_close(affine_of(theirs), affine)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image, nib.Nifti1Pair])
@pytest.mark.parametrize("dtype", PIXEL_TYPES[1:])
def test_we_read_what_nibabel_writes(tmp_path, dtype, kind, order):
    array, affine = noise((2, 3, 4, 5), dtype), oblique(1)
    theirs = kind(array.T, RAS @ affine, kind.header_class(endianness=order), dtype=dtype)
    theirs.header.set_xyzt_units("micron", "msec")
    theirs.header["pixdim"][4] = 250
    theirs.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"skipped" * 100))
    for ending in ["", ".gz"]:
        path = tmp_path / f"a{kind.valid_exts[0]}{ending}"
        nib.save(theirs, path)
        image = vm.read(path)
        assert_same_bits(image, array)
        assert_close(image.affine, affine)
        assert (image.axes, image.unit, image.time_step) == ("tzyx", "um", 0.25)


@pytest.mark.parametrize(("axes", "shape"), [("yxc", (4, 5, 2)), ("zyxc", (2, 4, 5, 3))])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_vectors_and_colours_cross_to_simpleitk_and_back(tmp_path, axes, shape, dtype):
    array = noise(shape, dtype)
    vm.write(vm.asimage(array, axes=axes, spacing=2), tmp_path / "ours.nii.gz")
    theirs = sitk.ReadImage(tmp_path / "ours.nii.gz")
    assert_same_bits(sitk.GetArrayFromImage(theirs), array)
    sitk.WriteImage(theirs, tmp_path / "theirs.nii.gz")
    image = vm.read(tmp_path / "theirs.nii.gz")
    assert_same_bits(image, array)
    assert (image.axes, image.spacing[0]) == (axes, 2)


@pytest.mark.parametrize("axes", ["x", "yx", "zx", "tyx", "yxc", "tzyx", "tzyxc", "t"])
@pytest.mark.parametrize("length", [1, 3])
@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_axes_come_back(tmp_path, axes, length, dtype):
    array = noise((length,) * len(axes), dtype)
    vm.write(vm.asimage(array, axes=axes), tmp_path / "a.nii")
    image = vm.read(tmp_path / "a.nii")
    assert image.axes == axes
    assert_same_bits(image, array)


def test_a_view_is_written_in_its_own_order(tmp_path):
    vm.write(vm.asimage(VOLUME.T, axes="xyz")[::-1, 1:, ::2], tmp_path / "a.nii.gz")
    assert_same_bits(vm.read(tmp_path / "a.nii.gz"), VOLUME[::-1, 1:, ::2])


def test_a_long_axis_makes_nifti_2(tmp_path):
    for length, kind in [(32767, nib.Nifti1Image), (32768, nib.Nifti2Image)]:
        array = noise((2, length), "uint8")
        vm.write(vm.asimage(array, affine=oblique(2)), tmp_path / "a.nii.gz")
        theirs = nib.load(tmp_path / "a.nii.gz")
        assert type(theirs) is kind
        assert_same_bits(np.asarray(theirs.dataobj).T, array)
        assert_close(RAS @ theirs.affine, oblique(2))


def test_labels_are_saved_exactly_and_stay_labels(tmp_path):
    labels = np.arange(60, dtype="int32").reshape(3, 4, 5) % 7
    vm.write(vm.asimage(labels, labels=True), tmp_path / "a.nii.gz")
    theirs = nib.load(tmp_path / "a.nii.gz")
    assert theirs.header.get_intent()[0] == "label"
    assert_same_bits(theirs.get_fdata().T, labels.astype("float64"))
    assert vm.read(tmp_path / "a.nii.gz").labels


def test_layers_of_labels_are_channels_to_simpleitk(tmp_path):
    layers = noise((3, 4, 5, 2), "uint16")
    vm.write(vm.asimage(layers, axes="zyxc", labels=True), tmp_path / "a.nii")
    assert_same_bits(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "a.nii")), layers)
    assert vm.read(tmp_path / "a.nii").labels


def test_frame_and_time_step_pass_through(read_bytes, tmp_path):
    pixdim = [1, 2, 2, 2, 1500, 1, 1, 1]
    contents = nifti_bytes(np.stack([VOLUME] * 2), qform_code=4, pixdim=pixdim, xyzt_units=2 | 16)
    vm.write(read_bytes(contents) + 1, tmp_path / "b.nii")
    header = nib.load(tmp_path / "b.nii").header
    assert header.get_value_label("sform_code") == "mni"
    assert (header.get_zooms(), header.get_xyzt_units()) == ((2, 2, 2, 1.5), ("mm", "sec"))


@pytest.mark.parametrize(
    ("spacing", "saved"), [("400nm", (0.4, "um")), ("2cm", (20, "mm")), ("3m", (3, "m"))]
)
def test_units_become_those_that_nifti_has(tmp_path, spacing, saved):
    vm.write(vm.asimage(VOLUME, spacing=spacing), tmp_path / "a.nii")
    image = vm.read(tmp_path / "a.nii")
    assert (image.spacing[0], image.unit) == (pytest.approx(saved[0]), saved[1])


def test_a_shear_is_kept_in_the_sform_alone(tmp_path):
    affine = np.eye(4)
    affine[1, 2] = 0.3
    vm.write(vm.asimage(VOLUME, affine=affine), tmp_path / "a.nii")
    assert nib.load(tmp_path / "a.nii").header["qform_code"] == 0
    assert_close(vm.read(tmp_path / "a.nii").affine, affine)


def test_the_sform_wins_unless_it_is_degenerate(read_bytes):
    rows = {"srow_x": [5, 0, 0, 7], "srow_y": [0, 5, 0, 0], "srow_z": [0, 0, 5, 0]}
    both = {"sform_code": 1, "qform_code": 1, "qoffset_x": 9}
    assert read_bytes(nifti_bytes(**both, **rows)).affine[0].tolist() == [-5, 0, 0, -7]
    assert read_bytes(nifti_bytes(**both)).affine[0].tolist() == [-1, 0, 0, -9]
    rows["srow_z"] = 0
    assert read_bytes(nifti_bytes(VOLUME[0], **both, **rows)).affine[0].tolist() == [-5, 0, 0, -7]


@pytest.mark.parametrize(("dtype", "scaled"), [("int16", "float32"), ("int32", "float64")])
def test_slope_and_intercept(read_bytes, dtype, scaled):
    array = noise((3, 4, 5), dtype)
    image = read_bytes(nifti_bytes(array, scl_slope=0.75, scl_inter=-1024))
    assert_same_bits(everywhere(np.asarray, image), (array * 0.75 - 1024).astype(scaled))
    for unset in [0, np.nan]:
        assert_same_bits(read_bytes(nifti_bytes(array, scl_slope=unset, scl_inter=5)), array)


def test_untidy_files_read_like_clean_ones(read_bytes):
    clean = nifti_bytes()
    members = b"".join(gzip.compress(clean[i : i + 100]) for i in range(0, len(clean), 100))
    for name, contents in [
        ("padded.nii", nifti_bytes(dim=[4, 5, 4, 3, 1, 0, 0, 0], pixdim=0, vox_offset=0)),
        ("plain.nii.gz", clean),
        ("zeros.nii", nifti_bytes(dim=[5, 5, 4, 3, 0, 0, 0, 0], bitpix=0, magic=b"ni1")),
        ("SEVEN É.NII", nifti_bytes(dim=[7, 5, 4, 3, 1, 1, 1, 1], pixdim=-1)),
        ("packed.nii", gzip.compress(clean)),
        ("members.nii.gz", gzip.compress(b"") + members),
        ("trailing.nii.gz", gzip.compress(clean + bytes(99)) + bytes(512)),
    ]:
        image = read_bytes(contents, name)
        assert_same_bits(image, VOLUME, name)
        assert (image.spacing, image.unit) == ((1, 1, 1), "mm")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dim": [3, 32767, 32767, 32767, 1, 1, 1, 1]}, "truncated or damaged"),
        ({"dim": [3, 2**62, 2**62, 4, 1, 1, 1, 1], "header": nib.Nifti2Header}, "or damaged"),
        ({"dim": [3, 5, -4, 3, 1, 1, 1, 1]}, "dimension 2 has length -4"),
        ({"dim": [9, 5, 4, 3, 1, 1, 1, 1]}, "9 dimensions"),
        ({"dim": [6, 5, 4, 1, 1, 1, 3, 1]}, "dimension 6"),
        ({"datatype": 32}, "COMPLEX64"),
        ({"vox_offset": np.nan}, "begin at byte nan"),
        ({"vox_offset": 1e12}, "truncated or damaged"),
        ({"magic": b""}, "Analyze"),
        ({"sizeof_hdr": 7}, "not a NIfTI file"),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_bad_header_is_refused_on_opening(read_bytes, fields, cause, pack):
    with pytest.raises(OSError, match=cause):
        read_bytes(pack(nifti_bytes(**fields)))


@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize("name", ["a.hdr", "a.img", "a.hdr.gz", "a.img.gz", "a.nii", "a.nii.gz"])
def test_peers_read_pairs_and_either_byte_order(tmp_path, name, order):
    array, affine = noise((2, 3, 4, 5), "int32"), oblique(len(name))
    vm.write(vm.asimage(array, axes="tzyx", affine=affine), tmp_path / name, byte_order=order)
    theirs = nib.load(tmp_path / name)
    assert theirs.header.endianness == {"little": "<", "big": ">"}[order]
    assert np.array_equal(np.asarray(theirs.dataobj).T, array)
    assert_close(RAS @ theirs.affine, affine)
    theirs = sitk.ReadImage(tmp_path / name)
    assert_same_bits(sitk.GetArrayFromImage(theirs), array)
    assert_close(affine_of(theirs[..., 0]), affine)
    vm.write(vm.read(tmp_path / name)[::-1], tmp_path / name)
    assert_same_bits(vm.read(tmp_path / name), array[::-1])
    with pytest.raises(ValueError, match=r"byte_order is big, but .* says little"):
        vm.read(tmp_path / name, byte_order="big")


def test_the_files_of_a_pair_may_differ_in_case_and_compression(tmp_path):
    vm.write(VOLUME, tmp_path / "a.b.HDR")
    (tmp_path / "a.b.img.gz").write_bytes(gzip.compress((tmp_path / "a.b.IMG").read_bytes()))
    (tmp_path / "a.b.IMG").unlink()
    for name in ["a.b.HDR", "a.b.img.gz"]:
        assert_same_bits(vm.read(tmp_path / name), VOLUME)
    (tmp_path / "a.b.img.gz").unlink()
    with pytest.raises(FileNotFoundError, match=r"a\.b\.IMG"):
        vm.read(tmp_path / "a.b.HDR")


def test_a_pair_stays_within_its_folder(tmp_path):
    (tmp_path / "in").mkdir()
    vm.write(VOLUME, tmp_path / "a.hdr")
    (tmp_path / "a.hdr").rename(tmp_path / "in/a.hdr")
    (tmp_path / "in/a.img").symlink_to(tmp_path / "a.img")
    with pytest.raises(OSError, match="allow_outside"):
        vm.read(tmp_path / "in/a.hdr")
    assert_same_bits(vm.read(tmp_path / "in/a.hdr", allow_outside=True), VOLUME)


@pytest.mark.parametrize("order", "<>")
def test_analyze_opens_once_the_user_places_it(tmp_path, order):
    header = nib.Spm2AnalyzeHeader(endianness=order)
    header["origin"] = [2, 2, 2, 0, 0]
    nib.save(
        nib.Spm2AnalyzeImage(VOLUME.T / 8, np.diag([2, 3, 4, 1]), header, dtype="int16"),
        tmp_path / "a.hdr",
    )
    with pytest.raises(OSError, match=r"Analyze 7.5 .* spacing \(it says 4,3,2\)"):
        vm.read(tmp_path / "a.hdr")
    assert vm.read(tmp_path / "a.hdr", spacing=(4, 3, 2)).spacing == (4, 3, 2)
    image = vm.read(tmp_path / "a.img", like=vm.asimage(VOLUME, affine=oblique(0)))
    image = pickle.loads(pickle.dumps(image))
    np.testing.assert_allclose(image, nib.load(tmp_path / "a.hdr").get_fdata().T, rtol=1e-6)
    assert_close(image.affine, oblique(0))


@pytest.mark.parametrize("world", ["LPS", "RAS"])
def test_displacement_fields_warp_as_in_itk(tmp_path, world):
    rng = np.random.default_rng(0)
    moving = vm.asimage(rng.random((6, 7, 8), "float32"), affine=oblique(3))
    field = sitk.GetImageFromArray(rng.uniform(-0.5, 0.5, (6, 7, 8, 3)))
    field.CopyInformation(moving.to_sitk())
    sitk.WriteImage(field, tmp_path / "theirs.nii.gz")
    if world == "RAS":
        lps = nib.load(tmp_path / "theirs.nii.gz")
        lps.header.set_intent("displacement vector")
        ras = nib.Nifti1Image(lps.get_fdata() * [-1, -1, 1], None, lps.header)
        nib.save(ras, tmp_path / "theirs.nii.gz")
    ours = vm.read(tmp_path / "theirs.nii.gz")
    assert_same_bits(ours, sitk.GetArrayFromImage(field))

    vm.write(ours, tmp_path / "ours.nii.gz")
    transform = sitk.DisplacementFieldTransform(sitk.ReadImage(tmp_path / "ours.nii.gz"))
    warped = sitk.GetArrayFromImage(sitk.Resample(moving.to_sitk(), transform))
    inside = np.s_[1:-1, 1:-1, 1:-1]
    assert_close(np.asarray(vm.warp(moving, ours))[inside], warped[inside])


@pytest.fixture
def rich(tmp_path):
    """A map of t values in MNI space, which remembers where it lay in the scanner."""
    image = nib.Nifti1Image(noise((2, 3, 4, 5), "int16").T, None, nib.Nifti1Header(endianness=">"))
    header = image.header
    header.set_data_dtype("int16")
    image.set_qform(oblique(4), "scanner")
    image.set_sform(oblique(5), "mni")
    header.set_intent("t test", (12,), "faces")
    header.set_xyzt_units("mm", "msec")
    header.set_dim_info(0, 1, 2)
    header["descrip"], header["cal_max"], header["toffset"] = b"caf\xe9", 9, 250
    header["slice_code"], header["slice_end"], header["slice_duration"] = 1, 2, 40
    header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"kept"))
    header.extensions.append(nib.nifti1.Nifti1Extension(0, b"PatientName"))
    nib.save(image, tmp_path / "rich.nii")
    return tmp_path / "rich.nii"


@pytest.mark.parametrize("name", ["b.nii.gz", "b.hdr"])
def test_a_converted_file_keeps_its_header(rich, name):
    vm.write(pickle.loads(pickle.dumps(vm.read(rich))), rich.with_name(name))
    old, new = nib.load(rich).header, nib.load(rich.with_name(name)).header
    for field in set(old.keys()) - {"magic", "vox_offset"}:
        np.testing.assert_array_equal(new[field], old[field], field)
    assert [extension.content for extension in new.extensions] == [b"kept"]


def test_a_result_keeps_what_is_still_true_of_it(rich):
    def written(image):
        vm.write(image, rich.with_name("b.nii"))
        return nib.load(rich.with_name("b.nii")).header

    mask = written(vm.read(rich) > 0)
    assert (mask["intent_code"], mask["cal_max"], len(mask.extensions)) == (0, 0, 0)
    assert (mask["slice_duration"], mask["descrip"]) == (40, b"caf\xe9")
    there, here = sitk.ReadImage(rich), sitk.ReadImage(rich.with_name("b.nii"))
    assert_close(affine_of(here[..., 0]), affine_of(there[..., 0]))
    part = written(vm.read(rich)[:, 1:])
    assert (part["slice_code"], part["descrip"]) == (0, b"caf\xe9")
    assert_close(part.get_qform(), part.get_sform())
    assert written(vm.read(rich)[::-1])["toffset"] == 0


@pytest.mark.parametrize("size", [0, -16, 2**31 - 16])
def test_a_damaged_extension_does_not_hide_the_pixels(read_bytes, size):
    header = nifti_bytes(vox_offset=384)[:348]
    extension = np.array([1, size, 6, *[0] * 6], "<i4").tobytes()
    assert_same_bits(read_bytes(header + extension + VOLUME.tobytes()), VOLUME)


@pytest.fixture(scope="module")
def large():
    """Enough for the decoder to share out, with parts that shrink and parts that cannot."""
    array = noise((42, 501, 503), "uint16")
    array[2:] //= 256
    array[20:25] = 0
    return array


def test_large_files_are_one_gzip_member(tmp_path, large):
    vm.write(large, tmp_path / "a.nii.gz")
    member = zlib.decompressobj(wbits=31)
    assert member.decompress((tmp_path / "a.nii.gz").read_bytes())[352:] == large.tobytes()
    assert (member.eof, member.unused_data) == (True, b"")
    assert_same_bits(vm.read(tmp_path / "a.nii.gz"), large)


@pytest.mark.parametrize("member", [997, 9_000_000, 2**30])
def test_large_files_of_other_writers(read_bytes, large, member):
    plain = nifti_bytes(large)
    parts = [gzip.compress(plain[i : i + member], 1) for i in range(0, len(plain), member)]
    assert_same_bits(read_bytes(b"".join(parts)), large)
    with pytest.raises(OSError, match="truncated"):
        np.asarray(read_bytes(b"".join(parts[:-1]) or gzip.compress(plain[:-1], 1)))


@pytest.mark.parametrize("slices", [6, 11])
def test_files_that_are_just_long_enough_to_share_out(read_bytes, large, slices):
    assert_same_bits(read_bytes(gzip.compress(nifti_bytes(large[:slices]), 1)), large[:slices])


def test_a_file_whose_start_is_copied_to_its_end(read_bytes, large):
    """A decoder that begins in mid-file never gets the margin right, and must not be trusted."""
    framed = large.copy()
    framed[..., :20] = np.arange(1000, 1020)
    assert_same_bits(read_bytes(gzip.compress(nifti_bytes(framed), 1)), framed)


def test_a_flipped_bit_is_noticed(tmp_path, read_bytes, large):
    vm.write(large, tmp_path / "ours.nii.gz")
    for whole in [(tmp_path / "ours.nii.gz").read_bytes(), gzip.compress(nifti_bytes(large), 1)]:
        for position in [1000, len(whole) // 2, len(whole) - 6]:
            damaged = bytearray(whole)
            damaged[position] ^= 4
            with pytest.raises(OSError, match="is damaged"):
                np.asarray(read_bytes(damaged))


def test_bytes_do_not_depend_on_the_threads(tmp_path, cli, large):
    vm.write(large, tmp_path / "all.nii.gz")
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    copy = [cli, "read", "all.nii.gz", "!", "write"]
    subprocess.run([*one_core, *copy, "one.nii.gz"], cwd=tmp_path, check=True)
    subprocess.run([*copy, "all.nii.gz"], cwd=tmp_path, check=True)
    assert (tmp_path / "one.nii.gz").read_bytes() == (tmp_path / "all.nii.gz").read_bytes()


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize(("dtype", "channels"), [("int16", 1), ("uint8", 3), ("float32", 3)])
def test_tiles_give_the_bytes_that_the_whole_gives(tmp_path, name, dtype, channels):
    image = vm.asimage(noise((9, 301, 203, channels), dtype), axes="zyxc", spacing=1)
    vm.write(image, tmp_path / name)
    vm.write(vm.dilate(image, 1), tmp_path / f"whole {name}")
    with vm.use(memory="2MB"):
        vm.write(vm.dilate(vm.read(tmp_path / name), 1), tmp_path / name)
    assert (tmp_path / name).read_bytes() == (tmp_path / f"whole {name}").read_bytes()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_regions_of_big_endian_vectors(read_bytes, pack):
    array = noise((3, 2, 5, 101, 203), "int32")
    header = nib.Nifti1Header(endianness=">")
    header.set_data_dtype(array.dtype)
    contents = pack(nib.Nifti1Image(array.T, RAS, header).to_bytes())
    box = np.s_[1:, 1:4, 7:99:3, 50:, 1:]
    with vm.use(memory="2MB"):
        assert_same_bits(read_bytes(contents)[box], np.moveaxis(array, 0, -1)[box])


@pytest.mark.parametrize("memory", ["2MB", "250MB"])
def test_a_decoded_file_may_exceed_the_budget(tmp_path, large, memory):
    """The larger budget has room for several decoders, but not for the pixels."""
    array = np.concatenate([large] * 5)
    vm.write(vm.asimage(array, copy=False), tmp_path / "a.nii.gz")
    with vm.use(memory=memory):
        assert_same_bits(vm.read(tmp_path / "a.nii.gz")[:, ::50], array[:, ::50])


@pytest.mark.parametrize("kind", ["mask", "labels", "smooth", "noisy"])
def test_files_are_about_as_small_as_the_peers(tmp_path, kind):
    z, y, x = np.ogrid[:12, :256, :256]
    waves = 300 * (np.sin(z / 31) + np.sin(y / 38) + np.sin(x / 45)) + 2000
    array = {
        "mask": (waves > 2200).astype("uint8"),
        "labels": (waves // 100).astype("int32"),
        "smooth": waves.astype("uint16"),
        "noisy": (waves + np.random.default_rng(0).normal(0, 60, waves.shape)).astype("int16"),
    }[kind]
    paths = [tmp_path / f"{name}.nii.gz" for name in ("ours", "nibabel", "itk")]
    vm.write(array, paths[0])
    nib.save(nib.Nifti1Image(array.T, RAS), paths[1])
    sitk.WriteImage(sitk.GetImageFromArray(array), paths[2])
    assert_same_bits(sitk.GetArrayFromImage(sitk.ReadImage(paths[0])), array)
    ours, *theirs = [path.stat().st_size for path in paths]
    assert ours <= 1.1 * min(theirs)


@pytest.mark.parametrize("seed", range(40))
def test_zlib_inflates_whatever_is_packed(tmp_path, seed):
    """Runs, noise and repeats at every distance, with rows on both sides of deflate's window."""
    rng = np.random.default_rng(seed)
    dtype = rng.choice(["uint8", "int16", "float32", "int64"])
    shape = (rng.integers(1, 40), rng.choice([1, 7, 300, 4096, 8193, 32767]))
    count = shape[0] * shape[1]
    runs = rng.geometric(0.5 ** (seed % 9), count // 2 ** (seed % 9) * 2 + 50)
    # Lopsided counts ask for codes of more than deflate's 15 bits.
    flat = np.resize(np.repeat(rng.geometric(0.4, len(runs)), runs), count).astype(dtype)
    for start, other, length in rng.integers(0, count, (6, 3)):
        part = noise(length // 3 + 1, dtype) if start % 3 == 0 else flat[other:][:length].copy()
        flat[start : start + len(part)] = part[: count - start]
    vm.write(flat.reshape(shape), tmp_path / "a.nii.gz")
    assert gzip.decompress((tmp_path / "a.nii.gz").read_bytes())[352:] == flat.tobytes()
    assert_same_bits(vm.read(tmp_path / "a.nii.gz"), flat.reshape(shape))


@pytest.mark.exhaustive
def test_more_than_four_gigabytes(tmp_path):
    mask = np.zeros((1025, 2048, 2048), "uint8")
    mask[-1, -2, -3] = 7
    vm.write(vm.asimage(mask, copy=False), tmp_path / "a.nii.gz")
    assert_same_bits(vm.read(tmp_path / "a.nii.gz")[-1], mask[-1])
