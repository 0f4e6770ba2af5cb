"""A filter of your own: the slope of a surface, and the direction in which it rises."""

import numpy as np

import voxmill as vm


@vm.stencil
def slope(u: vm.Neighbourhood, least: float) -> tuple[vm.Image, vm.Image]:
    dy = (u[1, 0] - u[-1, 0]) / (2 * u.spacing[0])
    dx = (u[0, 1] - u[0, -1]) / (2 * u.spacing[1])
    steepness = vm.hypot(dy, dx)
    return steepness, vm.where(steepness > least, vm.arctan2(dy, dx), np.nan)


rows, columns = np.indices((200, 300), "float32")
ramp = 0.3 * rows + 0.4 * columns

steepness, direction = slope(ramp, least=0.1)  # Arrays in, arrays out.
print(f"steepest slope {steepness.max():.1f}, towards {np.degrees(direction[50, 50]):.0f} degrees")

steepness, _ = slope(vm.asimage(ramp, spacing=(2, 2), unit="mm"), least=0.1)  # Lazy.
print((steepness > 0.2).explain())
