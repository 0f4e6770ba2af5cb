"""The interpolation of `voxmill.ndimage`, in the cases that SciPy's own tests leave out."""

import numpy as np
import pytest
from scipy import ndimage as theirs

from support import noise
from voxmill import ndimage as ours

MODES = ["constant", "grid-constant", "nearest", "reflect", "mirror", "wrap", "grid-wrap"]


def assert_agrees(name, *args, atol=1e-4, **options):
    result, expected = (getattr(module, name)(*args, **options) for module in (ours, theirs))
    assert result.dtype == expected.dtype
    assert result.flags.c_contiguous
    np.testing.assert_allclose(result, expected, rtol=0, atol=atol)


@pytest.mark.parametrize("prefilter", [True, False])
@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.parametrize("mode", MODES)
def test_every_mode_and_order(mode, order, prefilter, rng):
    options = {"mode": mode, "order": order, "prefilter": prefilter, "cval": 7.5}
    array = noise((13, 15, 40), "float64")
    assert_agrees("map_coordinates", array, rng.uniform(-45, 60, (3, 2, 3, 4, 50)), **options)
    assert_agrees(
        "affine_transform", array, np.eye(3) + rng.normal(0, 0.1, (3, 3)), -1.3, **options
    )
    assert_agrees("shift", array, (0, 2, -3.3), **options)
    assert_agrees("rotate", array.astype("float32"), 21, (0, 2), atol=4e-4, **options)


@pytest.mark.parametrize(
    "factors", [(1, 1.5, 0.7, 2), (1.5, 0.7, 2, 1), (2, 1, 1, 1.3), (1, 1, 1, 1)]
)
def test_axes_that_stay_may_be_anywhere(factors):
    array = noise((4, 6, 7, 5), "float64")
    assert_agrees("zoom", array, factors, mode="mirror")
    assert_agrees("zoom", array, factors, mode="nearest", order=1, grid_mode=True)


@pytest.mark.parametrize("order", [2, 3, 4, 5])
@pytest.mark.parametrize("mode", MODES)
def test_spline_filter(mode, order):
    assert_agrees("spline_filter", noise((50, 60), "float64"), order, mode=mode, atol=1e-9)


def test_the_output_may_be_the_input():
    array = noise((30, 40), "float32")
    expected = ours.shift(array, 2.5, order=1)
    assert ours.shift(array, 2.5, output=array, order=1) is array
    np.testing.assert_array_equal(array, expected)


def test_empty_arrays():
    assert ours.zoom(np.zeros((0, 4)), 2).shape == (0, 8)
    assert ours.shift(np.zeros((3, 0)), 1, mode="nearest").shape == (3, 0)
    assert ours.map_coordinates(np.ones((3, 4)), np.zeros((2, 0))).shape == (0,)


def test_refusals():
    with pytest.raises(NotImplementedError, match="zoom: order is 2, but must be 0, 1 or 3"):
        ours.zoom(np.ones((3, 4)), 2, order=2)
    with pytest.raises(NotImplementedError, match="along 4 axes, but must be along 3 at most"):
        ours.shift(np.ones((2, 2, 2, 2)), 0.5)
