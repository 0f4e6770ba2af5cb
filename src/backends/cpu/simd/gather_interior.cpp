// The gather pattern away from the edges, for samples of up to 32 bits.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/gather_interior.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/gather_maths.hpp"
#include "backends/cpu/simd/gather_places.hpp"
#include "backends/cpu/source.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
using Floats = Vector<float>;
using Ints = Vector<std::int32_t>;
constexpr Tag<float> kFloats;
constexpr Tag<std::int32_t> kInts;

/// One channel of the source, as a kernel's own copy that no store can change.
struct Channel {
  const std::byte* data;
  std::array<std::int64_t, 3> stride;
  std::array<int, 3> taps;
};

/// Gives the vector of results for the voxels from `at` on.
using Kernel = void (*)(const Channel& channel, const Places& places, std::int64_t at,
                        std::byte* to);

HWY_INLINE Ints words_at(const std::byte* data, const std::int32_t* offsets) {
  return hn::GatherOffset(kInts, reinterpret_cast<const std::int32_t*>(data),
                          hn::Load(kInts, offsets));
}

/// The sample in the low bytes of each word.
template <class T>
HWY_INLINE Floats as_floats(Ints words) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::BitCast(kFloats, words);
  } else if constexpr (std::is_signed_v<T>) {
    return hn::ConvertTo(kFloats, hn::ShiftRight<16>(hn::ShiftLeft<16>(words)));
  } else {
    return hn::ConvertTo(kFloats, hn::And(words, hn::Set(kInts, std::numeric_limits<T>::max())));
  }
}

/// The samples at `offsets` and `step` bytes further, from one load where they lie close.
template <class T>
HWY_INLINE void read_pairs(const std::byte* data, const std::int32_t* offsets, std::int64_t step,
                           Floats& left, Floats& right) {
  if (sizeof(T) == 4 && step == 4) {
    // Loads that each fill the lanes from theirs on beat the gather instruction.
    const Tag<std::int64_t> pairs;
    Floats halves[2];
    UNROLL for (int half = 0; half < 2; ++half) {
      auto all = hn::Zero(pairs);
      UNROLL for (int lane = 0; lane < kWidth / 2; ++lane) {
        std::int64_t pair = 0;
        std::memcpy(&pair, data + offsets[half * kWidth / 2 + lane], sizeof pair);
        all = hn::IfThenElse(hn::FirstN(pairs, lane), all, hn::Set(pairs, pair));
      }
      halves[half] = hn::BitCast(kFloats, all);
    }
    left = hn::ConcatEven(kFloats, halves[1], halves[0]);
    right = hn::ConcatOdd(kFloats, halves[1], halves[0]);
    return;
  }
  const Ints words = words_at(data, offsets);
  const bool is_close = step >= 0 && step + sizeof(T) <= 4;
  left = as_floats<T>(words);
  right = as_floats<T>(is_close ? hn::ShiftRightSame(words, static_cast<int>(8 * step))
                                : words_at(data + step, offsets));
}

HWY_INLINE Floats mixed(Floats first, Floats second, Floats fraction) {
  const Floats sum = hn::Mul(hn::Sub(hn::Set(kFloats, 1), fraction), first);
  return hn::IfThenElse(hn::Gt(fraction, hn::Zero(kFloats)), hn::MulAdd(fraction, second, sum),
                        sum);
}

template <class T>
HWY_INLINE void nearest(const Channel& channel, const Places& places, std::int64_t at,
                        std::byte* to) {
  const Ints words = words_at(channel.data, places.offsets + at);
  if constexpr (sizeof(T) == 4) {
    store<std::int32_t>(words, to);
  } else {
    const hn::Rebind<T, Tag<std::int32_t>> narrow;
    const Ints samples = hn::And(words, hn::Set(kInts, std::numeric_limits<T>::max()));
    hn::StoreU(hn::DemoteTo(narrow, samples), narrow, reinterpret_cast<T*>(to));
  }
}

