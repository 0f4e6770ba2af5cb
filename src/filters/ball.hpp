#pragma once

#include <array>
#include <cstdint>

#include "filters/windows.hpp"

namespace voxmill {

/// The offsets whose length is at most a radius, which may differ from axis to axis.
class Ball {
 public:
  Ball(const Scope& scope, const Lengths& radius);

  /// In voxels; zero along the axes left alone.
  double radius(Axis axis) const { return radii_[axis]; }
  /// The squared length of the longest offset, in radii.
  double limit() const { return limit_; }
  /// How far the ball reaches along `axis` on the line through `offset`, or -1 if that misses it.
  std::int64_t reach(Axis axis, const Index& offset = {}) const;

 private:
  std::array<double, kAxisCount> radii_;
  double limit_;
};

}  // namespace voxmill
