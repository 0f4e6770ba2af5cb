// What the filters that take steps of finite differences share.
#pragma once

#include "filters/derivatives.hpp"

namespace voxmill::denoising {

inline constexpr int kMostSteps = 10'000;
inline constexpr const char* kAxesHelp = "The axes to work along; the spatial ones if not given.";
inline constexpr const char* kUnitsHelp =
    "Whether to follow the spacing, or to take voxels as cubes.";
inline constexpr const char* kDtypeHelp =
    "The result's type; if not given, float32, or float64 from float64.";

/// Differences are taken per least spacing, so that their size does not depend on the unit.
struct Spacing {
  Spacing(const Scope& scope, std::optional<Units> units) {
    const auto steps = scope.steps(units, Units::physical);
    least = steps[scope.axes()[0]];
    for (const Axis axis : scope.axes()) least = std::min(least, steps[axis]);
    for (const Axis axis : scope.axes()) {
      weights[axis] = least / steps[axis];
      squares += weights[axis] * weights[axis];
    }
  }

  double least = 1;
  /// `least` over each axis's own spacing, and the sum of their squares.
  AxisValues weights{};
  double squares = 0;
};

}  // namespace voxmill::denoising
