// Sums, extremes and counts of a block of integers.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/tallies.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using Kind = pattern::Fold::Kind;

template <Kind kind, class T>
HWY_INLINE T combine(T a, T b) {
  if constexpr (kind == Kind::min) return std::min(a, b);
  if constexpr (kind == Kind::max) return std::max(a, b);
  using Bits = std::make_unsigned_t<T>;
  return static_cast<T>(static_cast<Bits>(a) + static_cast<Bits>(b));
}

template <Kind kind, class T>
std::int64_t fold_values(const std::byte* bytes, std::int64_t count, std::int64_t stride,
                         std::int64_t total) {
  // The narrowest type that holds the result for a block.
  using Sum = std::conditional_t<sizeof(T) <= 2, std::int32_t, std::int64_t>;
  using Part = std::conditional_t<kind == Kind::sum, Sum, T>;
  static_assert(kLargestBlock <= 1 << 15);
  const auto* values = reinterpret_cast<const T*>(bytes);
  // The compiler vectorises a loop whose length it can see to be whole groups.
  const std::int64_t grouped = stride == 1 ? count & -kGroup : 0;
  Part part = kind == Kind::sum ? 0 : values[0];
  for (std::int64_t i = 0; i < (grouped & -kGroup); ++i)
    part = combine<kind, Part>(part, values[i]);
  for (std::int64_t i = grouped; i < count; i += stride)
    part = combine<kind, Part>(part, values[i]);
  return combine<kind, std::int64_t>(total, static_cast<std::int64_t>(part));
}

FoldKernel fold(Kind kind, PixelType type) {
  return with_sample(type, [kind]<class T>(T) -> FoldKernel {
    if constexpr (std::is_integral_v<T>) {
      if (kind == Kind::sum) return fold_values<Kind::sum, Stored<T>>;
      if (kind == Kind::min) return fold_values<Kind::min, Stored<T>>;
      return fold_values<Kind::max, Stored<T>>;
    }
    return nullptr;
  });
}

template <class T>
void count_values(const std::byte* bytes, std::int64_t count, std::int64_t stride,
                  std::uint32_t* HWY_RESTRICT counts, std::int64_t bins) {
  using Bits = std::make_unsigned_t<T>;
  const auto* values = reinterpret_cast<const T*>(bytes);
  // A negative value becomes a huge one.
  const auto bin_of = [bins](T value) {
    return std::min(static_cast<std::uint64_t>(value), static_cast<std::uint64_t>(bins));
  };
  const auto last_bin = static_cast<Bits>(std::min<std::int64_t>(
      bins - 1, std::min<std::uint64_t>(std::numeric_limits<T>::max(), INT64_MAX)));
  std::int64_t done = 0;
  for (; stride == 1 && done + kGroup <= count; done += kGroup) {
    const auto* group = reinterpret_cast<const Bits*>(values + done);
    constexpr Tag<Bits> d;
    const auto first = hn::Set(d, group[0]);
    auto differences = hn::Zero(d);
    auto largest = first;
    for (std::int64_t i = 0; i < kGroup; i += kLanes<Bits>) {
      differences = hn::Or(differences, hn::Xor(first, hn::LoadU(d, group + i)));
      largest = hn::Max(largest, hn::LoadU(d, group + i));
    }
    if (hn::AllTrue(d, differences == hn::Zero(d))) {
      // Increments of one counter would each wait for the one before.
      counts[bin_of(values[done])] += kGroup;
    } else if (hn::AllFalse(d, hn::Set(d, last_bin) < largest)) {
      _Pragma("GCC unroll 16") for (std::int64_t i = 0; i < kGroup; ++i)++ counts[group[i]];
    } else {
      for (std::int64_t i = 0; i < kGroup; ++i) ++counts[bin_of(values[done + i])];
    }
  }
  for (; done < count; done += stride) ++counts[bin_of(values[done])];
}

CountKernel count(PixelType type) {
  return with_sample(type, []<class T>(T) -> CountKernel {
    if constexpr (std::is_integral_v<T>) return count_values<Stored<T>>;
    return nullptr;
  });
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(fold);
HWY_EXPORT(count);

FoldKernel find_fold(pattern::Fold::Kind kind, PixelType type) {
  return HWY_DYNAMIC_DISPATCH(fold)(kind, type);
}

CountKernel find_count(PixelType type) { return HWY_DYNAMIC_DISPATCH(count)(type); }

}  // namespace voxmill::cpu
#endif
