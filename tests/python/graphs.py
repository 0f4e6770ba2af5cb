"""Seeded random graphs."""

import random

import voxmill as vm
from support import BORDERS, noise


def random_step(rng):
    """A function of two earlier images."""
    border = {"mode": rng.choice(BORDERS), "cval": 1}
    size = [rng.choice([0, 1, 1, 2]) for _ in range(3)]
    sigma, number = rng.choice([0.5, 1, 2]), rng.randint(2, 9)
    dtype = rng.choice(["uint8", "int16", "float32", "float64"])
    return rng.choice(
        [
            lambda a, _: vm.gaussian(a, sigma, **border),
            lambda a, _: vm.gaussian(a, 1) - vm.gaussian(a, sigma),
            lambda a, _: vm.mean(a, size, **border),
            lambda a, _: vm.median(a, 1, **border),
            lambda a, _: vm.dilate(a, size, **border),
            lambda a, _: vm.erode(a, size, **border),
            lambda a, _: vm.laplace(a, **border),
            lambda a, _: vm.gradient_magnitude(a, None if number % 2 else sigma, **border),
            lambda a, _: a.astype(dtype),
            lambda a, _: a * number + 1,
            lambda a, _: a[::-1, :, ::-1],
            lambda a, b: a.astype("float32") - b,
            lambda a, b: vm.where(a > b, a, number),
        ]
    )


def random_graph(seed, between=lambda image: image, steps=7):
    rng = random.Random(seed)
    shape = (rng.randint(1, 12), rng.randint(1, 40), rng.randint(1, 80))
    images = [vm.asimage(noise(shape, dtype, seed)) for dtype in ("uint8", "float32")]
    for _ in range(steps):
        images.append(between(random_step(rng)(rng.choice(images[-2:]), rng.choice(images))))
    return images[-1].astype("float64") + images[-2]
