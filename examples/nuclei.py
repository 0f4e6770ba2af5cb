"""Counts and measures the nuclei in a calibrated 3-D stack.

python nuclei.py stack.tif nuclei.png
"""

import sys

import numpy as np

import voxmill as vm

stack = vm.read(sys.argv[1])
smooth = vm.gaussian(stack, "1um")
mask = vm.fill_holes(vm.threshold(smooth, above="otsu"))

# Nuclei that touch are cut at the neck between them.
nuclei = vm.relabel(vm.remove_small(vm.split_touching(mask), "30um3"))

table = vm.measure(nuclei, stack)
print(f"nuclei: {len(table['label'])}")
print(f"median volume: {np.median(table['volume']):.0f} {stack.unit}3")
print(f"median length: {np.median(table['axis_major_length']):.1f} {stack.unit}")
print(f"median brightness: {np.median(table['mean']):.0f}")
vm.preview(stack, sys.argv[2], overlay=nuclei, size=256)
