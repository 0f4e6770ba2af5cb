"""The picture that a notebook shows."""

import numpy as np
import pytest

import voxmill as vm
from support import count, noise


class Huge:
    dtype = np.dtype("uint8")

    def __init__(self, *shape):
        self.shape, self.samples = shape, 0

    def __getitem__(self, key):
        part = np.zeros([each.stop - each.start for each in key], self.dtype)
        self.samples += part.size
        return part


@pytest.mark.parametrize("axes", ["zyx", "tyx", "yxc"])
def test_it_is_the_preview(axes, tmp_path):
    image = vm.gaussian(vm.asimage(noise((9, 20, 3), "uint16"), axes=axes), 1)
    vm.preview(image, tmp_path / "a.png")
    assert image._repr_png_() == (tmp_path / "a.png").read_bytes()


def test_of_a_huge_image_it_is_one_slice_or_nothing():
    source = Huge(10**7, 200, 200)
    image = vm.asimage(source)
    assert image._repr_png_().startswith(b"\x89PNG")
    assert source.samples == 200 * 200
    for costly in (image > vm.otsu(image), vm.asimage(Huge(10**6, 10**6))):
        assert count(costly._repr_png_) == 0
        assert costly._repr_png_() is None


def test_what_cannot_be_drawn_has_none(tmp_path):
    image = vm.asimage(noise((9, 20), "uint8"))
    vm.write(image, tmp_path / "a.nii")
    truncated = vm.read(tmp_path / "a.nii")
    (tmp_path / "a.nii").write_bytes(b"")
    for each in (vm.otsu(image), image[0], image[:0], truncated):
        assert each._repr_png_() is None
