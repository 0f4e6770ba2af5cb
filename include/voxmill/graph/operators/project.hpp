// A reduction along one axis.
#pragma once

#include <cstdint>

#include "voxmill/expr/value.hpp"
#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Result `i` along `axis` is the largest, or the sum, of the `term` of each sample of block `i`,
/// taken in order. It begins with 0, or with the node's table, which has the result's shape.
///
/// Along x, sample `k` of a block first joins a total of its own for `k % kLanes`, and these are
/// then combined in order.
struct Project final : Operator {
  enum class Kind : std::uint8_t {
    /// The term is the sample's order key, ascending or descending.
    maximum,
    minimum,
    /// For samples of up to 32 bits: the key, and below it the inverted low bits of the position.
    /// Each takes half of a uint32, or of a uint64 for 32 bits. The two zeros have one key.
    argmax,
    /// The sample as float64, or as an integer of twice its bits, from 32 to 64. Integers wrap.
    sum
  };
  static constexpr int kLanes = 32;

  Kind kind = Kind::maximum;
  /// Of the samples.
  PixelType type = PixelType::uint8;
  Axis axis = kZ;
  /// The samples that are cut into blocks. The last block may be short. Channels are one block.
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t block = 1;

  PixelType total_type() const;
  expr::Value term(const expr::Value& sample) const;

  std::string describe() const override;
  Traits traits() const override;
  std::optional<Box> domain_for(const Box& box) const override;
  std::optional<Box> table_for(const Box& box, std::size_t /*k*/) const override { return box; }
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

constexpr std::array<std::string_view, 4> names_of(Project::Kind /*tag*/) {
  return {"maximum", "minimum", "argmax", "sum"};
}

}  // namespace voxmill::pattern
