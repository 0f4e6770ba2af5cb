// The results of the gather pattern for one vector of voxels in the interior.
#if defined(VOXMILL_GATHER_KERNELS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXMILL_GATHER_KERNELS_HPP
#undef VOXMILL_GATHER_KERNELS_HPP
#else
#define VOXMILL_GATHER_KERNELS_HPP
#endif

#include "backends/cpu/simd/gather_maths.hpp"
#include "backends/cpu/simd/gather_places.hpp"

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {

using Floats = Vector<float>;
using Ints = Vector<std::int32_t>;
inline constexpr Tag<float> kFloats;
inline constexpr Tag<std::int32_t> kInts;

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

}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
