// The inner loops of the recursion operator.
#pragma once

#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {

/// Lines side by side: a row of the panel has one sample of each. Rows are read and written to the
/// end of a chunk. *States* take four times the bytes of such a row.
struct Panel {
  std::byte* data = nullptr;
  /// May be zero or negative.
  std::int64_t pitch = 0;
  std::int64_t count = 0;
  std::int64_t bytes = 0;
};

/// `numbers` are the operator's.
struct RecursionKernels {
  /// The steady states for the first row.
  void (*start)(const double* numbers, const Panel& panel, std::byte* states);
  /// Absorbs the rows. Those of the lines themselves, whole stretches, are `inside`.
  void (*absorb)(const double* numbers, const Panel& panel, bool inside, std::byte* states);
  /// Replaces the rows, from the start of a stretch, by their results, and moves `backward` on.
  /// `work` has a chunk for each row.
  void (*filter)(const double* numbers, const Panel& panel, const std::byte* forward,
                 std::byte* backward, std::byte* work);
};

RecursionKernels find_recursion(PixelType type);

}  // namespace voxmill::cpu
