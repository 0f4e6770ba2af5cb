// The ways to read between voxels. Voxel k lies at position k.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "voxmill/core/border.hpp"

namespace voxmill {

/// `nearest` and `label` keep an image's type; the others give float32, or float64 from float64.
/// Masks and labels are never blended: they take `nearest` unless told otherwise, and `label` in
/// place of any other.
enum class Interpolation : std::uint8_t {
  nearest,  ///< The closest voxel, or the upper of two.
  linear,
  cubic,    ///< The cubic B-spline through the voxels.
  lanczos,  ///< A sinc of three lobes, with weights that add up to 1.
  label     ///< The value whose linear weights add up to most, or the least of several.
};

constexpr std::array<std::string_view, 5> names_of(Interpolation /*tag*/) {
  return {"nearest", "linear", "cubic", "lanczos", "label"};
}

/// The kernel is zero further than this from its centre.
constexpr double radius_of(Interpolation kind) {
  constexpr std::array kRadii{0.5, 1.0, 2.0, 3.0, 1.0};
  return kRadii[static_cast<std::size_t>(kind)];
}

/// The weight of the tap at `offset` = its index - the position. Those of `cubic` apply to the
/// spline's coefficients, and those of `lanczos` are still to be divided by their sum.
double weight_at(Interpolation kind, double offset);

/// Where the taps of a position inside an image read past its ends, as in ITK.
constexpr Border border_of(Interpolation kind) {
  return kind == Interpolation::cubic ? Border::mirror : Border::nearest;
}

}  // namespace voxmill
