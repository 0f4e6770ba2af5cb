// The rows of a per-label reduction, on the host. A buffer of them is dense and uint64, with the
// rows along y.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "voxmill/core/buffer.hpp"
#include "voxmill/graph/operators/per_label.hpp"

namespace voxmill::label_rows {

using u64 = std::uint64_t;
using i64 = std::int64_t;
using Layout = const int*;

// Always inlined, so that they use the instructions of the kernel that calls them.
#define INLINE [[gnu::always_inline]] inline
#pragma push_macro("UNROLL")
#undef UNROLL
#define UNROLL _Pragma("GCC unroll 16")
#define AT(field) layout[field]

INLINE int ones_in(u64 bits) { return __builtin_popcountll(bits); }
INLINE int zeros_above(u64 bits) { return __builtin_clzll(bits); }
INLINE u64 high_product(u64 a, u64 b) { return static_cast<u64>(__uint128_t{a} * b >> 64); }

#include "backends/label_rows.inc"

#undef WORDS_OF
#undef AT
#pragma pop_macro("UNROLL")
#undef INLINE

constexpr int width_of(PixelType type) { return 8 * size_of(type); }
constexpr int kind_of(PixelType type) {
  return is_float(type) ? kFloatKind : is_signed(type) ? kSignedKind : kUnsignedKind;
}

constexpr i64 frame_in(u64 tag) { return static_cast<i64>(tag >> 32); }
constexpr i64 channel_in(u64 tag) { return static_cast<std::uint32_t>(tag) >> kBinBits; }
constexpr int bin_in(u64 tag) { return static_cast<int>(tag % (1 << kBinBits)); }

/// Where each field lies in a row. A sum has words enough for the whole image.
struct Fields {
  explicit Fields(const pattern::PerLabel& totals);

  int words() const { return at.back(); }
  int words_of(int field) const { return at[field + 1] - at[field]; }
  Buffer allocate(i64 rows) const;
  /// Adds the totals of `other` to those of `row`.
  void merge(u64* row, const u64* other) const;

  std::array<int, kFieldCount + 1> at{};
};

/// What a back end runs: a `PerLabel` with somewhere to put the rows of one pass, which leaves its
/// output alone. They come in any order, and several may have one key.
struct Listing final : pattern::PerLabel {
  Listing(const pattern::PerLabel& totals, std::vector<Buffer>& to) : PerLabel(totals), rows(to) {}

  std::vector<Buffer>& rows;
};

}  // namespace voxmill::label_rows
