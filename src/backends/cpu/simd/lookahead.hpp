#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace voxmill::cpu {

inline constexpr std::int64_t kCacheLine = 64;

/// Rows that will soon be read. A core stalls if it asks memory for more than a dozen cache lines
/// at once, so kernels ask for a few at a time between their sums, and the waiting overlaps the
/// work.
class Lookahead {
 public:
  /// Add a row this many rows before it is read.
  static constexpr std::size_t kDistance = 12;

  void add(const std::byte* row, std::int64_t bytes) {
    if (added_ - done_ == kDistance - 2) fetch(rows_[done_ % rows_.size()].bytes);
    const auto skew = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(row) % kCacheLine);
    rows_[added_++ % rows_.size()] = {row - skew, bytes + skew};
  }

  /// Asks for a few lines: the more, the further behind it is.
  void advance() {
    if (done_ < added_) fetch(static_cast<std::int64_t>(5 + (added_ - done_) / 2) * kCacheLine);
  }

 private:
  struct Range {
    const std::byte* first = nullptr;
    std::int64_t bytes = 0;
  };

  void fetch(std::int64_t most) {
    Range& row = rows_[done_ % rows_.size()];
    const std::int64_t bytes = std::min(most, row.bytes);
    for (std::int64_t at = 0; at < bytes; at += kCacheLine)
      __builtin_prefetch(row.first + at, 0, 2);
    row = {row.first + bytes, row.bytes - bytes};
    if (row.bytes == 0) ++done_;
  }

  std::array<Range, 16> rows_;
  std::size_t added_ = 0;
  std::size_t done_ = 0;
};

}  // namespace voxmill::cpu
