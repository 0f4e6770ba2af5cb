"""What becomes of a FITS file's cards and WCS. astropy says where each pixel lies."""

import pickle

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

import voxmill as vm
from support import noise

pytestmark = pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")

SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 250.4, "CRVAL2": 36.5}
SKY |= {"CRPIX1": 10.5, "CRPIX2": -3.25}
STEPS = {"CDELT1": -0.01, "CDELT2": 0.02}
CD = {"CD1_1": -0.01, "CD1_2": 0.003, "CD2_1": 0.004, "CD2_2": 0.02}
SIP = {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "A_ORDER": 2, "B_ORDER": 2}
SIP |= {"A_2_0": 1e-3, "A_1_1": -2e-3, "B_0_2": 3e-3, "B_2_0": 1e-3}
SYSTEMS = {
    "cdelt": SKY | STEPS,
    "crota": SKY | STEPS | {"CROTA2": 25.0},
    "cd": SKY | CD,
    "pc": SKY | STEPS | {"PC1_2": 0.3, "PC2_1": -0.2},
    "old pc": SKY | STEPS | {"PC001002": 0.3, "PC002001": -0.2},
    "sip": SKY | CD | SIP,
}
SPECTRUM = {"CTYPE3": "FREQ", "CUNIT3": "Hz", "CRVAL3": 1.4e9, "CDELT3": 1e5, "CRPIX3": 2.0}


@pytest.fixture
def opened(tmp_path):
    def open_with(cards, array=None):
        array = noise((24, 30), "float32") if array is None else array
        fits.writeto(tmp_path / "in.fits", array, fits.Header(cards), checksum=True, overwrite=True)
        return vm.read(tmp_path / "in.fits")

    return open_with


@pytest.fixture
def written(tmp_path):
    def header_of(image, name="out.fits"):
        vm.write(image, tmp_path / name)
        with fits.open(tmp_path / name) as hdus:
            hdus.verify("exception")
            return hdus[-1].header

    return header_of


def world(header, *pixels, key=" "):
    return np.array(WCS(fits.Header(header), key=key).all_pix2world(*pixels, 0))


@pytest.mark.parametrize(
    "step",
    [
        lambda a: vm.gaussian(a, 1),
        lambda a: 2 - a * 3,
        lambda a: vm.asimage(np.ones(a.shape, "float32")) + a,
        lambda a: a > 0,
        lambda a: vm.label(a > 0),
        lambda a: vm.watershed(a, vm.label(a > 100)),
        lambda a: vm.distance(a > 0),
        lambda a: vm.split_touching(a > 0),
        lambda a: vm.vesselness(a, 1),
        lambda a: vm.non_local_means(a, h=1, mode="constant"),
        lambda a: vm.median(a, 1).compute(),
        lambda a: pickle.loads(pickle.dumps(a[::-1] + 1))[::-1],
    ],
)
def test_cards_survive_a_step_that_keeps_the_grid(opened, written, step):
    cards = SYSTEMS["sip"] | {"OBJECT": "it's M13 " * 12, "HIERARCH ESO DET GAIN": 1.5}
    image = opened(cards | {"DATAMAX": 9.0, "HISTORY": "flat"}, noise((24, 30), "uint16"))
    header = written(step(image - 30000.0))
    assert {key: header[key] for key in cards} == cards | {"OBJECT": cards["OBJECT"].rstrip()}
    assert list(header["HISTORY"]) == ["flat"]
    assert not {"DATAMAX", "CHECKSUM", "DATASUM", "BZERO"} & set(header)


@pytest.mark.parametrize("name", ["out.fits.gz", "out.fits.fz"])
def test_cards_survive_compression(opened, written, tmp_path, name):
    cards = SYSTEMS["cd"] | {"BUNIT": "Jy"}
    assert cards.items() <= dict(written(opened(cards), name)).items()
    header = written(vm.read(tmp_path / name) > 0)
    assert set(header) == {"SIMPLE", "BITPIX", "NAXIS", "NAXIS1", "NAXIS2", *SYSTEMS["cd"]}


