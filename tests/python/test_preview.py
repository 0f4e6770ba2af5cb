import numpy as np
import pytest
from PIL import Image

import voxmill as vm
from support import assert_same_bits, everywhere, noise

GAP = 8


@pytest.fixture
def draw(tmp_path):
    def draw(image, **options):
        vm.preview(image, tmp_path / "a.png", **options)
        return np.asarray(Image.open(tmp_path / "a.png"))

    return draw


def is_coloured(picture):
    return np.ptp(picture, axis=-1) > 0


def test_three_middle_slices_are_upright(draw):
    volume = noise((16, 16, 16), "uint8")
    picture = draw(vm.asimage(volume, spacing=1), size=16, low=0, high=255)[..., 0]
    axial, coronal, sagittal = (picture[:, i * (16 + GAP) :][:, :16] for i in range(3))
    assert_same_bits(axial, volume[8])
    assert_same_bits(coronal, volume[::-1, 8])
    assert_same_bits(sagittal, volume[::-1, :, 8])


def test_slices_are_true_to_spacing(draw):
    z, y, x = np.ogrid[-10:11, -25:26, -50:51]
    ball = (5 * z) ** 2 + (2 * y) ** 2 + x**2 < 38**2
    picture = draw(vm.asimage(ball, spacing=[5, 2, 1]), size=105)[..., 0] == 255
    assert picture.shape == (105, 101 + 101 + 102 + 2 * GAP)
    for panel in np.array_split(picture, 3, axis=1):
        assert panel.any(axis=0).sum() == pytest.approx(75, abs=1)
        assert panel.any(axis=1).sum() == pytest.approx(75, abs=1)


@pytest.mark.parametrize("order", ["zyx", "zxy", "yzx", "yxz", "xzy", "xyz"])
def test_the_order_of_storage_does_not_show(draw, order):
    upright = vm.asimage(noise((5, 7, 9), "int16"), spacing=[4, 2, 2])
    flipped = upright[::-1, :, ::-1]
    stored = vm.asimage(
        np.asarray(flipped).transpose(["zyx".index(axis) for axis in order]),
        affine=flipped.affine[:, [*("xyz".index(axis) for axis in reversed(order)), 3]],
    )
    assert_same_bits(draw(stored, size=20), draw(upright, size=20))


def test_a_photograph_is_drawn_as_it_is(draw):
    photograph = noise((2, 20, 32, 3), "uint8") // 2
    assert_same_bits(draw(vm.asimage(photograph, axes="tyxc"), size=32), photograph[0])


def test_the_window_ignores_outliers(draw):
    ramp = np.tile(np.linspace(-1, 1, 64, dtype="float32"), (64, 1))
    ramp[0, :3] = [1e30, np.nan, -np.inf]
    picture = draw(ramp, size=64)[..., 0]
    np.testing.assert_allclose(picture[1], np.linspace(0, 255, 64), atol=0.51)
    assert picture[0, :3].tolist() == [255, 0, 0]


def test_flat_images_and_lines(draw):
    assert (draw(np.ones((4, 4), "bool")) == 255).all()
    assert (draw(np.full((4, 4), np.nan)) == 0).all()
    assert draw(np.arange(9.0)).shape == (32, 512, 3)


def test_slices_go_through_the_overlay(draw):
    volume, mask = noise((32, 32, 32), "uint8"), np.zeros((32, 32, 32), "bool")
    mask[2:5, 25:29, 3:8] = True
    picture = everywhere(draw, volume, overlay=mask, size=32)
    assert is_coloured(picture).sum() == 4 * 5 + 3 * 5 + 3 * 4
    assert_same_bits(is_coloured(picture)[:, :32], mask[3])


def test_labels_have_a_colour_each(draw):
    labels = np.arange(16, dtype="int32").repeat(16).reshape(16, 16)
    picture = draw(vm.asimage(labels, labels=True), size=16)
    assert len(np.unique(picture.reshape(-1, 3), axis=0)) == 16
    assert_same_bits(is_coloured(picture), labels > 0)


def test_refusals(draw, tmp_path):
    volume = vm.asimage(np.zeros((3, 4, 5), "uint8"), spacing=1)
    for options, cause in [
        ({"overlay": np.zeros((3, 4, 6), "bool")}, "3x4x6"),
        ({"overlay": vm.asimage(np.zeros((3, 4, 5), "bool"), spacing=2)}, "preview: "),
        ({"low": 2, "high": 1}, "high is 1"),
        ({"size": 1}, "size is 1"),
    ]:
        with pytest.raises(ValueError, match=cause):
            draw(volume, **options)
    with pytest.raises(ValueError, match="nothing to draw"):
        draw(np.zeros((40, 0, 0)))
    with pytest.raises(ValueError, match=r"\.png"):
        vm.preview(volume, tmp_path / "a.nii")
    assert not list(tmp_path.iterdir())
