// Reading the inputs of an expression.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/simd/lookahead.hpp"
#include "voxmill/core/border.hpp"
#include "voxmill/core/buffer.hpp"
#include "voxmill/expr/program.hpp"

namespace voxmill::cpu {

/// A position along t, z and y. The row there is x and c together: sample `x * channels + c`.
using Row = std::array<std::int64_t, 3>;

/// Some samples of a row. It does not hold its `Row`: copying one just after changing a position
/// stalls the processor for longer than a short row takes.
struct Run {
  std::int64_t first = 0;
  std::int64_t count = 0;

  friend bool operator==(const Run&, const Run&) = default;
};

/// The position in a line of `length` that stands for `at`; -1 for a constant border.
std::int64_t fold(std::int64_t at, std::int64_t length, Border border);

/// Copies `count` samples of `size` bytes. Strides are in bytes.
void copy_strided(const std::byte* from, std::int64_t from_stride, std::byte* to,
                  std::int64_t to_stride, std::int64_t count, std::int64_t size);

inline void fill(std::byte* to, std::int64_t count, const void* sample, std::int64_t size) {
  copy_strided(static_cast<const std::byte*>(sample), 0, to, size, count, size);
}

/// An input as seen from an offset, with any strides.
class Source {
 public:
  Source(const Buffer& input, const expr::Offset& offset, Border border);

  /// The samples of `run`, side by side and readable to the end of a group beyond. They are the
  /// input's own where it holds them so, and otherwise gathered into `spare`.
  const std::byte* read(const Row& row, Run run, std::byte* spare) const;
  /// Says that `run` will soon be read.
  void announce(const Row& row, Run run, Lookahead& lookahead) const;

 private:
  const std::byte* row_address(const Row& row) const;
  void gather(const std::byte* row, std::int64_t first, std::int64_t count, std::byte* to) const;

  const std::byte* origin_;
  const std::byte* end_;
  std::int64_t size_;
  Shape shape_;
  Index strides_{};  // In bytes.
  expr::Offset offset_;
  Border border_;
  bool contiguous_;
};

}  // namespace voxmill::cpu
