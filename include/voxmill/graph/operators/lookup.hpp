// Operators that read a table at places which depend on the samples.
#pragma once

#include <array>
#include <bit>
#include <string_view>

#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Local. Each sample consults a row of the one table, along x: the row at its own t, z, y and c,
/// or the only one along an axis where the table has length 1.
struct Lookup final : Operator {
  enum class Kind : std::uint8_t {
    /// The entry at an int32 position, or 0 outside the row.
    entry,
    /// As an int32, how many entries of an ascending int64 row are at most an int64. It is `n`
    /// after, for each power of two from the largest down to 1: if the row has an entry
    /// `n + power - 1` and that is at most the value, `n += power`.
    count,
    /// One less than that if the entry there equals the value, else -1.
    match,
    /// The value for a uint32 or uint64 key, in an int64 row of pairs of a key and a value: a power
    /// of two of them, and at least two. It is that of the first pair from `first_slot` on, and
    /// around the end, whose key is this one or 0; else 0. A result takes the value's low bytes.
    hashed
  };

  /// The top bits of a product with the golden ratio, which spreads keys in even steps evenly.
  static constexpr std::uint64_t kSpread = 0x9E3779B97F4A7C15;
  static constexpr std::uint64_t first_slot(std::uint64_t key, std::uint64_t slots) {
    return key * kSpread >> (std::countl_zero(slots) + 1);
  }

  Lookup() = default;
  Lookup(Kind what, const Shape& table_shape) : kind(what), table(table_shape) {}

  std::string describe() const override;
  Traits traits() const override;
  std::optional<Box> table_for(const Box& box, std::size_t k) const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;

  Kind kind = Kind::entry;
  Shape table = kOneSample;
};

constexpr std::array<std::string_view, 4> names_of(Lookup::Kind /*tag*/) {
  return {"entry", "count", "match", "hashed"};
}

/// Local. The image is cut into equal cells, each with a row of the one float32 table; the cells
/// lie along its y in raster order, and along t, z and c it is read as by `Lookup`. A sample's
/// int32 position, clamped to the row, picks an entry from the cells around it. These are mixed as
/// `a + weight * (b - a)`: along t and z where there are several cells, and then along y and x.
struct Blend final : Operator {
  /// The two cells whose centres lie around a voxel.
  struct Between {
    std::int64_t lower = 0;
    std::int64_t upper = 0;
    float weight = 0;
  };

  Blend() = default;
  Blend(const Shape& image_shape, const Shape& cell_counts, const Shape& table_shape)
      : image(image_shape), cells(cell_counts), table(table_shape) {}

  /// Voxel `i` lies at `i * scale + origin` cells from the first one's centre.
  float scale(Axis axis) const;
  float origin(Axis axis) const { return 0.5F * scale(axis) - 0.5F; }
  Between between(Axis axis, std::int64_t position) const;

  std::string describe() const override;
  Traits traits() const override;
  std::optional<Box> table_for(const Box& box, std::size_t k) const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;

  /// The most entries that a cell has, and that all have for one time point and channel.
  static constexpr std::int64_t kLongestRow = 1 << 24;
  static constexpr std::int64_t kMostEntries = 1 << 26;

  Shape image = kOneSample;
  /// 1 along c.
  Shape cells = kOneSample;
  Shape table = kOneSample;
};

}  // namespace voxmill::pattern
