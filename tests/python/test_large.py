"""Images of more than 2^32 voxels. They need about 13 GB."""

import numpy as np
import pytest

import voxmill as vm
from support import DEVICES

pytestmark = pytest.mark.exhaustive

STEPS = {
    "map": lambda x: 255 - x,
    "stencil": lambda x: vm.laplace(x, dtype="uint8"),
    "gaussian": lambda x: vm.gaussian(x, 1, dtype="uint8"),
    "long gaussian": lambda x: vm.gaussian(x, (5, 0, 0), dtype="uint8"),
    "dilate": lambda x: vm.dilate(x, 2),
    "long dilate": lambda x: vm.dilate(x, (0, 0, 20)),
    "median": lambda x: vm.median(x, 1),
    "rank": lambda x: vm.median(x, (1, 0, 0)),
}


@pytest.mark.parametrize("device", DEVICES)
def test_an_object_in_the_last_slices_is_filtered_and_measured(device):
    array = np.zeros((1030, 2048, 2048), "uint8")
    array[-4:, -9:, -9:] = 200
    corner = (slice(-64, None),) * 3
    with vm.use(device=device):
        try:
            image = vm.asimage(array, copy=False).compute()
        except MemoryError as error:
            pytest.skip(str(error))
        assert vm.statistics(image)["sum"] == 4 * 9 * 9 * 200
        assert vm.histogram(image, 2)[0].tolist() == [array.size - 4 * 9 * 9, 4 * 9 * 9]
        for name, step in STEPS.items():
            result = np.asarray(step(image).compute()[corner])
            np.testing.assert_array_equal(result, step(vm.asimage(array[corner])), name)