/// One or two taps along each axis.
template <class T>
HWY_INLINE void linear(const Channel& channel, const Places& places, std::int64_t at,
                       std::byte* to) {
  const auto fraction = [&](int k) HWY_ATTR { return hn::Load(kFloats, places.fractions[k] + at); };
  const std::int64_t step = channel.taps[0] == 2 ? channel.stride[0] : 0;
  Floats sides[2][2] = {};
  UNROLL for (int y = 0; y < 2; ++y) {
    if (y == channel.taps[1]) break;
    const std::byte* row = channel.data + y * channel.stride[1];
    read_pairs<T>(row, places.offsets + at, step, sides[y][0], sides[y][1]);
    if (channel.taps[2] == 1) continue;
    Floats behind[2];
    read_pairs<T>(row + channel.stride[2], places.offsets + at, step, behind[0], behind[1]);
    UNROLL for (int x = 0; x < 2; ++x) sides[y][x] = mixed(sides[y][x], behind[x], fraction(2));
  }
  UNROLL for (int x = 0; x < 2; ++x) {
    if (channel.taps[1] == 2) sides[0][x] = mixed(sides[0][x], sides[1][x], fraction(1));
  }
  store<float>(channel.taps[0] == 2 ? mixed(sides[0][0], sides[0][1], fraction(0)) : sides[0][0],
               to);
}

template <class T>
HWY_INLINE Ints row_at(const std::byte* data) {
  if constexpr (sizeof(T) == 4) {
    return load<std::int32_t>(data);
  } else {
    const hn::Rebind<T, Tag<std::int32_t>> narrow;
    return hn::PromoteTo(kInts, hn::LoadU(narrow, reinterpret_cast<const T*>(data)));
  }
}

/// Linear in y and x along a straight line in one plane. Its taps lie in a few short rows, and to
/// load and shuffle those is several times faster than to gather.
template <class T>
HWY_INLINE void planar(const Channel& channel, const Places& places, std::int64_t at,
                       std::byte* to) {
  const std::int32_t* xs = places.cells[0] + at;
  const std::int32_t* ys = places.cells[1] + at;
  const std::int32_t width = xs[kWidth - 1] - xs[0];
  const std::int32_t height = ys[kWidth - 1] - ys[0];
  if (std::abs(width) >= kWidth || std::abs(height) >= kWidth)
    return linear<T>(channel, places, at, to);
  const std::int32_t left = std::min(width, 0);
  const std::int32_t top = std::min(height, 0);
  const std::byte* row =
      channel.data + places.offsets[at] + left * std::int64_t{sizeof(T)} + top * channel.stride[1];
  const auto columns =
      hn::IndicesFromVec(kInts, hn::Sub(hn::Load(kInts, xs), hn::Set(kInts, xs[0] + left)));
  Ints rows_left = hn::Sub(hn::Load(kInts, ys), hn::Set(kInts, ys[0] + top));
  Ints upper[2];
  Ints lower[2];
  UNROLL for (int x = 0; x < 2; ++x) {
    upper[x] = hn::TableLookupLanes(row_at<T>(row + x * sizeof(T)), columns);
    lower[x] = hn::TableLookupLanes(row_at<T>(row + channel.stride[1] + x * sizeof(T)), columns);
  }
  row += channel.stride[1];
  for (int more = std::abs(height); more > 0; --more) {
    row += channel.stride[1];
    const auto is_below = hn::Gt(rows_left, hn::Zero(kInts));
    rows_left = hn::Sub(rows_left, hn::Set(kInts, 1));
    UNROLL for (int x = 0; x < 2; ++x) {
      upper[x] = hn::IfThenElse(is_below, lower[x], upper[x]);
      const Ints next = hn::TableLookupLanes(row_at<T>(row + x * sizeof(T)), columns);
      lower[x] = hn::IfThenElse(is_below, next, lower[x]);
    }
  }
  Floats sides[2];
  UNROLL for (int x = 0; x < 2; ++x) {
    sides[x] = mixed(as_floats<T>(upper[x]), as_floats<T>(lower[x]),
                     hn::Load(kFloats, places.fractions[1] + at));
  }
  store<float>(mixed(sides[0], sides[1], hn::Load(kFloats, places.fractions[0] + at)), to);
}

