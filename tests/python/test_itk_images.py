"""Images of the package `itk`, in and out."""

import numpy as np
import pytest

import voxmill as vm
from support import assert_same_bits, noise

itk = pytest.importorskip("itk")

# Its generated modules warn as they load.
pytestmark = pytest.mark.filterwarnings("ignore:builtin type:DeprecationWarning")


def placed(array, **options):
    image = itk.image_from_array(array, **options)
    rank = image.GetImageDimension()
    direction = np.eye(rank)
    direction[:2, :2] = [[0.6, -0.8], [0.8, 0.6]]
    image.SetDirection(itk.matrix_from_array(direction))
    image.SetSpacing([0.5, 2.0, 3.0][:rank])
    image.SetOrigin([-7.0, 11.0, 4.0][:rank])
    return image


@pytest.mark.parametrize(
    ("shape", "dtype", "axes"),
    [
        ((5, 6), "uint8", "yx"),
        ((4, 5, 6), "int16", "zyx"),
        ((5, 6, 3), "uint8", "yxc"),
        ((4, 5, 6, 2), "float32", "zyxc"),
    ],
)
def test_pixels_and_geometry_go_in_and_out(shape, dtype, axes):
    array = noise(shape, dtype)
    source = placed(array, is_vector="c" in axes)
    image = vm.asimage(source)
    assert (image.axes, image.unit) == (axes, "mm")
    assert_same_bits(image, array)
    rank = source.GetImageDimension()
    index = [3, 2, 1][:rank]
    point = tuple(source.TransformIndexToPhysicalPoint(index))
    np.testing.assert_allclose((image.affine @ [3, 2, rank - 2, 1])[:rank], point)

    result = image.to_itk()
    assert type(result) is type(source)
    assert_same_bits(itk.array_from_image(result), array)
    np.testing.assert_allclose(tuple(result.TransformIndexToPhysicalPoint(index)), point)


def test_a_step_takes_a_snapshot_whose_region_need_not_start_at_zero():
    source = placed(noise((4, 5, 6), "float32"))
    expected = vm.gaussian(itk.array_from_image(source), (1 / 3, 1 / 2, 2))
    source.SetRegions(itk.ImageRegion[3]([10, 20, 30], [6, 5, 4]))
    smooth = vm.gaussian(source, "1mm")
    source.FillBuffer(0)
    np.testing.assert_allclose(smooth, expected, atol=1e-3)
    first = source.TransformIndexToPhysicalPoint([10, 20, 30])
    np.testing.assert_allclose(smooth.affine[:3, 3], tuple(first))


def test_a_type_that_itk_lacks_is_refused():
    with pytest.raises(TypeError, match=r"int8 .* astype"):
        vm.asimage(noise((4, 5, 2), "int8"), axes="yxc").to_itk()
