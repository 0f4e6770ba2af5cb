// The inner loop of a dense correlation.
#pragma once

#include <span>

#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {

/// How many neighbouring rows of results share their loads.
inline constexpr int kSharingRows = 4;

/// A row of samples, and its weight in each row of results.
template <class T>
struct Addend {
  std::int64_t offset = 0;
  std::int32_t slab = 0;
  /// A bit for each row of results that takes it.
  std::uint32_t takers = 0;
  std::array<T, kSharingRows> weights{};
};

/// Adds up `addends`, each from `slabs[slab] + start + offset`, for one or `kSharingRows` rows.
template <class T>
void add_up(const std::byte* const* slabs, std::int64_t start, std::span<const Addend<T>> addends,
            const Rows& out, Lookahead& lookahead);

}  // namespace voxmill::cpu
