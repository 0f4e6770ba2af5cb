"""Describes the texture of a made-up picture with the raw kernels of kernel.cl."""

from pathlib import Path

import numpy as np

import voxmill as vm

y, x = np.ogrid[:300, :300]
image = vm.asimage((x * y // 16).astype(np.uint8))

source = Path(__file__).with_name("kernel.cl")
pattern = vm.kernel(source, name="pattern", halo=1)
count = vm.kernel(source, name="count")

codes = pattern(image, margin=2)
counts = count(codes, counts=256, blocks=64)

for code, times in enumerate(np.asarray(counts)):
    if times >= 1000:
        print(f"code {code}: {times} pixels")
