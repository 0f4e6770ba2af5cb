// The gather pattern in full, as short loops over a block of voxels.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/gather_anywhere.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/gather_maths.hpp"

// Unrolling would come first, and stop the loop from being vectorised.
#define FOR_BLOCK _Pragma("GCC unroll 1") for (int i = 0; i < kBlock; ++i)

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

constexpr int kBlock = 16;

template <class Real>
struct AxisTaps {
  int count = 1;
  alignas(64) std::int64_t offsets[kMostTaps][kBlock];
  alignas(64) Real weights[kMostTaps][kBlock];
};

template <class Real>
struct Block {
  AxisTaps<Real> taps[3];
  /// 1 or 0.
  alignas(64) double is_inside[kBlock];
};

void set_positions(const pattern::Gather& gather, const GatherRun& run, int k,
                   double* HWY_RESTRICT positions) {
  const auto [per_x, per_y, per_z, start] = gather.map[k];
  const auto [x, y, z] = run.index;
  const double row = std::fma(y, per_y, start);
  FOR_BLOCK positions[i] = std::fma(z, per_z, std::fma(x + i, per_x, row));
  for (std::size_t j = 0; j < gather.pushes.size(); ++j) {
    const double push = gather.pushes[j][k];
    const double* values = run.values[j];
    FOR_BLOCK positions[i] = std::fma(values[i], push, positions[i]);
  }
}

template <class Real>
void set_taps(const GatherSource& source, const GatherRun& run, int k, Block<Real>& block) {
  using Maths = GatherMaths<Real>;
  const pattern::Gather& gather = *source.gather;
  AxisTaps<Real>& taps = block.taps[k];
  const int count = taps.count = gather.taps(k);
  const int mode = static_cast<int>(gather.mode);
  const bool grid_mode = gather.grid_mode;
  const auto whole = static_cast<double>(gather.source[pattern::Gather::axis(k)]);
  const bool snaps = sizeof(Real) == 4 || count == 1;

  alignas(64) double positions[kBlock];
  set_positions(gather, run, k, positions);
  alignas(64) double near[kBlock];
  FOR_BLOCK near[i] = Maths::snapped(positions[i]);
  const Tag<double> d;
  const auto from = hn::Set(d, Maths::inside_from(mode, grid_mode));
  const auto until = hn::Set(d, Maths::inside_until(whole, mode, grid_mode));
  bool passes_ends = false;
  for (int i = 0; i < kBlock; i += kLanes<double>) {
    const auto snapped = hn::Load(d, near + i);
    const auto is_inside = hn::And(hn::Ge(snapped, from), hn::Lt(snapped, until));
    const auto position =
        hn::IfThenElseZero(is_inside, snaps ? snapped : hn::Load(d, positions + i));
    hn::Store(position, d, positions + i);
    hn::Store(hn::IfThenElseZero(is_inside, hn::Load(d, block.is_inside + i)), d,
              block.is_inside + i);
    passes_ends |= !hn::AllFalse(
        d, hn::Or(hn::Lt(position, hn::Zero(d)), hn::Gt(position, hn::Set(d, whole - 1))));
  }
  if (passes_ends && gather.mode != Border::constant) {
    FOR_BLOCK positions[i] = Maths::continued(positions[i], whole, mode, grid_mode);
  }

  alignas(64) std::int64_t cells[kBlock];
  alignas(64) Real fractions[kBlock];
  const double half = count == 1 ? 0.5 : 0;
  // Few processors convert vectors of doubles to integers, but after this sum the bits are one.
  constexpr double kShift = 0x1.8p52;
  const auto before = std::bit_cast<std::int64_t>(kShift) + source.first[k] + (count - 1) / 2;
  FOR_BLOCK {
    const double cell = std::floor(positions[i] + half);
    cells[i] = std::bit_cast<std::int64_t>(cell + kShift) - before;
    fractions[i] = static_cast<Real>(positions[i] - cell);
  }
  Maths::template set_weights<kBlock>(count, fractions, taps.weights[0]);
  const std::int64_t length = source.length[k];
  const std::int64_t stride = source.stride[k];
  const int border = static_cast<int>(gather.tap_border(k));
  for (int tap = 0; tap < count; ++tap) {
    std::int64_t* offsets = taps.offsets[tap];
    if (border == 0) {
      FOR_BLOCK offsets[i] = Maths::fold_tap(cells[i] + tap, length, 0) * stride;
    } else {
      FOR_BLOCK offsets[i] = Maths::fold_tap(cells[i] + tap, length, border) * stride;
    }
  }
}

template <class T, class Result, class Real>
HWY_INLINE void read(const std::byte* data, const Block<Real>& block, int tap_x, int tap_y,
                     int tap_z, Result* HWY_RESTRICT samples) {
  const auto& [x, y, z] = block.taps;
  alignas(64) std::int64_t offsets[kBlock];
  FOR_BLOCK offsets[i] = x.offsets[tap_x][i] + y.offsets[tap_y][i] + z.offsets[tap_z][i];
  if constexpr (sizeof(T) == 8) {
    for (int i = 0; i < kBlock; i += kLanes<T>) {
      const auto some = hn::Load(Tag<std::int64_t>(), offsets + i);
      hn::Store(hn::GatherOffset(Tag<T>(), reinterpret_cast<const T*>(data), some), Tag<T>(),
                samples + i);
    }
  } else {
    UNROLL for (int i = 0; i < kBlock; ++i) samples[i] =
        *reinterpret_cast<const T*>(data + offsets[i]);
  }
}

