// Maxima over windows of any shape.
#pragma once

#include <cstdint>
#include <vector>

#include "voxmill/core/border.hpp"
#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// The offsets from `start` on, `length` of them along x.
struct Chord {
  Index start{};
  std::int64_t length = 1;

  std::int64_t end() const { return start[kX] + length; }
  friend bool operator==(const Chord&, const Chord&) = default;
};

/// Local. The largest of the keys at the offsets of some chords.
struct Dilation : Operator {
  /// An unsigned integer type.
  PixelType type = PixelType::uint8;
  /// Promises that every key is 0 or 1.
  bool is_binary = false;
  /// At least one, in raster order and apart.
  std::vector<Chord> chords;
  Border border = Border::nearest;
  std::uint64_t outside = 0;

  /// The largest offset along each axis, in either direction.
  Index reach() const;
  std::string describe() const override;
  Traits traits() const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

/// Local. The largest sum of a sample and its tap's height. Integer sums wrap. A float sum that is
/// NaN wins, and none is -0 as no height is.
struct Envelope : Operator {
  struct Tap {
    Index offset{};
    /// The bits of a sample of `type`.
    std::uint64_t height = 0;
  };

  /// float32, float64 or uint64.
  PixelType type = PixelType::float32;
  /// At least one.
  std::vector<Tap> taps;
  Border border = Border::nearest;
  std::uint64_t outside = 0;

  Index reach() const;
  std::string describe() const override;
  Traits traits() const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern
