#include "backends/cpu/simd/moments.hpp"

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/moments.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

void add_row(const float* values, std::int64_t count, ColumnSums* sums) {
  constexpr Tag<double> wide;
  constexpr hn::Rebind<float, Tag<double>> narrow;
  for (std::int64_t group = 0; group < count; group += kGroup, ++sums) {
    UNROLL for (std::int64_t i = 0; i < kGroup; i += kLanes<double>) {
      const auto value = hn::LoadU(narrow, values + group + i);
      const auto seen = hn::Load(narrow, &sums->count[i]);
      const auto counts = hn::Eq(value, value);
      const auto first = hn::IfThenElse(hn::And(counts, seen == hn::Zero(narrow)), value,
                                        hn::Load(narrow, &sums->first[i]));
      const auto distance =
          hn::PromoteTo(wide, hn::IfThenElse(counts, value, first)) - hn::PromoteTo(wide, first);
      hn::Store(first, narrow, &sums->first[i]);
      hn::Store(seen + hn::IfThenElseZero(counts, hn::Set(narrow, 1)), narrow, &sums->count[i]);
      hn::Store(hn::Load(wide, &sums->distances[i]) + distance, wide, &sums->distances[i]);
      hn::Store(hn::Load(wide, &sums->squares[i]) + distance * distance, wide, &sums->squares[i]);
    }
  }
}

MomentsKernel moments() { return add_row; }

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(moments);

MomentsKernel find_moments() { return HWY_DYNAMIC_DISPATCH(moments)(); }

}  // namespace voxmill::cpu
#endif
