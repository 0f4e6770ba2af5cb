// The inner loops. Each is built once for every instruction set; a `find_` function returns the one
// for the set in use. Nothing outside this folder knows about vectors.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/simd/lookahead.hpp"
#include "core/grid.hpp"
#include "voxmill/expr/program.hpp"
#include "voxmill/graph/patterns.hpp"

namespace voxmill::cpu {

constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return divide_up(a, b) * b; }

// Expressions.

/// Steps of an expression take whole groups of this many samples, so they need no code for tails.
inline constexpr std::int64_t kGroup = 64;
/// The most samples that are evaluated at once.
inline constexpr std::int64_t kLargestBlock = 2048;

/// Where the samples of one value are.
struct Operand {
  std::byte* data = nullptr;
  /// 1, or 0 where one group of equal samples stands for all.
  std::int32_t step = 1;
  /// Whether a chain stores it past the caches. `data` is then aligned to a cache line.
  bool streamed = false;
};

/// One change to an accumulator `s` that stays in registers. `a` and `b` are numbers of values.
struct Link {
  enum class Kind : std::uint8_t {
    load,              ///< s = a
    store,             ///< a = s
    add,               ///< s + a
    subtract,          ///< s - a
    subtract_from,     ///< a - s
    multiply,          ///< s * a
    divide,            ///< s / a
    divide_into,       ///< a / s
    abs,               ///< |s|; this and the next read nothing
    sqrt,              ///< The root of s
    add_words,         ///< s + a; those so named take the bits as unsigned integers
    subtract_words,    ///< s - a
    words_from,        ///< a - s
    and_words,         ///< s & a
    min_words,         ///< min(s, a)
    shift_words,       ///< s << a
    add_product,       ///< s + a * b, rounded twice; this and the rest read `b`
    subtract_product,  ///< s - a * b, rounded twice
    fma_as_factor,     ///< fma(s, a, b)
    fma_as_addend,     ///< fma(a, b, s)
  };

  Kind kind = Kind::load;
  std::int32_t a = 0;
  std::int32_t b = 0;
};

/// One operation from memory to memory, or a chain of float arithmetic.
struct Step {
  using Kernel = void (*)(const Step& step, const Operand* values, std::int64_t count);

  Kernel kernel = nullptr;
  std::int32_t result = 0;
  std::array<std::int32_t, 3> operands{};
  int operand_count = 0;
  std::vector<Link> chain;
};

/// Any operation with operands but conversions and what a chain does. `type` is the last operand's.
Step::Kernel find_operation(expr::Op op, PixelType type);
/// `op` is `convert` or `reinterpret`.
Step::Kernel find_conversion(expr::Op op, PixelType from, PixelType to);
Step::Kernel find_chain(PixelType type);

// Windows.

/// Window kernels work in chunks of at most this many bytes. They may read and write up to the end
/// of a row's last chunk, except that they write a `Rows` of at least one chunk exactly.
inline constexpr std::int64_t kChunk = 256;

/// Where a kernel puts its results.
struct Rows {
  std::byte* data = nullptr;
  std::int64_t pitch = 0;
  std::int64_t count = 0;
  std::int64_t bytes = 0;
  /// Whether to write past the caches. Every row then starts and ends on a cache line.
  bool streamed = false;
};

/// A window as kernels take it.
struct Taps {
  std::int64_t count = 1;
  /// For correlation: samples of the work type.
  std::vector<std::byte> weights;
};

/// What a thread lends to its line kernels.
struct Workspace {
  std::byte* memory = nullptr;
  Lookahead lookahead;
};

struct LineKernels {
  /// Filters `bytes` of a row that holds its halo, and whose neighbours are `channels` apart.
  /// The row is readable for as far again.
  void (*along)(const std::byte* row, std::int64_t channels, const Taps& taps, std::byte* out,
                std::int64_t bytes, Workspace& work);
  /// Filters across rows: result `i` comes from `rows[i + k] + offset`, for each tap `k`.
  void (*across)(const std::byte* const* rows, std::int64_t offset, const Taps& taps,
                 const Rows& out, Workspace& work);
};

LineKernels find_correlation(PixelType type);
LineKernels find_maximum(PixelType type);

/// The memory that either needs for rows of `bytes`, halo included, and `count` results across.
constexpr std::int64_t line_work(std::int64_t bytes, std::int64_t count) {
  return std::max(6 * (bytes + 2 * kChunk), count * kChunk);
}

// Reductions.

/// Folds into `total` every `stride`th of `count` values.
using FoldKernel = std::int64_t (*)(const std::byte* values, std::int64_t count,
                                    std::int64_t stride, std::int64_t total);
FoldKernel find_fold(pattern::Fold::Kind kind, PixelType type);

/// Counts every `stride`th of `count` values. `counts[bins]` takes those that have no bin.
using CountKernel = void (*)(const std::byte* values, std::int64_t count, std::int64_t stride,
                             std::uint32_t* counts, std::int64_t bins);
CountKernel find_count(PixelType type);

// Memory.

/// Copies up to the end of a cache line's worth of bytes more than asked.
void padded_copy(std::byte* to, const std::byte* from, std::int64_t bytes);
/// Copies to memory that will not be read soon, without fetching it into the caches first.
void stream_copy(std::byte* to, const std::byte* from, std::int64_t bytes);
/// Makes this thread's streamed writes visible to others.
void finish_streaming();

}  // namespace voxmill::cpu
