"""Finds the lungs in a chest CT, and prints their volume and mean density.

python lungs.py chest.nii.gz lungs.png
"""

import sys

import voxmill as vm

ct = vm.read(sys.argv[1])
air = vm.gaussian(ct, "1mm") < -400

# The body is the largest thing that is not air, with all that it encloses in a slice. The closing
# bridges a few slices in which a lung touches the edge of the scan.
body = vm.fill_holes(vm.keep_largest(~air), axes="yx")
body = vm.closing(body, "15mm", axes="z")

# Gas in the gut is small. Vessels are holes in the lungs, and count towards them.
lungs = vm.label(vm.fill_holes(vm.remove_small(air & body, "200ml"), axes="yx"))

table = vm.measure(lungs, ct, columns=["label", "volume", "mean"])
for label, volume, mean in zip(*table.values(), strict=True):
    print(f"object {label}: {volume / 1000:.0f} ml, {mean:.0f} HU")
print(f"lungs: {table['volume'].sum() / 1000:.0f} ml")
vm.preview(ct, sys.argv[2], overlay=lungs, low=-1000, high=400, size=256)
