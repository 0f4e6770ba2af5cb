import re
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile

import samples
from installing import ROOT, Environment, run

# What every manylinux system has.
SYSTEM = re.compile(r"ld-linux|linux-vdso|lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+|z)\.so")


def test_it_works(from_wheel):
    from_wheel.check()


def test_a_module_is_loaded_only_when_its_format_is_read(from_wheel):
    samples.write_all(from_wheel.folder)
    printed = from_wheel.python(
        """if True:
        import numpy as np, pathlib, voxmill as vm
        vm.write(np.ones((2, 2), "uint8"), "ones.nii")
        for name in ("ones.nii", "rice.fits", "ls.dcm"):
            total = np.asarray(vm.read(name)).sum()
            maps = pathlib.Path("/proc/self/maps").read_text()
            print(total, *(word for word in ("cfitsio", "gdcm", "libcurl") if word in maps))
        """
    )
    total = samples.RAMP.sum()
    assert printed.splitlines() == ["4", f"{total} cfitsio", f"{total} cfitsio gdcm"]


def test_it_is_small(wheel):
    assert wheel.stat().st_size < 16e6


def test_it_needs_no_library_of_this_system(from_wheel):
    (package,) = from_wheel.folder.glob("lib/python*/site-packages/voxmill")
    for file in (package / "voxmill", *package.glob("*.so")):
        for line in run("ldd", file).splitlines():
            assert str(from_wheel.folder) in line or SYSTEM.search(line), line


def test_each_bundled_library_has_its_notice(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    libraries = {
        re.split(r"-[0-9a-f]{8}|\.so", Path(name).name)[0] for name in files if ".libs/lib" in name
    }
    notices = {Path(name).name: text for name, text in files.items() if "/licenses/" in name}
    assert {"libtiff", "libtbb", "libgdcmMSFF", "libcfitsio"} <= libraries
    for name in (libraries - {"libabsent"}) | {"nanobind", "libcli11-dev", "LICENSE"}:
        assert b"copyright" in notices[name].lower()


def test_it_holds_nothing_of_jbig_kit(from_wheel):
    files = list(from_wheel.folder.glob("lib/*/*/voxmill*/*.so*"))
    assert len(files) > 10
    # A function that only the real library has.
    assert not [file for file in files if b"jbg_split_planes" in file.read_bytes()]


def test_a_library_under_the_gpl_is_refused():
    refuse_others = runpy.run_path(ROOT / "tools" / "wheel" / "licences.py")["refuse_others"]
    refuse_others(["libtiff-0a1b2c3d.so.6.0.0"])
    with pytest.raises(SystemExit, match="would hold libfftw3, libjbig, but"):
        refuse_others(["libtiff-0a1b2c3d.so.6", "libjbig-0a1b2c3d.so.0", "libfftw3-0a1b2c3d.so.3"])


@pytest.mark.parametrize("compression", ["lzw", "zlib", "zstd", "lzma", "lerc", "packbits"])
def test_the_other_codecs_of_tiff_are_there(from_wheel, compression):
    ramp = np.arange(256, dtype="uint8").reshape(16, 16)
    tifffile.imwrite(from_wheel.folder / "ramp.tif", ramp, compression=compression)
    assert str(ramp.sum()) in from_wheel.voxmill("read ramp.tif ! statistics").split()


def test_a_jbig_file_is_refused_by_name(from_wheel):
    path = from_wheel.folder / "fax.tif"
    tifffile.imwrite(path, np.ones((16, 16), bool))
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[0].tags["Compression"].overwrite(tifffile.COMPRESSION.JBIG)
    assert "JBIG" in from_wheel.voxmill("read fax.tif ! statistics", status=1)


@pytest.mark.exhaustive
def test_the_libraries_of_the_cuda_extra_are_found(wheel, tmp_path):
    environment = Environment(tmp_path)
    environment.install(f"{wheel}[cuda]")
    versions, maps = environment.python(
        "import voxmill; print(voxmill._core.nvidia_libraries(), open('/proc/self/maps').read(),"
        " sep='\\n')"
    ).split("\n", 1)
    assert re.fullmatch(r"NVRTC \d+\.\d+, cuFFT \d+\.\d+", versions)
    assert versions in environment.voxmill("selftest map")
    for name in ("libnvrtc.so.12", "libcufft.so.11"):
        assert re.search(f"{re.escape(str(environment.folder))}/.*/{name}", maps)