@pytest.mark.parametrize("inherit", [{"INHERIT": True}, {}])
def test_primary_cards_are_inherited(tmp_path, written, inherit):
    first = fits.PrimaryHDU(header=fits.Header({"TELESCOP": "HST", "FILTER": "V", "CDELT1": 5.0}))
    own = fits.Header(SYSTEMS["cd"] | inherit | {"FILTER": "B"})
    fits.HDUList([first, fits.ImageHDU(noise((3, 4), "int16"), own)]).writeto(tmp_path / "a.fits")
    header = written(vm.read(tmp_path / "a.fits"))
    assert (header["TELESCOP"], header["FILTER"], header.count("FILTER")) == ("HST", "B", 1)
    assert not {"XTENSION", "INHERIT", "PCOUNT", "CDELT1"} & set(header)


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize(
    "step",
    [
        lambda a: a[3:20, 5:],
        lambda a: a[::-1, 20:2:-3],
        lambda a: vm.bin(a, [2, 3]),
        lambda a: vm.resample(vm.flip(a, axes="x"), shape=[40, 37])[2:-2, 2:-2],
        lambda a: vm.pad(a, 4)[5:-6, 7:-4],
    ],
)
def test_the_wcs_moves_with_the_grid(opened, written, system, step):
    second = {"CTYPE1B": "U", "CTYPE2B": "V", "CRPIX1B": 3.0, "CDELT1B": 2.0, "CDELT2B": 0.5}
    cards = SYSTEMS[system] | second | {"LTV1": 4.0, "DATASEC": "[1:30,1:24]"}
    # Each pixel holds its own position, and so tells where it came from.
    y, x = (np.asarray(step(opened(cards, ramp))) for ramp in np.indices((24, 30), "float64"))
    header = written(step(opened(cards)))
    rows, columns = np.indices(x.shape)
    # astropy would apply SIP to the second system too.
    for key in " " if system == "sip" else " B":
        np.testing.assert_allclose(
            world(header, columns, rows, key=key), world(cards, x, y, key=key), rtol=0, atol=1e-6
        )
    np.testing.assert_allclose(
        (columns + 1 - header["LTV1"]) / header["LTM1_1"], x + 1 - 4, atol=1e-6
    )
    assert "DATASEC" not in header


def test_binned_labels_and_swapped_axes_keep_their_places(opened, written):
    cards = SYSTEMS["cd"]
    header = written(vm.bin(vm.label(opened(cards) > 0), 2))
    np.testing.assert_allclose(world(header, 3, 4), world(cards, 6.5, 8.5), rtol=1e-13)
    header = written(vm.asimage(opened(cards)[1:], axes="xy"))
    np.testing.assert_allclose(world(header, 3, 4)[::-1], world(cards, 4, 4), rtol=1e-13)


def test_parts_of_a_cube(opened, written):
    cards = SYSTEMS["cdelt"] | SPECTRUM | {"CTYPE4": "STOKES", "CRVAL4": 1.0, "CRPIX4": 1.0}
    cube = opened(cards, noise((1, 6, 8, 9), "float32"))
    expected = world(cards, 2, 3, 4, 0)
    np.testing.assert_allclose(world(written(cube[0, 4]), 2, 3, 0, 0), expected, rtol=1e-13)
    header = written(cube[0, :, 3])
    np.testing.assert_allclose(world(header, 2, 4, 0, 0)[[0, 2, 1, 3]], expected, rtol=1e-13)
    header = written(vm.project(cube, "sum"))
    assert "FREQ" not in header.values()
    np.testing.assert_allclose(world(header, 2, 3, 0), expected[[0, 1, 3]], rtol=1e-13)


