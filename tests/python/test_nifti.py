import gzip
import os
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


def test_frame_and_time_step_pass_through(read_bytes, tmp_path):
    pixdim = [1, 2, 2, 2, 1500, 1, 1, 1]
    contents = nifti_bytes(np.stack([VOLUME] * 2), qform_code=4, pixdim=pixdim, xyzt_units=2 | 16)
    vm.write(read_bytes(contents) + 1, tmp_path / "b.nii")
    header = nib.load(tmp_path / "b.nii").header
    assert header.get_value_label("sform_code") == "mni"
    assert (header.get_zooms(), header.get_xyzt_units()) == ((2, 2, 2, 1500), ("mm", "msec"))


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


def test_a_mask_is_no_larger_than_nibabel_makes_it(tmp_path):
    z, y, x = np.ogrid[-50:50, -128:128, -128:128]
    mask = (4 * z**2 + y**2 + x**2 < 90**2).astype("uint8")
    vm.write(mask, tmp_path / "ours.nii.gz")
    nib.save(nib.Nifti1Image(mask.T, RAS), tmp_path / "theirs.nii.gz")
    assert (tmp_path / "ours.nii.gz").stat().st_size <= (tmp_path / "theirs.nii.gz").stat().st_size


@pytest.mark.exhaustive
def test_more_than_four_gigabytes(tmp_path):
    mask = np.zeros((1025, 2048, 2048), "uint8")
    mask[-1, -2, -3] = 7
    vm.write(vm.asimage(mask, copy=False), tmp_path / "a.nii.gz")
    assert_same_bits(vm.read(tmp_path / "a.nii.gz")[-1], mask[-1])
