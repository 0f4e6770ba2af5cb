// A reduction along one axis.
#pragma once

#include <cstdint>

#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Result `i` along `axis` combines the samples of block `i`, in order. It begins with 0, or with
/// the node's table, which has the result's shape.
///
/// Along x, sample `k` of a block first joins a total of its own for `k % kLanes`, and these are
/// then combined in order.
struct Project final : Operator {
  enum class Kind : std::uint8_t {
    /// Of unsigned integers.
    maximum,
    /// Of uint32 and uint64, which wrap, and of float64.
    sum
  };
  static constexpr int kLanes = 32;

  Kind kind = Kind::maximum;
  PixelType type = PixelType::uint8;
  Axis axis = kZ;
  /// The samples that are cut into blocks. The last block may be short. Channels are one block.
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t block = 1;

  std::string describe() const override;
  Traits traits() const override;
  std::optional<Box> domain_for(const Box& box) const override;
  std::optional<Box> table_for(const Box& box, std::size_t /*k*/) const override { return box; }
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

constexpr std::array<std::string_view, 2> names_of(Project::Kind /*tag*/) {
  return {"maximum", "sum"};
}

}  // namespace voxmill::pattern
