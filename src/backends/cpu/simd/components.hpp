// The inner loops of connected components, on rows of bits (see backends/shared/links.hpp).
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/shared/links.hpp"

namespace voxmill::cpu {

/// The rows of a block. Its runs are numbered in raster order.
struct BitRows {
  Shape shape{};
  /// In each row.
  std::int64_t words = 0;
  std::uint64_t* members = nullptr;
  std::uint64_t* starts = nullptr;
  /// The number of each row's first run, and last the count.
  std::uint32_t* firsts = nullptr;

  std::int64_t count() const { return shape[kT] * shape[kZ] * shape[kY]; }
};

/// Fills in a row, after the one before it, from loaded values that are readable for a whole number
/// of words and from one before the first. `marks` is the row's own.
void pack_row(const pattern::Components& components, bool has_runs, const std::byte* values,
              const BitRows& rows, std::int64_t row, std::uint64_t* marks);

/// Gives each run a parent, which is itself or an earlier run. `keys` are by run; null for a mask.
void link_rows(const BitRows& rows, std::span<const RowLink> links, const std::uint64_t* keys,
               std::uint32_t* parents);

/// Adds to `weights`, at the piece of each run, how many of `bits` it has.
void weigh_rows(const BitRows& rows, const std::uint64_t* bits, const std::uint32_t* pieces,
                std::uint32_t* weights);

/// What samples are painted with.
struct Paint {
  /// By run.
  const std::uint32_t* pieces = nullptr;
  /// By piece. If null, a piece gets its own number plus one.
  const std::uint32_t* values = nullptr;
  std::uint32_t outside = 0;
  /// Bytes in a sample: 1, 2 or 4.
  int size = 4;
};

/// Writes the samples of the words from `first` to `end` of a row. `spare` has room for a value for
/// each sample and 16 more.
void paint_row(const BitRows& rows, std::int64_t row, std::int64_t first, std::int64_t end,
               const Paint& paint, std::uint32_t* spare, std::byte* to);

}  // namespace voxmill::cpu
