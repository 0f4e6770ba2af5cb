#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace voxmill {

/// The shape of a window: `Footprint::box`, `Footprint::ball` or an array.
struct Footprint {
  enum Kind : std::uint8_t {
    box,   ///< The offsets within the radius along each axis.
    ball,  ///< Those whose length is at most the radius; with one for each axis, an ellipsoid.
    array  ///< Those where `mask` is not zero. It takes the place of the radius.
  };

  Footprint(Kind of = box) : kind(of) {}
  /// `lengths` has a number for each axis that the step works along, and `places` is in raster
  /// order. The voxel's own place is at half of each length, rounded down.
  Footprint(std::vector<std::int64_t> lengths, std::vector<std::uint8_t> places)
      : kind(array), shape(std::move(lengths)), mask(std::move(places)) {}

  Kind kind;
  std::vector<std::int64_t> shape;
  std::vector<std::uint8_t> mask;
};

}  // namespace voxmill