@pytest.mark.parametrize(
    "step",
    [
        lambda a: vm.rotate(a, angle=30),
        lambda a: vm.transform(a, [[1, 0, 2], [0, 1, 0]])[1:],
        lambda a: vm.project(a, axis="x"),
        lambda a: vm.stack([a, a], axis="y"),
        lambda a: vm.asimage(a, axes="xy"),
    ],
)
def test_a_wcs_that_cannot_follow_is_left_out(opened, written, step):
    with pytest.warns(UserWarning, match="the WCS is left out"):
        header = written(step(opened(SYSTEMS["sip"] | {"OBJECT": "M13"})))
    assert header["OBJECT"] == "M13"
    assert not set(SYSTEMS["sip"]) & set(header)


@pytest.mark.parametrize("kind", ["Lookup", "LOOKUP"])
def test_no_card_names_a_table_that_is_not_written(opened, written, kind):
    image = opened(SYSTEMS["sip"] | {"CPDIS1": kind, "DP1.EXTVER": 1})
    with pytest.warns(UserWarning, match="tables in other HDUs"):
        header = written(image[2:])
    assert "CPDIS1" not in header
    np.testing.assert_allclose(world(header, 3, 4), world(SYSTEMS["sip"], 3, 6), rtol=1e-13)


@pytest.mark.parametrize("key", [np.s_[:], np.s_[2], np.s_[:, 1], np.s_[::-1, 1, 2]])
@pytest.mark.parametrize("seed", range(3))
def test_geometry_is_a_linear_wcs(tmp_path, written, key, seed):
    affine = np.diag([0.5, -0.7, 2, 1])
    affine[:3] += np.random.default_rng(seed).normal(size=(3, 4)) * (
        [0, 0, 0, 9] if seed == 0 else 1
    )
    image = vm.asimage(noise((3, 4, 5), "int16"), affine=affine, unit="um")[key]
    wcs = WCS(written(image))
    back = vm.read(tmp_path / "out.fits")
    assert (back.axes, back.unit) == (image.axes, "um")
    np.testing.assert_array_equal(back.affine, image.affine)
    names = [name.lower() for name in wcs.wcs.ctype]
    index = {"x": 1, "y": 2, "z": 3}
    place = dict(zip("xyz", (image.affine @ [1, 2, 3, 1])[:3], strict=True))
    found = wcs.all_pix2world([[index[name] for name in names]], 0)[0]
    np.testing.assert_allclose(found, [place[name] for name in names], rtol=1e-12)


def test_a_time_step_comes_back(tmp_path, written):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W2 H2 F4:1 Cmono\n" + b"FRAME\nabcd" * 3)
    header = written(vm.read(tmp_path / "a.y4m"))
    assert (header["CTYPE3"], header["CDELT3"]) == ("TIME", 0.25)
    assert vm.read(tmp_path / "out.fits").time_step == 0.25


def test_lengths_calibrate_and_angles_do_not(opened, written, tmp_path):
    assert opened(SYSTEMS["cd"]).unit is None
    assert opened({"CTYPE1": "WAVE", "CUNIT1": "nm", "CUNIT2": "mm"}).unit is None
    cards = {"CUNIT1": "mm", "CUNIT2": "um", "CDELT1": 0.5, "CDELT2": 250.0, "CRPIX1": 3.0}
    image = opened(cards | {"CTYPE1": "DETX"})
    assert (image.spacing, image.unit, image.affine[0, 3]) == ((0.25, 0.5), "mm", -1)
    assert written(image[:, ::2])["CTYPE1"] == "DETX"
    assert written(vm.asimage(image, spacing=2))["CDELT1"] == 2

    header = written(vm.asimage(opened(SYSTEMS["cd"]), spacing="9um"))
    assert (header["CTYPE1"], header["CDELT1V"]) == ("RA---TAN", 9)
    assert vm.read(tmp_path / "out.fits").spacing == (9, 9)
