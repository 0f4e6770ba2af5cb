"""The measurements of `voxmill.ndimage` by label, against SciPy's."""

import numpy as np
import pytest
import scipy.ndimage

from support import noise, sampled
from voxmill import ndimage

NAMES = "sum_labels mean variance standard_deviation minimum maximum center_of_mass".split()
POSITIONS = ["minimum_position", "maximum_position", "extrema"]
SHAPES = [(40,), (9, 11), (4, 5, 6), (3, 2, 4, 5), (2, 3, 2, 3, 4)]
INDICES = [None, 2, 0, [3, 1, 3, 99], [0, 2], [[1, 2], [4, 0]], []]


def assert_like_scipy(name, *arguments):
    ours = getattr(ndimage, name)(*arguments)
    with np.errstate(all="ignore"):
        theirs = getattr(scipy.ndimage, name)(*arguments)
    assert type(ours) is type(theirs)
    for one, other in zip(ours, theirs, strict=True) if name == "extrema" else [(ours, theirs)]:
        assert np.shape(one) == np.shape(other)
        assert np.asarray(one).dtype == np.asarray(other).dtype
        np.testing.assert_allclose(one, other, rtol=1e-5)


@pytest.mark.parametrize("index", INDICES, ids=str)
@pytest.mark.parametrize(
    ("shape", "dtype", "kind"),
    sampled(SHAPES, ["int16", "int32", "float32", "float64"], ["int8", "uint64", "float32"]),
)
def test_groups_are_scipys(rng, shape, dtype, kind, index):
    # SciPy's order among equal extremes is that of an unstable sort, so the values differ.
    values = rng.permutation(np.prod(shape)).reshape(shape).astype(dtype)
    labels = rng.integers(0, 5, shape).astype(kind)
    is_flat = index is None or np.ndim(index) == 0 or np.shape(index)[1:] == ()
    for name in NAMES + POSITIONS if is_flat else NAMES[:-1]:
        assert_like_scipy(name, values, labels, index)


def test_labels_broadcast_and_may_be_negative_huge_or_fractions(rng):
    values = noise((6, 7), "float64")
    for choices in [[-3, 0, 2**40, 5], [0.25, 0.5, 0, -1.5]]:
        labels = rng.choice(choices, 7)
        for name in NAMES:
            assert_like_scipy(name, values, labels, choices)
            assert_like_scipy(name, values, labels, None)


def test_nan_spoils_its_own_group_only():
    values, labels = np.array([1, np.nan, 2, 4]), [1, 1, 2, 2]
    for name in NAMES:
        found = np.ravel(getattr(ndimage, name)(values, labels, [1, 2]))
        assert np.isnan(found).tolist() == [True, False], name
    assert ndimage.minimum_position(values, labels, [1, 2]) == [(1,), (2,)]


def test_the_first_of_equal_extremes_counts():
    values = np.array([[0, 1, 1], [1, 0, 1]], bool)
    assert ndimage.extrema(values) == (False, True, (0, 0), (0, 1))
    assert ndimage.maximum_position(values, [[1], [2]], [1, 2]) == [(0, 1), (1, 0)]


def test_an_empty_group_has_no_extreme():
    with pytest.raises(ValueError, match=r"minimum: .*empty"):
        ndimage.minimum([1, 2], [1, 1], 2)


@pytest.mark.parametrize("shape", [(), *SHAPES])
def test_find_objects(rng, shape):
    labels = rng.integers(-2, 60, shape) * (rng.random(shape) < 0.7)
    for most in [0, 7, 70]:
        assert ndimage.find_objects(labels, most) == scipy.ndimage.find_objects(labels, most)
