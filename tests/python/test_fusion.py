"""Fusing steps and computing parts change what runs, never the bits."""

import random

import numpy as np
import pytest

import voxmill as vm
from graphs import random_graph
from support import assert_same_bits, count, everywhere, noise


@pytest.mark.parametrize("seed", range(150))
def test_fused_equals_unfused(seed):
    assert_same_bits(random_graph(seed), random_graph(seed, vm.compute))


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(2, 60))]
)
def test_graphs_give_the_same_bits_on_every_device(seed):
    whole = everywhere(random_graph, seed)
    assert_same_bits(everywhere(lambda: random_graph(seed)[1:, ::2, -9:]), whole[1:, ::2, -9:])


@pytest.mark.parametrize("seed", range(150))
def test_a_slice_of_a_lazy_result_equals_the_slice_of_the_whole(seed):
    whole = np.asarray(random_graph(seed))
    rng = random.Random(seed)

    def subscript(length):
        low, high = sorted(rng.randrange(length) for _ in range(2))
        return rng.choice([low, slice(low, high + 1), slice(low, None, 3), slice(high, None, -2)])

    key = tuple(map(subscript, whole.shape))
    assert_same_bits(random_graph(seed)[key], whole[key])


@pytest.fixture
def image():
    return vm.asimage(noise((20, 40, 60), "uint16"))


def test_building_a_graph_runs_nothing(image):
    assert count(lambda: repr(vm.median(vm.gaussian(image, 2) > 3)[2:].astype("uint8"))) == 0


def test_maps_fold_into_a_filter(image):
    assert count((vm.gaussian(image * 2 + 1, 2) > 300).to_numpy) == 1
    assert count((vm.median(image.astype("int16")) - image).to_numpy) == 1


def test_gaussians_of_one_input_share_a_pass(image):
    assert count((vm.gaussian(image, 1) - vm.gaussian(image, 2) > 10).to_numpy) == 1


def test_a_new_description_neither_copies_nor_stops_fusion(image):
    assert count(vm.asimage(image, spacing=2).compute) == 0
    assert count((vm.asimage(vm.gaussian(image, 1), spacing=2, unit="um") > 3).to_numpy) == 1


def test_what_images_share_runs_once(image):
    shared = vm.median(image)
    assert count(lambda: vm.compute(vm.gaussian(shared, 1), vm.dilate(shared))) == 3


def test_a_computed_image_is_not_computed_again(image):
    smooth = vm.gaussian(image, 1).compute()
    assert count(smooth.compute) == 0


def test_a_slice_computes_only_its_part(image):
    assert count(vm.gaussian(image, 1)[7, :10].to_numpy, "samples") <= 2 * 10 * 60


def test_an_array_is_read_in_place_and_its_result_is_not_copied():
    array = noise((20, 40, 60), "uint16")
    assert count(lambda: vm.gaussian(array, 1)) == 1
    assert count(lambda: vm.gaussian(array[::-1, 3:, ::2], 1)) == 1


def test_a_loop_of_ten_thousand_steps():
    array = noise((5, 7), "float32")
    image = vm.asimage(array)
    for step in range(10_000):
        if step % 10:
            image, array = image * 0.5 + 1, vm.add(vm.multiply(array, 0.5), 1)
        else:
            image, array = vm.laplace(image) * 0.1 + image, vm.laplace(array) * 0.1 + array
    assert_same_bits(image, array)
