"""Writes a noisy stack of 60 nuclei, of which 20 touch in pairs.

python nuclei_phantom.py stack.tif
"""

import itertools
import sys

import numpy as np

import voxmill as vm

SPACING = (1.0, 0.4, 0.4)
RADIUS = 4.5

rng = np.random.default_rng(0)
centres = []
for k, cell in enumerate(itertools.product(range(2), range(5), range(5))):
    centre = 22 * (np.array(cell) + 0.5) + rng.uniform(-1.5, 1.5, 3)
    apart = rng.normal(size=3) * (0.3, 1, 1)
    apart *= 0.9 * RADIUS / np.linalg.norm(apart)
    centres += [centre - apart, centre + apart] if k % 5 == k // 5 % 5 else [centre]

z, y, x = np.ogrid[0 : 44 : SPACING[0], 0 : 110 : SPACING[1], 0 : 110 : SPACING[2]]
light = np.zeros((z.size, y.size, x.size), "float32")
for cz, cy, cx in centres:
    light[(z - cz) ** 2 + (y - cy) ** 2 + (x - cx) ** 2 < RADIUS**2] = rng.uniform(160, 240)

photons = rng.poisson(20 + vm.gaussian(light, 1)).astype("uint16")
vm.write(vm.asimage(photons, spacing=SPACING, unit="um"), sys.argv[1])
