// The inner loops of maxima over windows of any shape. Places are in bytes.
#pragma once

#include <span>

#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {

/// The largest of some rows, which goes into the running maxima of several planes of the output.
struct Merge {
  /// Whether it also covers all that the merge before it read.
  bool continues = false;
  std::vector<std::int64_t> reads;
  /// How far each plane has come through its window. One at 0 starts afresh.
  std::vector<std::int64_t> depths;
};

struct DilationKernels {
  /// Gives the largest of the rows at `reads` from `to`, for whole cache lines.
  void (*widen)(std::span<const std::int64_t> reads, std::byte* to, std::int64_t bytes);
  /// Does all merges for one row. Running maxima lie `offset` past `planes[depth]`, but those at
  /// the last depth are complete and go to `out`.
  void (*merge)(std::span<const Merge> merges, const std::byte* table,
                std::span<std::byte* const> planes, std::int64_t offset, const Rows& out,
                Lookahead& lookahead);
};

DilationKernels find_dilation(PixelType type);

struct RaisedRead {
  std::int64_t place = 0;
  /// The bits of the sample to add.
  std::uint64_t height = 0;
};

/// Gives one row of `pattern::Envelope`.
using EnvelopeKernel = void (*)(std::span<const RaisedRead> reads, const std::byte* centre,
                                const Rows& out);
EnvelopeKernel find_envelope(PixelType type);

}  // namespace voxmill::cpu
