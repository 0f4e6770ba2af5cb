// Resampling along x.
#pragma once

#include <span>

#include "backends/cpu/simd/resample.hpp"
#include "backends/cpu/source.hpp"
#include "voxmill/graph/operators/resample.hpp"

namespace voxmill::cpu {

class RowSampler {
 public:
  RowSampler() = default;
  RowSampler(const pattern::TapTable& table, PixelType type, std::int64_t channels);

  /// The samples of the domain's rows that it takes.
  Run run() const { return run_; }
  /// Whether the result is those samples as they are.
  bool copies() const { return copied_.count == run_.count && indices_.empty() && !blends_; }
  /// Writes up to a chunk past the end.
  void operator()(const std::byte* row, std::byte* out, Lookahead& lookahead) const;

 private:
  void plan_picks(std::vector<std::int64_t> firsts);
  template <class T>
  void plan_blends(const pattern::TapTable& table, std::span<const std::int64_t> firsts);

  ResampleKernels kernels_;
  std::int64_t size_ = 1;
  Run run_;
  bool blends_ = false;
  RowTaps taps_;
  /// Otherwise: the longest stretch of results that is a stretch of the row, where that begins, and
  /// the sample of each other result.
  Run copied_;
  std::int64_t copied_from_ = 0;
  std::vector<std::int64_t> indices_;
};

}  // namespace voxmill::cpu
