"""Time stepping: heat spreads from a point, and a wave runs along a string."""

import numpy as np

import voxmill as vm


@vm.stencil
def heat(u: vm.Neighbourhood, dt: float) -> vm.Image:
    return u[0, 0] + dt * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u[0, 0])


point = np.zeros((129, 129), "float32")
point[64, 64] = 1
warm = vm.iterate(heat, point, steps=100, dt=0.2)
print(f"variance {(warm * (np.arange(129) - 64) ** 2).sum():.1f}, and 2 * steps * dt is 40")


@vm.stencil(mode="wrap")
def wave(now: vm.Neighbourhood, before: vm.Neighbourhood) -> tuple[vm.Image, vm.Image]:
    return now[-1] + now[1] - before[0], now[0]


pulse = np.exp(-(((np.arange(500) - 100) / 5) ** 2))
now, before = vm.iterate(wave, pulse, np.roll(pulse, -1), steps=250)
print(f"the pulse went from {pulse.argmax()} to {now.argmax()}")
