"""`voxmill.ndimage` against SciPy, where SciPy's own tests do not look."""

import inspect
import random
import subprocess
import sys

import numpy as np
import pytest
import scipy.ndimage

import voxmill as vm
from support import BORDERS, DEVICES, assert_same_bits, count, everywhere, noise
from voxmill import ndimage


def check(name, array, *args, run=lambda function, *a, **k: function(*a, **k), **kwargs):
    actual = run(getattr(ndimage, name), array, *args, **kwargs)
    expected = getattr(scipy.ndimage, name)(array, *args, **kwargs)
    context = f"{name} of {np.shape(array)} with {args} {kwargs}"
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    tolerance = {"f": 2e-3, "d": 1e-9}.get(expected.dtype.char, 0)
    np.testing.assert_allclose(actual, expected, tolerance / 100, tolerance, err_msg=context)


@pytest.mark.parametrize("name", ndimage.__all__)
def test_signatures_are_scipys(name):
    ours, theirs = (
        [(p.name, p.kind, p.default) for p in inspect.signature(f).parameters.values()]
        for f in (getattr(ndimage, name), getattr(scipy.ndimage, name))
    )
    assert ours == theirs


def test_scipy_is_not_imported():
    code = "import sys, voxmill.ndimage; sys.exit('scipy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def random_case(seed):
    """An array of any rank, and a box, modes and origins for some of its axes."""
    rng = random.Random(seed)
    ndim = rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6])
    shape = [rng.randint(1, [1, 40, 20, 9, 5, 4, 3][ndim]) for _ in range(ndim)]
    axes = sorted(rng.sample(range(ndim), rng.randint(min(ndim, 1), ndim)))
    size = [rng.randint(1, [1, 30, 9, 5, 3, 3, 3][len(axes)]) for _ in axes]
    origin = [rng.randint(-(n // 2), (n - 1) // 2) for n in size]
    modes = [rng.choice(BORDERS) for _ in axes]
    options = {"mode": rng.choice([modes, *BORDERS]), "cval": rng.choice([0, 7]), "axes": axes}
    return rng, shape, size, origin, options


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_linear_filters(first):
    for seed in range(first, first + 50):
        rng, shape, size, origin, options = random_case(seed)
        array = noise(shape, rng.choice(["float32", "float64"]), seed)
        check("uniform_filter", array, size, origin=origin, **options)
        sigma, order = [n / 4 for n in size], [rng.randint(0, 2) for _ in size]
        cut = rng.choice([{}, {"truncate": 2.5}, {"radius": 3}])
        wide = np.asarray(array, float)
        check("gaussian_filter", wide, sigma, order, **cut, **options)
        check("gaussian_laplace", wide, sigma, **options)
        check("gaussian_gradient_magnitude", array, 0.8, **cut, **options)
        check("laplace", array, **options)
        if shape:
            line = {"axis": options["axes"][0], "mode": rng.choice(BORDERS), "cval": 7}
            weights = noise(size[0], float, seed) / 100
            check("correlate1d", array, weights, origin=origin[0], **line)
            check("convolve1d", array, weights, origin=origin[0], **line)
            check(rng.choice(["sobel", "prewitt"]), wide, **line)


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_order_filters(first):
    for seed in range(first, first + 50):
        rng, shape, size, origin, options = random_case(seed)
        array = noise(shape, rng.choice(["uint8", "int16", "int32", "float32", "float64"]), seed)
        for name in ("minimum_filter", "maximum_filter", "grey_dilation", "grey_closing"):
            check(name, array, size, origin=origin, **options)
        # SciPy's own ranks go wrong past the first reflection.
        size = [min(n, shape[axis]) for n, axis in zip(size, options["axes"], strict=True)]
        origin = [rng.randint(-(n // 2), (n - 1) // 2) for n in size]
        if shape and sum(n > 1 for n in size) <= 4:
            options["mode"] = rng.choice(BORDERS)
            origin = origin[0] if len(origin) == 1 else origin
            check("median_filter", array, size, origin=origin, **options)
            check("percentile_filter", array, rng.uniform(-100, 100), size, **options)


@pytest.mark.parametrize("first", range(0, 100, 50))
def test_any_footprint(first):
    for seed in range(first, first + 50):
        rng, shape, size, _, options = random_case(seed)
        if len(shape) < 2:
            continue
        size = [min(n, shape[axis]) for n, axis in zip(size, options["axes"], strict=True)]
        footprint = noise(size, bool, seed)
        footprint.flat[rng.randrange(footprint.size)] = True
        options["origin"] = [rng.randint(-(n // 2), (n - 1) // 2) for n in size]
        binary = {"iterations": rng.randint(1, 3), "border_value": rng.randint(0, 1)}
        binary |= {"origin": options["origin"], "axes": options["axes"], "brute_force": True}
        for name in ("binary_erosion", "binary_dilation"):
            check(name, noise(shape, float, seed) > rng.choice([-150, 150]), footprint, **binary)
        options |= {"footprint": footprint, "mode": rng.choice(BORDERS)}
        array = noise(shape, "float64", seed)
        for name in ("minimum_filter", "maximum_filter", "white_tophat", "morphological_gradient"):
            check(name, array, **options)
        for name in ("grey_dilation", "grey_opening", "black_tophat"):
            check(name, array, structure=noise(size, float, seed + 1), **options)
        if sum(n > 1 for n in size) <= 4:
            check("median_filter", array, **options)
            check("percentile_filter", array, rng.uniform(-100, 100), **options)


@pytest.mark.parametrize("first", range(0, 100, 50))
def test_binary_morphology(first):
    for seed in range(first, first + 50):
        rng, shape, size, origin, options = random_case(seed)
        if not shape:
            continue
        size = [min(n, shape[axis]) for n, axis in zip(size, options["axes"], strict=True)]
        origin = [rng.randint(-(n // 2), (n - 1) // 2) for n in size]
        window = rng.choice([{}, {"structure": np.ones(size), "origin": origin}])
        for name in ("erosion", "dilation", "opening", "closing"):
            check(
                "binary_" + name,
                noise(shape, float, seed) > rng.choice([-150, 150]),
                iterations=rng.choice([0, 1, 2, 3, 40]),
                mask=rng.choice([None, noise(shape, bool, seed + 1)]),
                border_value=rng.randint(0, 1),
                brute_force=True,
                axes=options["axes"],
                **window,
            )


UNCENTRED = [
    ("maximum_filter", "uint16", (2, 3, 4), (0, 1, -2), "reflect"),
    ("minimum_filter", "uint8", (1, 300, 1), (0, -140, 0), "constant"),
    ("uniform_filter", "float32", (4, 3, 6), (1, -1, -3), "constant"),
    ("uniform_filter", "float64", (1, 1, 40), (0, 0, 11), "mirror"),
    ("maximum_filter", "int32", (2, 5, 12), (0, 2, -4), "wrap"),
    ("median_filter", "int16", (2, 2, 3), (0, -1, 1), "wrap"),
]


@pytest.mark.parametrize(
    ("name", "dtype", "size", "origin", "mode"),
    [*UNCENTRED[:2], *(pytest.param(*c, marks=pytest.mark.exhaustive) for c in UNCENTRED[2:])],
)
def test_uncentred_windows_have_the_same_bits_everywhere(name, dtype, size, origin, mode):
    array = noise((6, 330, 70), dtype)
    options = {"size": size, "origin": origin, "mode": mode, "cval": 50}
    if name == "minimum_filter":
        array = np.maximum(array, np.arange(330, dtype="uint16")[:, None] // 2).astype(dtype)
    check(name, array, run=everywhere, **options)


@pytest.mark.parametrize(("name", "dtype", "size", "origin", "mode"), UNCENTRED)
def test_uncentred_windows_in_tiles(name, dtype, size, origin, mode):
    array = noise((20, 400, 300), dtype)
    options = {"size": size, "origin": origin, "mode": mode, "cval": 50}
    function, tiled = getattr(ndimage, name), np.empty_like(array)
    with vm.use(memory="2MB"):
        assert count(lambda: function(array, output=tiled, **options)) > 1
    assert_same_bits(tiled, function(array, **options))


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("size", [(2, 4), (1, 40)])
def test_an_uncentred_window_meets_nothing_past_its_ends(size, value):
    array = np.zeros((20, 90), "float32")
    array[10, 45] = value
    origin = (-(size[0] // 2), 1)
    reached = scipy.ndimage.maximum_filter(array != 0, size, origin=origin)
    result = everywhere(ndimage.uniform_filter, array, size, origin=origin)
    assert_same_bits(result, np.where(reached, np.float32(value), np.float32(0)))


def test_an_infinite_border_stays_infinite():
    shape, options = (3, 4, 5, 6), {"size": 2, "mode": "constant"}
    reached = scipy.ndimage.maximum_filter(np.zeros(shape, bool), cval=1, **options)
    result = ndimage.uniform_filter(np.zeros(shape), cval=np.inf, **options)
    assert_same_bits(result, np.where(reached, np.inf, 0))


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("gaussian_filter", [2]),
        ("uniform_filter", [4]),
        ("maximum_filter", [6]),
        ("median_filter", [3]),
        ("sobel", []),
        ("laplace", []),
        ("gaussian_laplace", [1]),
        ("gaussian_gradient_magnitude", [1]),
        ("binary_dilation", []),
        ("binary_erosion", [np.ones((3, 3, 3)), 5]),
    ],
)
def test_one_pass_through_memory(name, args):
    array = noise((20, 30, 40), "uint16")
    assert count(lambda: getattr(ndimage, name)(array, *args)) == 1


def test_integers_are_rounded_once_and_saturate():
    array = noise((20, 30), "uint8")
    exact = scipy.ndimage.gaussian_filter(array, 1.5, output=float)
    assert np.abs(ndimage.gaussian_filter(array, 1.5) - exact).max() < 0.501
    exact = scipy.ndimage.sobel(array, output=float)
    assert_same_bits(ndimage.sobel(array), exact.clip(0, 255).astype("uint8"))
    ones = np.repeat([0, 1, 0], 9)
    assert_same_bits(ndimage.uniform_filter(ones, 5), ones)


@pytest.mark.parametrize("shape", [(), (7,), (6, 7, 3), (2, 3, 4, 3, 2, 3), (4, 0)])
@pytest.mark.parametrize("dtype", ["float32", ">f8", "int16"])
def test_outputs(shape, dtype):
    array = noise(shape, "int8").astype(dtype)
    expected = scipy.ndimage.maximum_filter(array, 2)
    assert_same_bits(ndimage.maximum_filter(array, 2), expected)
    assert ndimage.maximum_filter(array, 2, output=dtype).dtype == dtype
    strided = np.zeros((*shape[::-1], 2), "float64")[..., 0].T
    for output in (strided, array):
        assert ndimage.maximum_filter(array, 2, output=output) is output
        np.testing.assert_array_equal(output, expected)


def test_a_filter_that_does_nothing_still_copies():
    array = noise((5, 6), "float32")
    assert not np.shares_memory(ndimage.gaussian_filter(array, 0), array)


@pytest.mark.parametrize("cval", [-3, 0.25, 300])
def test_a_border_that_the_input_cannot_hold(cval):
    array = noise((6, 7), "uint8")
    for name in ("minimum_filter", "maximum_filter"):
        check(name, array, (1, 3), output=float, mode="constant", cval=cval)


def test_even_medians_keep_all_64_bits():
    array = np.array([2**63 + 1, 5, 2**63 + 3, 2**63 + 2], "uint64")
    result = ndimage.rank_filter(array, 2, 4, mode="constant", cval=7)
    assert result.tolist() == [7, 2**63 + 1, 2**63 + 2, 2**63 + 2]


@pytest.mark.parametrize("shape", [(), (30,), (3, 4, 5, 6)])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float64"])
def test_measurements(shape, dtype):
    array = np.asarray(noise(shape, dtype))
    for name in "sum_labels mean variance standard_deviation minimum maximum".split():
        actual, expected = getattr(ndimage, name)(array), getattr(scipy.ndimage, name)(array)
        assert actual.dtype == expected.dtype
        assert actual == pytest.approx(expected, 1e-9)
        assert np.isnan(getattr(ndimage, name)([1, np.nan]))


@pytest.mark.parametrize(
    ("name", "options", "argument"),
    [
        ("median_filter", {"size": 3000}, "size"),
        ("grey_erosion", {"structure": np.full((3, 3), np.nan)}, "heights"),
        ("gaussian_filter", {"sigma": 1, "order": 9}, "order"),
        ("correlate1d", {"weights": [1j]}, "weights"),
        ("correlate1d", {"weights": [np.inf]}, "weights"),
        ("laplace", {"output": np.float16}, "output"),
    ],
)
def test_what_is_unsupported_is_named(name, options, argument):
    with pytest.raises(NotImplementedError, match=f"^{name}: .*{argument} is "):
        getattr(ndimage, name)(np.ones((5, 5)), **options)


@pytest.mark.skipif("cuda:0" not in DEVICES, reason="there is no CUDA device")
@pytest.mark.parametrize("device", ["auto", "cpu"])
@pytest.mark.parametrize("shape", [(), (0, 4), (9, 30, 40), (3, 4, 3, 4, 3, 2)])
def test_cupy_in_and_out(shape, device):
    cupy = pytest.importorskip("cupy")
    array = np.asarray(noise(shape, "float32"))
    calls = [
        lambda a, **k: ndimage.gaussian_filter(a, 1, **k),
        lambda a, **k: ndimage.minimum_filter(a, 2, **k),
        lambda a, **k: ndimage.binary_dilation(a > 150, iterations=0, mask=a > 0, **k),
    ]
    for call in calls:
        expected = call(array)
        with vm.use(device=device):
            result, output = call(cupy.asarray(array)), cupy.asarray(array)
            assert call(output, output=output) is output
        assert_same_bits(result.get(), expected)
        np.testing.assert_array_equal(output.get(), expected)
    if array.size:
        assert_same_bits(ndimage.maximum(cupy.asarray(array)).get(), array.max())