template <class Real>
HWY_INLINE void add_tap(const AxisTaps<Real>& taps, int tap, const Real* values, Real* sums) {
  const Tag<Real> d;
  // Every weight of a cubic counts.
  const auto idle = hn::Set(d, taps.count == 4 ? -1 : 0);
  for (int i = 0; i < kBlock; i += kLanes<Real>) {
    const auto weight = hn::Load(d, taps.weights[tap] + i);
    const auto sum = tap == 0 ? hn::Set(d, -0.0) : hn::Load(d, sums + i);
    const auto more = fused(weight, hn::Load(d, values + i), sum);
    hn::Store(hn::IfThenElse(hn::Eq(weight, idle), sum, more), d, sums + i);
  }
}

template <class T, class Real>
void blend(const std::byte* data, const Block<Real>& block, PixelType /*type*/, Real* results) {
  const auto& [x, y, z] = block.taps;
  alignas(64) Real samples[kBlock];
  alignas(64) Real across_z[kBlock] = {};
  alignas(64) Real across_y[kBlock] = {};
  for (int tap_x = 0; tap_x < x.count; ++tap_x) {
    for (int tap_y = 0; tap_y < y.count; ++tap_y) {
      for (int tap_z = 0; tap_z < z.count; ++tap_z) {
        read<T>(data, block, tap_x, tap_y, tap_z, samples);
        add_tap(z, tap_z, samples, across_z);
      }
      add_tap(y, tap_y, across_z, across_y);
    }
    add_tap(x, tap_x, across_y, results);
  }
}

// With one tap, the sample itself. `T` is unsigned, whatever `type` is.
template <class T>
void vote(const std::byte* data, const Block<float>& block, PixelType type, T* results) {
  const auto& [x, y, z] = block.taps;
  alignas(64) T values[8][kBlock];
  alignas(64) float weights[8][kBlock];
  alignas(64) T differences[kBlock] = {};
  int count = 0;
  for (int tap_z = 0; tap_z < z.count; ++tap_z) {
    for (int tap_y = 0; tap_y < y.count; ++tap_y) {
      for (int tap_x = 0; tap_x < x.count; ++tap_x, ++count) {
        read<T>(data, block, tap_x, tap_y, tap_z, values[count]);
        FOR_BLOCK differences[i] |= values[count][i] ^ values[0][i];
        FOR_BLOCK
        weights[count][i] = z.weights[tap_z][i] * y.weights[tap_y][i] * x.weights[tap_x][i];
      }
    }
  }
  std::memcpy(results, values[0], sizeof values[0]);
  const T sign = is_signed(type) ? static_cast<T>(T{1} << (8 * sizeof(T) - 1)) : 0;
  for (int i = 0; i < kBlock && count > 1; ++i) {
    T& winner = results[i];
    float most = -1;
    for (int n = 0; n < count && differences[i] != 0; ++n) {
      const T value = values[n][i];
      if (n > 0 && value == winner) continue;
      float total = 0;
      for (int m = 0; m < count; ++m) total += values[m][i] == value ? weights[m][i] : 0;
      if (total > most || (total == most && (value ^ sign) < (winner ^ sign))) winner = value;
      most = std::max(most, total);
    }
  }
}

template <class Result, class Real>
void each_block(const GatherSource& source, const GatherRun& run,
                void (*combine)(const std::byte*, const Block<Real>&, PixelType, Result*)) {
  Result outside;
  std::memcpy(&outside, &source.gather->outside, sizeof outside);
  const std::int64_t channels = source.channels;
  const bool is_flat = source.gather->is_fixed(2);
  Block<Real> block;
  for (std::int64_t first = 0; first < run.count; first += kBlock) {
    const GatherRun part =
        part_of(source, run, first, std::min<std::int64_t>(kBlock, run.count - first));
    FOR_BLOCK block.is_inside[i] = 1;
    for (int k = 0; k < (is_flat && first > 0 ? 2 : 3); ++k) set_taps(source, part, k, block);
    for (int i = 0; i < kBlock; i += 4) {
      const auto& [x, y, z] = block.taps;
      __builtin_prefetch(
          source.data + source.ahead + x.offsets[0][i] + y.offsets[0][i] + z.offsets[0][i], 0, 2);
    }
    int insiders = 0;
    FOR_BLOCK insiders += static_cast<int>(block.is_inside[i]);
    auto* to = reinterpret_cast<Result*>(part.results);
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      alignas(64) Result results[kBlock] = {};
      if (insiders > 0)
        combine(source.data + channel * source.channel_stride, block, source.type, results);
      if (insiders < kBlock) {
        FOR_BLOCK results[i] = block.is_inside[i] != 0 ? results[i] : outside;
      }
      if (channels == 1 && part.count == kBlock) {
        std::memcpy(to, results, sizeof results);
      } else {
        for (int i = 0; i < part.count; ++i) to[i * channels + channel] = results[i];
      }
    }
  }
}

void anywhere(const GatherSource& source, const GatherRun& run) {
  const pattern::Gather& gather = *source.gather;
  const bool has_one_tap = gather.all_taps() == 1;
  if (gather.type == source.type && (has_one_tap || !is_float(gather.type))) {
    with_unsigned(source.type, [&]<class T>(T /*zero*/) { each_block(source, run, &vote<T>); });
  } else if (source.type == PixelType::float64) {
    each_block(source, run, &blend<double, double>);
  } else {
    each_block(source, run,
               source.type == PixelType::float32  ? &blend<float, float>
               : source.type == PixelType::int16  ? &blend<std::int16_t, float>
               : source.type == PixelType::uint16 ? &blend<std::uint16_t, float>
                                                  : &blend<std::uint8_t, float>);
  }
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(anywhere);

void gather_anywhere(const GatherSource& source, const GatherRun& run) {
  HWY_DYNAMIC_DISPATCH(anywhere)(source, run);
}

}  // namespace voxmill::cpu
#endif
