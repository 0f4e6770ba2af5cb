"""What all intensity steps promise: the same bits anywhere, stored graphs, and clear refusals."""

import pickle

import numpy as np
import pytest

import voxmill as vm
from support import PIXEL_TYPES, assert_same_bits, everywhere, noise, sampled

STEPS = {
    "percentile": lambda x: vm.percentile(x, [99, 1], mask=x != 0),
    "percentiles": lambda x: vm.percentile(x, list(range(101))),
    "z-score": lambda x: vm.normalize(x, mask=x != 0),
    "normalize": lambda x: vm.normalize(x, (1, 99), clip=True),
    "window": lambda x: vm.window(x, level=40, width=400, dtype="uint8"),
    "clahe": lambda x: vm.clahe(x, 16, bins=64, dtype="uint16"),
    "match_histogram": lambda x: vm.match_histogram(x, x[:, ::2]),
    "li": lambda x: vm.threshold(x, above="li"),
    "triangle": lambda x: vm.threshold(x, above="triangle"),
    "multi_otsu": lambda x: vm.threshold(x, above="multi_otsu"),
    "sauvola": lambda x: vm.sauvola(x, 2),
}
QUICK = [("percentile", "uint16")]


def image_of(shape, dtype, axes):
    array = noise(shape, dtype)
    if "float" in dtype:
        array.flat[::1001] = np.nan
    return vm.asimage(array, axes=axes)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        pytest.param(name, dtype, marks=() if (name, dtype) in QUICK else pytest.mark.exhaustive)
        for name in STEPS
        for dtype in PIXEL_TYPES
    ],
)
def test_devices_agree(name, dtype):
    everywhere(STEPS[name], image_of((2, 5, 33, 47, 2), dtype, "tzyxc"))


KINDS = [((40, 300, 301), "float32", "zyx"), ((6, 700, 701, 2), "int16", "tyxc")]


@pytest.mark.parametrize(("name", "kind"), sampled(list(STEPS), KINDS))
def test_tiles_and_stored_graphs_change_no_bit(name, kind):
    image = image_of(*kind)
    expected = np.asarray(STEPS[name](image))
    restored = pickle.loads(pickle.dumps(STEPS[name](image)))
    with vm.use(memory="24MB" if name in ("match_histogram", "multi_otsu") else "8MB"):
        assert_same_bits(np.asarray(restored), expected)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("percentile", {}, "q is missing"),
        ("percentile", {"q": []}, "q is missing"),
        ("percentile", {"q": [5, 101]}, "q is .*101.*, but must be from 0 to 100"),
        ("percentile", {"q": np.nan}, "q is nan"),
        ("percentile", {"q": 5, "mask": np.ones((3, 2))}, "the images must share a grid"),
        ("normalize", {"percentiles": (9, 9)}, "percentiles is .*, but must be two different"),
        ("normalize", {"clip": True}, "clip is true, but must be false unless percentiles"),
        ("window", {"level": 1}, "give level and width, or else low and high"),
        ("window", {"level": 1, "width": 0}, "width is 0, but must be more than 0"),
        ("window", {"low": 2, "high": 1}, "low is 2, but must be less than high, which is 1"),
        ("window", {"low": 0, "high": np.inf}, "high is inf, but must be finite"),
        ("clahe", {"kernel_size": 0}, "kernel_size is 0, but must be more than 0"),
        ("clahe", {"kernel_size": "1mm"}, "kernel_size is 1mm, but the image has no spacing"),
        ("clahe", {"kernel_size": 1, "bins": 65536}, "kernel_size gives 2000 tiles, but"),
        ("clahe", {"clip_limit": 40}, "clip_limit is 40.*, but must be from 0 to 1"),
        ("clahe", {"range": (1, 1)}, "range is .*, but must be two different finite numbers"),
        ("clahe", {"dtype": "bool"}, "dtype is bool"),
        ("multi_otsu", {"classes": 1}, "classes is 1, but must be from 2 to 32"),
        ("sauvola", {"r": 0}, "r is 0, but must be more than 0"),
        ("sauvola", {"radius": 251}, "radius is 251 voxels, but must be at most 250 for float64"),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises((ValueError, TypeError), match=f"{name}: {message}"):
        getattr(vm, name)(np.ones((40, 50)), **options)


@pytest.mark.parametrize("name", sorted(STEPS.keys() - {"window", "sauvola"}))
def test_an_empty_image_is_refused(name):
    with pytest.raises(ValueError, match="40x0x0"):
        STEPS[name](vm.asimage(np.zeros((40, 0, 0), "uint8")))
