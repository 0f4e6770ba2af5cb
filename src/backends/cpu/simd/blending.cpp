#include "backends/cpu/simd/blending.hpp"

#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/blending.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

constexpr Tag<float> kFloats;
constexpr Tag<std::int32_t> kIntegers;

HWY_INLINE Vector<float> mixed(Vector<float> a, Vector<float> b, Vector<float> weight) {
  return a + weight * (b - a);
}

void mix(const float* a, const float* b, float weight, float* out, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kLanes<float>) {
    hn::StoreU(
        mixed(hn::LoadU(kFloats, a + i), hn::LoadU(kFloats, b + i), hn::Set(kFloats, weight)),
        kFloats, out + i);
  }
}

void look_up(const float* entries, const Columns& columns, const std::int32_t* positions,
             float* out, std::int64_t count) {
  const auto [lower, upper, weights, last] = columns;
  for (std::int64_t i = 0; i < count; i += kLanes<float>) {
    const auto position = hn::Min(hn::Max(hn::LoadU(kIntegers, positions + i), hn::Zero(kIntegers)),
                                  hn::Set(kIntegers, last));
    const auto a = hn::GatherIndex(kFloats, entries, position + hn::LoadU(kIntegers, lower + i));
    const auto b = hn::GatherIndex(kFloats, entries, position + hn::LoadU(kIntegers, upper + i));
    hn::StoreU(mixed(a, b, hn::LoadU(kFloats, weights + i)), kFloats, out + i);
  }
}

BlendKernels blending() { return {mix, look_up}; }

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(blending);

BlendKernels find_blending() { return HWY_DYNAMIC_DISPATCH(blending)(); }

}  // namespace voxmill::cpu
#endif
