// The gather pattern away from the edges, for samples of up to 32 bits.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/gather_interior.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/gather_kernels.hpp"
#include "backends/cpu/source.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
/// `kSize` is the bytes in a result.
template <Kernel kernel, std::int64_t kSize = 4>
void interior(const GatherSource& source, const Places& places, std::int64_t first,
              const GatherRun& run) {
  const pattern::Gather& gather = *source.gather;
  Channel channel{source.data, source.stride, {gather.taps(0), gather.taps(1), gather.taps(2)}};
  const std::int64_t ahead = source.ahead;
  alignas(64) std::byte apart[GatherRun::kLongest * kSize];
  std::byte* const to = source.channels == 1 ? run.results : apart;
  for (std::int64_t c = 0; c < source.channels; ++c, channel.data += source.channel_stride) {
    for (std::int64_t at = 0, count = run.count; at < count; at += kWidth) {
      // No processor foresees a slanted walk through memory.
      UNROLL for (int lane = 0; lane < kWidth; lane += 8) {
        __builtin_prefetch(channel.data + ahead + places.offsets[first + at + lane], 0, 2);
      }
      kernel(channel, places, first + at, to + at * kSize);
    }
    if (to == apart)
      copy_strided(apart, kSize, run.results + c * kSize, source.channels * kSize, run.count,
                   kSize);
  }
}

using Interior = void (*)(const GatherSource&, const Places&, std::int64_t, const GatherRun&);

void by_zones(const GatherSource& source, const GatherRun& run, Interior inside) {
  Places places;
  locate(source, run, places);
  for (std::int64_t first = 0, end = 0; first < run.count; first = end) {
    const Zone zone = places.zones[first / kWidth];
    while (end < run.count && places.zones[end / kWidth] == zone) end += kWidth;
    const GatherRun part = part_of(source, run, first, std::min(end, run.count) - first);
    if (zone == Zone::interior) inside(source, places, first, part);
    if (zone == Zone::edge) gather_anywhere(source, part);
    if (zone == Zone::outside) fill_outside(source, part);
  }
}

template <Kernel kernel, std::int64_t kSize = 4>
void with_kernel(const GatherSource& source, const GatherRun& run) {
  by_zones(source, run, &interior<kernel, kSize>);
}

template <class T>
GatherKernel find_blend(const GatherSource& source) {
  const pattern::Gather& gather = *source.gather;
  const std::array taps{gather.taps(0), gather.taps(1), gather.taps(2)};
  const bool is_dense = source.stride[0] == sizeof(T);
  if (is_dense && taps == std::array{2, 2, 1} && gather.pushes.empty() && gather.map[2][0] == 0)
    return &with_kernel<planar<T>>;
  if (std::ranges::max(taps) <= 2) return &with_kernel<linear<T>>;
  if constexpr (std::is_same_v<T, float>) {
    if (is_dense && taps == std::array{4, 4, 4}) return &with_kernel<cubic<4>>;
    if (is_dense && taps == std::array{4, 4, 1}) return &with_kernel<cubic<1>>;
  }
  return &with_kernel<weighted<T>>;
}

GatherKernel find(const GatherSource& source) {
  const pattern::Gather& gather = *source.gather;
  const int size = size_of(source.type);
  if (size == 8 || gather.votes() || !is_near(source)) return &gather_anywhere;
  if (gather.type == source.type && gather.all_taps() == 1) {
    return size == 4   ? &with_kernel<nearest<std::uint32_t>>
           : size == 2 ? &with_kernel<nearest<std::uint16_t>, 2>
                       : &with_kernel<nearest<std::uint8_t>, 1>;
  }
  if (size == 4) return find_blend<float>(source);
  if (size == 1) return find_blend<std::uint8_t>(source);
  return is_signed(source.type) ? find_blend<std::int16_t>(source)
                                : find_blend<std::uint16_t>(source);
}
#else
GatherKernel find(const GatherSource& /*source*/) { return &gather_anywhere; }
#endif

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(find);

GatherKernel find_gather(const GatherSource& source) { return HWY_DYNAMIC_DISPATCH(find)(source); }

void fill_outside(const GatherSource& source, const GatherRun& run) {
  fill(run.results, run.count * source.channels, &source.gather->outside,
       size_of(source.gather->type));
}

}  // namespace voxmill::cpu
#endif
