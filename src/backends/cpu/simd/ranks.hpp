// The inner loops of ranks.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {

// Medians of 3x3, 5x5 and 3x3x3, in registers.

/// Result row `i` has its corner at `corner + i * pitch`, and `pitch` is the step along the box's
/// slowest axis. `layer` has the bytes from the corner to each sample of the box's first layer.
/// Rows are whole cache lines long.
using MedianKernel = void (*)(const std::byte* corner, std::int64_t pitch,
                              const std::int64_t* layer, Rows out);
/// For any keys. A flat median also takes samples of int16 and float32; null for other signed
/// types.
MedianKernel find_median(std::int64_t count, PixelType type);

// Any other network, through memory.

inline constexpr std::int64_t kSlotBytes = 2 * kCacheLine;
inline constexpr std::int64_t kFurthestOperand = (std::int64_t{1} << 31) - 1;

/// Puts two operands in order. An operand is twice an offset in bytes: from the corner of the first
/// window or, with 1 added, from the first slot. Results go to slots.
struct Exchange {
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t lower = 0;
  std::uint32_t higher = 0;
};

struct Exchanges {
  std::vector<Exchange> steps;
  /// An operand, and where in the output it belongs.
  std::vector<std::pair<std::uint32_t, std::int64_t>> results;
  std::int64_t slots = 0;
};

/// Runs them along `bytes` of a row, rounded up to whole slots.
using ExchangeKernel = void (*)(const Exchanges& exchanges, const std::byte* corner,
                                std::byte* slots, std::byte* out, std::int64_t bytes);
ExchangeKernel find_exchanges(PixelType type);

// Boxes of bytes, by histograms.

/// The memory that the histograms of one column take.
inline constexpr std::int64_t kColumnBytes = 528;

struct ByteBox {
  std::int64_t width = 0;
  std::int64_t height = 0;
  /// Bytes to the next pixel, of input and output, and to the input's next row.
  std::int64_t step = 0;
  std::int64_t pitch = 0;
  std::int64_t rank = 0;
  /// Bytes from the corner to each plane of the box.
  std::vector<std::int64_t> layers;
};

/// Writes one channel of `pixels` in each row. `memory` has room for each column that is read.
void rank_bytes(const ByteBox& box, const std::byte* corner, std::byte* memory, std::int64_t pixels,
                const Rows& out);

// Windows that slide over a sorted tile.

/// The order of a tile's samples is searched in buckets of this many.
inline constexpr std::int64_t kBucket = 64;

/// A tile with its halo, whose samples are numbered in raster order. The axes that the window
/// reaches along are the last of four, and the others have length 1.
struct Sheet {
  using Four = std::array<std::int64_t, 4>;
  /// The samples that a window loses and gains with a step, from its corner before the step.
  struct Edge {
    std::int32_t lost = 0;
    std::int32_t gained = 0;
  };

  /// How many of the last axes have coordinates: 2 or 4.
  int axes = 2;
  Four window{};
  Four strides{};
  std::int64_t samples = 0;
  std::int64_t rank = 0;
  std::array<std::vector<Edge>, 4> edges;
  /// At `samples + k`, whether sample `k` from a window's corner is a member. Empty where the low
  /// bytes of its coordinates tell.
  std::vector<std::uint8_t> members;
};

/// What sorting says of a sheet. `Number` holds the number of any sample.
template <class Number>
struct Sorted {
  /// Samples by ascending key, up to the end of a bucket.
  const Number* order = nullptr;
  /// The bucket of each sample, readable for a chunk more.
  const Number* buckets = nullptr;
  /// For each bucket and each of the sheet's `axes`, the low byte of each sample's coordinate.
  const std::uint8_t* coordinates = nullptr;
};

/// For each window's corner within `outputs`, `answers` gets the sample that has the rank.
void slide(const Sheet& sheet, const Sorted<std::uint16_t>& sorted, const Sheet::Four& outputs,
           std::uint16_t* answers);
void slide(const Sheet& sheet, const Sorted<std::uint32_t>& sorted, const Sheet::Four& outputs,
           std::uint32_t* answers);

}  // namespace voxmill::cpu