struct Weights {
  HWY_INLINE Weights(const Channel& channel, const Places& places, std::int64_t at) {
    for (int k = 0; k < 3; ++k)
      GatherMaths<float>::set_weights<kWidth>(channel.taps[k], places.fractions[k] + at, of[k][0]);
  }
  alignas(64) float of[3][kMostTaps][kWidth];
};

/// Any taps.
template <class T>
HWY_INLINE void weighted(const Channel& channel, const Places& places, std::int64_t at,
                         std::byte* to) {
  const Weights weights(channel, places, at);
  const auto add = [&](int k, int tap, Floats value, Floats& sum) HWY_ATTR {
    const Floats weight = hn::Load(kFloats, weights.of[k][tap]);
    // Every weight of a cubic counts.
    const auto counts = hn::Ne(weight, hn::Set(kFloats, channel.taps[k] == 4 ? -1 : 0));
    sum = hn::IfThenElse(counts, hn::MulAdd(weight, value, sum), sum);
  };
  const Floats none = hn::Set(kFloats, -0.0F);
  const std::int64_t step = channel.taps[0] > 1 ? channel.stride[0] : 0;
  Floats sum = none;
  for (int x = 0; x < channel.taps[0]; x += 2) {
    Floats across_y[2] = {none, none};
    for (int y = 0; y < channel.taps[1]; ++y) {
      const std::byte* row = channel.data + x * step + y * channel.stride[1];
      Floats across_z[2] = {none, none};
      for (int z = 0; z < channel.taps[2]; ++z) {
        Floats pair[2];
        read_pairs<T>(row + z * channel.stride[2], places.offsets + at, step, pair[0], pair[1]);
        UNROLL for (int side = 0; side < 2; ++side) add(2, z, pair[side], across_z[side]);
      }
      UNROLL for (int side = 0; side < 2; ++side) add(1, y, across_z[side], across_y[side]);
    }
    add(0, x, across_y[0], sum);
    if (channel.taps[0] > 1) add(0, x + 1, across_y[1], sum);
  }
  store<float>(sum, to);
}

/// Cubic in y, x and perhaps z, on dense floats: a voxel's four taps along x are one short vector.
template <int kDepth>
HWY_INLINE void cubic(const Channel& channel, const Places& places, std::int64_t at,
                      std::byte* to) {
  const Weights weights(channel, places, at);
  const hn::FixedTag<float, 4> four;
  alignas(64) float across[kWidth][4];
  for (int i = 0; i < kWidth; ++i) {
    const std::byte* corner = channel.data + places.offsets[at + i];
    auto across_y = hn::Set(four, -0.0F);
    UNROLL for (int y = 0; y < 4; ++y) {
      auto across_z = hn::Set(four, -0.0F);
      UNROLL for (int z = 0; z < kDepth; ++z) {
        const auto taps = hn::LoadU(
            four,
            reinterpret_cast<const float*>(corner + y * channel.stride[1] + z * channel.stride[2]));
        across_z =
            kDepth == 1 ? taps : hn::MulAdd(hn::Set(four, weights.of[2][z][i]), taps, across_z);
      }
      across_y = hn::MulAdd(hn::Set(four, weights.of[1][y][i]), across_z, across_y);
    }
    hn::Store(across_y, four, across[i]);
  }
  Floats columns[4];
  hn::LoadInterleaved4(kFloats, across[0], columns[0], columns[1], columns[2], columns[3]);
  Floats sum = hn::Set(kFloats, -0.0F);
  UNROLL for (int x = 0; x < 4; ++x) {
    sum = hn::MulAdd(hn::Load(kFloats, weights.of[0][x]), columns[x], sum);
  }
  store<float>(sum, to);
}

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
  if (gather.type == source.type && gather.taps(0) * gather.taps(1) * gather.taps(2) == 1) {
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
