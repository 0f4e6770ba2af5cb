"""Morphology against its definitions and its peers."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import voxmill as vm
from support import BORDERS, PIXEL_TYPES, assert_same_bits, count, everywhere, noise

STEPS = ["dilate", "erode", "opening", "closing", "top_hat", "black_hat", "morphological_gradient"]
EXHAUSTIVE = pytest.mark.exhaustive
HOOK = np.array([[0, 1, 0, 0], [0, 0, 0, 1], [1, 1, 0, 1]], bool)


def ball(radius, spacing):
    """Exact for the whole numbers and binary fractions that are used here."""
    axes = [step * np.arange(-(radius // step), radius // step + 1) for step in spacing]
    return sum(along**2 for along in np.ix_(*axes)) <= radius**2


def ends(dtype):
    if dtype.kind == "f":
        return -np.inf, np.inf
    return (False, True) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def shifts(array, footprint, sign, mode, cval):
    """The array as seen from each offset of the footprint, times `sign`."""
    names = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect", None: "constant"}
    mode = names.get(mode, mode)
    fill = {"constant_values": np.array(cval, array.dtype)} if mode == "constant" else {}
    padded = np.pad(array, [(n, n) for n in footprint.shape], mode, **fill)
    for place in np.argwhere(footprint):
        starts = footprint.shape + sign * (place - np.array(footprint.shape) // 2)
        yield padded[tuple(map(slice, starts, starts + array.shape))]


def dilated(array, footprint, mode=None):
    return np.max([*shifts(array, footprint, -1, mode, 1 if mode else ends(array.dtype)[0])], 0)


def eroded(array, footprint, mode=None):
    return np.min([*shifts(array, footprint, 1, mode, 1 if mode else ends(array.dtype)[1])], 0)


def excess(a, b):
    if a.dtype.kind == "b":
        return a & ~b
    with np.errstate(invalid="ignore"):
        difference = np.where(a > b, a - b, np.zeros_like(a))
    return difference if a.dtype.kind == "f" else difference.view(f"u{a.itemsize}")


def defined(name, a, *window):
    return {
        "dilate": lambda: dilated(a, *window),
        "erode": lambda: eroded(a, *window),
        "opening": lambda: dilated(eroded(a, *window), *window),
        "closing": lambda: eroded(dilated(a, *window), *window),
        "top_hat": lambda: excess(a, defined("opening", a, *window)),
        "black_hat": lambda: excess(defined("closing", a, *window), a),
        "morphological_gradient": lambda: excess(dilated(a, *window), eroded(a, *window)),
    }[name]()


def sparse(shape, dtype, seed=0):
    """Noise, or a mask with few voxels set."""
    return noise(shape, float, seed) > 200 if dtype == "bool" else noise(shape, dtype, seed)


@pytest.mark.parametrize("mode", [None, *BORDERS])
@pytest.mark.parametrize("name", STEPS)
def test_steps_match_their_definitions(name, mode):
    for k, dtype in enumerate(PIXEL_TYPES):
        shape = [(19, 70), (1, 9), (2, 3), (1, 1)][(k + len(name)) % 4]
        array = sparse(shape, dtype)
        for options, footprint in [
            ({"footprint": HOOK}, HOOK),
            ({"footprint": "ball", "radius": 3}, ball(3, (1, 1))),
            ({"size": (2, 5)}, np.ones((2, 5), bool)),
        ]:
            result = getattr(vm, name)(array, mode=mode, cval=1, **options)
            assert_same_bits(result, defined(name, array, footprint, mode), f"{dtype} {options}")


@pytest.mark.parametrize("radius", [2.5, *(pytest.param(r, marks=EXHAUSTIVE) for r in (5, 11.5))])
@pytest.mark.parametrize("dtype", ["float32", *(pytest.param(t, marks=EXHAUSTIVE) for t in "?H")])
def test_balls_have_the_same_bits_everywhere(dtype, radius):
    array = noise((4, 75, 70), float) > 320 if dtype == "?" else noise((4, 75, 70), dtype)
    result = everywhere(vm.dilate, array, (radius / 4, radius, radius), footprint="ball")
    assert_same_bits(result, dilated(array, ball(radius, (4, 1, 1))))


@pytest.mark.exhaustive
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float64"])
@pytest.mark.parametrize("mode", BORDERS)
def test_large_arrays_have_the_same_bits_everywhere(dtype, mode):
    footprint = noise((2, 90, 150), float) > 220
    array = sparse((3, 140, 70), dtype)
    result = everywhere(vm.erode, array, footprint=footprint, mode=mode, cval=1)
    assert_same_bits(result, eroded(array, footprint, mode))


def test_a_point_grows_into_the_footprint():
    point = np.zeros((5, 7), bool)
    point[2, 3] = True
    expected = np.zeros_like(point)
    expected[1:4, 1:5] = HOOK
    for footprint in (HOOK, HOOK.tolist(), "0,1,0,0/0,0,0,1/1,1,0,1"):
        assert_same_bits(vm.dilate(point, footprint=footprint), expected)


def test_origins_are_scipys():
    array = noise((11, 13), "int16")
    for window in ({"footprint": HOOK}, {"size": (4, 3)}):
        options = {"origin": (-1, 1), "mode": "reflect", **window}
        assert_same_bits(vm.dilate(array, **options), ndimage.grey_dilation(array, **options))
        assert_same_bits(vm.erode(array, **options), ndimage.grey_erosion(array, **options))
    assert_same_bits(
        vm.dilate(array, 2, footprint="ball", origin=1, mode="wrap"),
        ndimage.grey_dilation(array, footprint=ball(2, (1, 1)), origin=1, mode="wrap"),
    )


@pytest.mark.parametrize("radius", [0, 0.9, 1, 2**0.5, 3**0.5, 5, 13, 35.5, 1e6])
def test_a_ball_holds_the_offsets_within_its_radius(radius):
    point = np.zeros((75, 73, 71), bool)
    point[37, 36, 35] = True
    z, y, x = np.ogrid[-37:38, -36:37, -35:36]
    expected = np.sqrt(z * z + y * y + x * x) <= radius
    assert_same_bits(vm.dilate(point, radius, footprint="ball"), expected)
    assert_same_bits(vm.erode(~point, radius, footprint="ball"), ~expected)
    assert_same_bits(
        vm.dilate(np.uint8(9) * point, radius, footprint="ball"), np.uint8(9) * expected
    )


def test_a_large_ball_on_a_mask_meets_the_border():
    mask = np.ones((90, 90, 90), bool)
    mask[10, 10, 10] = False
    expected = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1, 1:-1] > 41
    assert expected.any()
    assert_same_bits(vm.erode(mask, 41, footprint="ball", mode="constant"), expected)


def test_a_physical_ball_follows_the_spacing():
    array = noise((7, 20, 31), "uint16")
    image = vm.asimage(array, spacing=(2, 0.75, 0.5), unit="mm")
    expected = eroded(array, ball(2.5, (2, 0.75, 0.5)))
    assert_same_bits(vm.erode(image, "2500um", footprint="ball"), expected)
    stored = vm.asimage(array, spacing=float(np.float32(0.3)), unit="mm")
    assert_same_bits(vm.erode(stored, "1.5mm", footprint="ball"), eroded(array, ball(5, (1, 1, 1))))


@pytest.mark.parametrize("axes", ["zyx", "yx", "tx", "zy", "tzyx"])
def test_time_and_channels(axes):
    array = noise((4, 5, 6, 7, 3), "uint8")
    footprint = noise((3,) * len(axes), bool, 3)
    whole = footprint.reshape([3 if letter in axes else 1 for letter in "tzyxc"])
    result = vm.closing(vm.asimage(array, axes="tzyxc"), footprint=footprint, axes=axes)
    assert_same_bits(result, defined("closing", array, whole))


def test_peers_agree():
    sitk = pytest.importorskip("SimpleITK")
    morphology = pytest.importorskip("skimage.morphology")
    array = noise((9, 20, 31), "uint16")
    assert_same_bits(
        vm.opening(array, 2.5, footprint="ball"),
        sitk.GetArrayFromImage(
            sitk.GrayscaleMorphologicalOpening(
                sitk.GetImageFromArray(array), [2] * 3, safeBorder=False
            )
        ),
    )
    assert_same_bits(
        vm.black_hat(array, 2, footprint="ball"), morphology.black_tophat(array, morphology.ball(2))
    )


@pytest.mark.parametrize("mode", BORDERS)
def test_the_mean_takes_any_footprint(mode):
    array = noise((9, 40), "int16")
    for options, footprint in [
        ({"footprint": HOOK}, HOOK),
        ({"footprint": "ball"}, ball(2, (1, 1))),
    ]:
        expected = np.mean([*shifts(array, footprint, 1, mode, 1)], 0)
        np.testing.assert_allclose(
            vm.mean(array, 2, mode=mode, cval=1, **options), expected, 0, 0.01
        )
    shifted = np.array([[1, 0, 0]])
    assert_same_bits(vm.mean(array, footprint=shifted, dtype="int16")[:, 1:], array[:, :-1])


def test_differences_do_not_wrap():
    line = np.array([-128, 127, -128], "int8")
    assert_same_bits(vm.top_hat(line), np.array([0, 255, 0], "uint8"))
    assert_same_bits(vm.morphological_gradient(line), np.full(3, 255, "uint8"))


def test_nan_reaches_only_its_window():
    array = np.zeros((9, 9), "float32")
    array[4, 4] = np.nan
    expected = np.where(np.pad(ball(2, (1, 1)), 2), np.float32("nan"), array)
    assert_same_bits(vm.erode(array, 2, footprint="ball"), expected)
    heights = np.where(ball(2, (1, 1)), 0, -np.inf)
    assert_same_bits(everywhere(vm.erode, array, heights=heights), expected)


@pytest.mark.parametrize("mode", BORDERS)
def test_heights_match_scipy(mode):
    array, heights = noise((6, 9, 40), "float64"), noise((2, 3, 4), "float64", 1)
    theirs = {"structure": heights, "footprint": heights > -50, "mode": mode, "cval": 3}
    ours = {"heights": np.where(heights > -50, heights, -np.inf), "mode": mode, "cval": 3}
    assert_same_bits(vm.dilate(array, **ours), ndimage.grey_dilation(array, **theirs))
    assert_same_bits(vm.opening(array, **ours), ndimage.grey_opening(array, **theirs))


def objects(shape, dtype):
    """Labels that touch one another, and use the type's top bits."""
    rng = np.random.default_rng(2)
    names = np.concatenate([np.zeros(14, dtype), noise(6, dtype)])
    coarse = names[rng.integers(0, len(names), [n // 3 + 1 for n in shape])]
    labels = coarse[np.ix_(*(np.arange(n) // 3 for n in shape))]
    return np.where(rng.random(shape) < 0.03, 0, labels).astype(dtype)


def nearest_labels(labels, footprint, spacing):
    offsets = np.argwhere(footprint) - np.array(footprint.shape) // 2
    views = list(shifts(labels, footprint, -1, None, 0))
    order = sorted(
        range(len(views)), key=lambda k: (((offsets[k] * spacing) ** 2).sum(), *-offsets[k])
    )
    result = np.zeros_like(labels)
    for k in order:
        result = np.where(result == 0, views[k], result)
    return result


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64", "float32"])
@pytest.mark.parametrize("form", ["box", "ball", "array"])
def test_labels_are_separate_objects(form, dtype):
    labels = objects((8, 20, 23), dtype)
    image = vm.asimage(labels, labels=True, spacing=(2, 1, 1), unit="um")
    radius, spacing = ("1um" if form == "box" else "2.5um"), (2, 1, 1)
    options = {"radius": radius, "footprint": form}
    footprint = np.ones((1, 3, 3), bool) if form == "box" else ball(2.5, spacing)
    if form == "array":
        footprint, spacing = np.array([[[1, 0, 0], [0, 1, 1]], [[0, 0, 0], [0, 1, 0]]], bool), 1
        options = {"footprint": footprint}

    def each(name, labels):
        parts = [np.where(defined(name, labels == k, footprint), k, 0) for k in np.unique(labels)]
        return np.sum(parts, 0, labels.dtype)

    grown, core, body = (
        nearest_labels(labels, footprint, spacing),
        each("erode", labels),
        each("opening", labels),
    )
    closed = np.where(labels == 0, each("erode", grown), labels)
    rests = [np.where(b == 0, a, 0) for a, b in [(labels, body), (closed, labels), (grown, core)]]
    for name, expected in zip(STEPS, [grown, core, body, closed, *rests], strict=True):
        result = getattr(vm, name)(image, **options)
        assert result.labels
        assert_same_bits(result, expected, name)


@pytest.mark.exhaustive
@pytest.mark.parametrize("dtype", ["int32", "uint64"])
def test_labels_and_peaks_have_the_same_bits_everywhere(dtype):
    image = vm.asimage(objects((8, 20, 23), dtype), labels=True)
    assert everywhere(vm.closing, image, 2, footprint="ball").any()
    assert everywhere(vm.local_maxima, noise((8, 20, 23), dtype), 2, footprint="ball").any()


def test_labels_expand_as_in_scikit_image():
    segmentation = pytest.importorskip("skimage.segmentation")
    labels = np.zeros((40, 50), "int32")
    labels[10, 10], labels[15, 20], labels[30:33, 40] = 7, 2, 5
    result = vm.dilate(vm.asimage(labels, labels=True), 9, footprint="ball")
    assert_same_bits(result, segmentation.expand_labels(labels, 9))


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_subtract_background_leaves_the_objects(dtype):
    y, x = np.mgrid[:150, :200]
    spots = 300 * (((y % 50 - 25) ** 2 + (x % 50 - 25) ** 2) < 16)
    image = (1000 + y + spots).astype(dtype)
    result = vm.subtract_background(image, 10)
    assert result.dtype == dtype
    # A rising slope is followed but for the last radius before the edge.
    np.testing.assert_allclose(result[1:-12], spots[1:-12], atol=0.01)
    assert_same_bits(vm.subtract_background(image, 10, smooth=False), vm.top_hat(image, 10))
    dark = vm.subtract_background((4000 - image).astype(dtype), 10, light_background=True)
    np.testing.assert_allclose(dark, result, atol=0.01)


def test_subtract_background_opens_the_smoothed_image():
    array = noise((30, 40), "uint8")
    smooth = np.rint(ndimage.uniform_filter(array.astype(float), 3, mode="nearest")).astype("uint8")
    expected = excess(array, defined("opening", smooth, ball(4, (1, 1))))
    assert_same_bits(vm.subtract_background(array, 4, footprint="ball"), expected)


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float32"])
def test_local_maxima_match_their_definition(dtype):
    array = noise((5, 20, 31), dtype)
    peaks = array == dilated(array, ball(2, (1, 1, 1)))
    assert_same_bits(vm.local_maxima(array, 2, footprint="ball"), peaks)
    level = float(np.median(array[peaks]))
    assert_same_bits(
        vm.local_maxima(array, 2, footprint="ball", threshold=level), peaks & (array > level)
    )


def test_local_maxima_of_flat_parts_and_nan():
    line = np.array([-3, -3, -3, 0.0, -0.0, -3, np.nan, 2, 1, np.nan], "float32")
    assert np.flatnonzero(vm.local_maxima(line)).tolist() == [3, 4, 7]
    assert not vm.local_maxima(np.ones((4, 4))).any()
    series = vm.asimage(np.array([1, 5, 2, 3]).reshape(4, 1, 1), axes="tyx")
    assert np.asarray(vm.local_maxima(series, axes="t")).ravel().tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("is_light", [False, True])
def test_subtract_background_leaves_nan_where_it_is(is_light):
    spots = np.zeros((30, 31), "float32")
    spots[20, 20], spots[2:14, :12] = 9, np.nan
    image = 50 - spots if is_light else 50 + spots
    assert_same_bits(vm.subtract_background(image, 4, light_background=is_light), spots)


def test_local_maxima_of_slices_have_their_own_floors():
    stack = np.zeros((2, 7, 7), "uint8")
    stack[1] = 100
    stack[:, 3, 3] += 5
    assert np.argwhere(vm.local_maxima(stack, axes="yx")).tolist() == [[0, 3, 3], [1, 3, 3]]


@pytest.mark.parametrize("name", [*STEPS, "subtract_background", "local_maxima"])
def test_an_empty_image_gives_an_empty_result(name):
    for footprint in ("box", "ball", HOOK[None]):
        empty = np.zeros((40, 0, 0), "uint8")
        assert getattr(vm, name)(empty, 2, footprint=footprint).shape == empty.shape
        no_channels = vm.asimage(np.zeros((2, 3, 4, 0)), axes="zyxc")
        assert np.asarray(getattr(vm, name)(no_channels, 2, footprint=footprint)).size == 0


@pytest.mark.parametrize(
    ("labels", "step"),
    [
        (False, lambda x: vm.top_hat(x, 3, footprint="ball")),
        (False, lambda x: vm.dilate(x, footprint=np.stack([HOOK, ~HOOK]), mode="wrap")),
        (False, lambda x: vm.erode(x, heights=np.stack([HOOK, ~HOOK]), mode="mirror")),
        (False, lambda x: vm.subtract_background(x, (1, 9, 9))),
        (False, vm.local_maxima),
        (True, lambda x: vm.closing(x, 2, footprint="ball")),
    ],
)
def test_tiles_and_pickles_give_the_same_bits(labels, step):
    array = objects((20, 200, 300), "uint16") if labels else noise((20, 200, 300), "uint16")
    image = vm.asimage(array, labels=labels)
    whole = np.asarray(step(image))
    tiled = np.empty_like(whole)
    with vm.use(memory="2MB"):
        assert count(lambda: vm.write(step(image), tiled)) > 4
    assert_same_bits(tiled, whole)
    assert_same_bits(pickle.loads(pickle.dumps(step(image))), whole)


def test_maps_fold_into_the_passes():
    image = vm.asimage(noise((9, 20, 31), "float32"))
    assert (
        count(
            lambda: (vm.dilate(image > 3, 3, footprint="ball") & (image < 0)).compute().to_numpy()
        )
        == 1
    )
    assert count(lambda: vm.top_hat(image, 3, footprint="ball").to_numpy()) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"footprint": "disc"}, 'footprint is "disc", but must be box, ball or an array'),
        ({"footprint": [[1, 1], [1]]}, "footprint is 1,1,1, but must be box, ball or an array"),
        ({"footprint": np.ones(3)}, "footprint is an array of 3, but must be of rank 2"),
        ({"footprint": np.zeros((3, 3))}, "holds a value other than zero"),
        ({"footprint": "ball", "size": 3}, "size is 3, but must be left out unless"),
        ({"footprint": HOOK, "origin": 2}, "origin is 2 along y, but must be from -1 to 1"),
        ({"footprint": "ball", "radius": 9000, "origin": 1}, "radius is 9000, but must be small"),
        ({"footprint": HOOK, "mode": "constant", "cval": 300}, "a value that uint8 holds"),
        ({"heights": [[np.nan]]}, "heights is an array of 1x1, but must be finite or -inf"),
        ({"heights": [[1e300]]}, "must be finite or -inf in float32"),
        ({"heights": [[1]], "footprint": "ball"}, "left out if footprint or size is given"),
    ],
)
def test_bad_windows_are_refused(options, message):
    with pytest.raises(ValueError, match=f"^opening: .*{message}"):
        vm.opening(np.ones((5, 5), "uint8"), **options)
