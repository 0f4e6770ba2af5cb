"""Print src/expr/maths/polynomials.hpp. Needs mpmath; pass the output through clang-format."""

from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import mpmath as mp  # type: ignore[import-not-found, import-untyped, unused-ignore]

mp.mp.dps = 80


class Fit(NamedTuple):
    name: str
    meaning: str
    function: Callable[[Any], Any]
    interval: tuple[float, float]
    # The most by which an error of the polynomial moves the result, relative to the result.
    weight: float


def odd_tail(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The P in function(x) = x + x^3 P(x^2)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


TINY = 1e-20  # Stands for 0, where the quotients have no value.
ATANH = odd_tail(mp.atanh)
FITS = [
    Fit("kExp", "exp(r) = 1 + r + r^2 P(r) for |r| <= ln(2) / 2",
        lambda r: (mp.expm1(r) - r) / r**2, (-0.3466, 0.3467), 0.41),
    Fit("kLog", "2 atanh(s) = 2 s + s^3 P(s^2) for |s| <= 3 - sqrt(8)",
        lambda z: 2 * ATANH(z), (TINY, 0.02944), 0.015),
    Fit("kFineLog", "atanh(s) = s + s^3 / 3 + s^5 P(s^2) there, with the digits that a power needs",
        lambda z: (ATANH(z) - mp.mpf(1) / 3) / z, (TINY, 0.02944), 0.65),
    Fit("kSin", "sin(r) = r + r^3 P(r^2) for |r| <= 0.8", odd_tail(mp.sin), (TINY, 0.64), 0.72),
    Fit("kCos", "cos(r) = 1 + r^2 P(r^2) there",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, (TINY, 0.64), 0.92),
    Fit("kArcsin", "arcsin(x) = x + x^3 P(x^2) for |x| <= 1 / 2",
        odd_tail(mp.asin), (TINY, 0.25), 0.5),
    Fit("kArctan", "arctan(x) = x + x^3 P(x^2) for |x| <= 1", odd_tail(mp.atan), (TINY, 1), 1.28),
]  # fmt: skip


def coefficients(fit: Fit, bits: int) -> str:
    """The shortest Chebyshev approximation that moves the result by less than its rounding does."""
    for terms in count(2):
        polynomial, error = mp.chebyfit(fit.function, fit.interval, terms, error=True)
        if error * fit.weight < 2.0**-bits:
            break
    with mp.workprec(bits):
        return ", ".join(f"{float(+c):.{9 if bits == 24 else 17}g}" for c in polynomial)


print("""// Made by tools/fit_polynomials.py.
#pragma once

#include <initializer_list>

namespace voxmill::expr {

/// Coefficients for each float type, from the highest power down.
struct Polynomial {
  std::initializer_list<double> float32;
  std::initializer_list<double> float64;
};
""")
for fit in FITS:
    rows = ", ".join(f"{{{coefficients(fit, bits)}}}" for bits in (24, 53))
    print(f"/// {fit.meaning}.\ninline constexpr Polynomial {fit.name}{{{rows}}};\n")
print("}  // namespace voxmill::expr")
