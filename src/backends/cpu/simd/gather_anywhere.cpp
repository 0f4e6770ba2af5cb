// The gather pattern in full, as short loops over a block of voxels that the compiler vectorises.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/gather_anywhere.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/gather_maths.hpp"

#define FOR_BLOCK(i) _Pragma("GCC unroll 1") for (int i = 0; (i) < kBlock; ++(i))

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
  alignas(64) std::int64_t is_inside[kBlock];
};

void set_positions(const pattern::Gather& gather, const GatherRun& run, int k,
                   double* HWY_RESTRICT positions) {
  const auto [per_x, per_y, per_z, start] = gather.map[k];
  const auto [x, y, z] = run.index;
  const double row = std::fma(y, per_y, start);
  FOR_BLOCK(i) positions[i] = std::fma(z, per_z, std::fma(x + i, per_x, row));
  for (std::size_t j = 0; j < gather.pushes.size(); ++j) {
    const double push = gather.pushes[j][k];
    const double* values = run.values[j];
    FOR_BLOCK(i) positions[i] = std::fma(values[i], push, positions[i]);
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
  std::int64_t past_ends = 0;
  FOR_BLOCK(i) {
    const double near = Maths::snapped(positions[i]);
    const std::int64_t is_inside = Maths::is_inside(near, whole, mode, grid_mode);
    block.is_inside[i] &= is_inside;
    positions[i] = is_inside == 0 ? 0 : snaps ? near : positions[i];
    past_ends |= (positions[i] < 0) | (positions[i] > whole - 1);
  }
  if (past_ends != 0 && gather.mode != Border::constant) {
    FOR_BLOCK(i) positions[i] = Maths::continued(positions[i], whole, mode, grid_mode);
  }

  alignas(64) std::int64_t cells[kBlock];
  alignas(64) Real fractions[kBlock];
  const double half = count == 1 ? 0.5 : 0;
  // Few processors convert vectors of doubles to integers, but after this sum the bits are one.
  constexpr double kShift = 0x1.8p52;
  const auto before = std::bit_cast<std::int64_t>(kShift) + source.first[k] + (count - 1) / 2;
  FOR_BLOCK(i) {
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
      FOR_BLOCK(i) offsets[i] = Maths::fold_tap(cells[i] + tap, length, 0) * stride;
    } else {
      FOR_BLOCK(i) offsets[i] = Maths::fold_tap(cells[i] + tap, length, border) * stride;
    }
  }
}

template <class T>
HWY_INLINE T sample_at(const std::byte* data, std::int64_t offset) {
  return *reinterpret_cast<const T*>(data + offset);
}

template <class Real>
HWY_INLINE void add_tap(const AxisTaps<Real>& taps, int tap, const Real* HWY_RESTRICT values,
                        Real* HWY_RESTRICT sums) {
  // Every weight of a cubic counts.
  const Real idle = taps.count == 4 ? -1 : 0;
  FOR_BLOCK(i) {
    const Real weight = taps.weights[tap][i];
    const Real sum = tap == 0 ? Real{-0.0} : sums[i];
    sums[i] = weight != idle ? std::fma(weight, values[i], sum) : sum;
  }
}

template <class T, class Real>
void blend(const std::byte* data, const Block<Real>& block, PixelType /*type*/, Real* results) {
  const auto& [x, y, z] = block.taps;
  alignas(64) Real samples[kMostTaps][kMostTaps][kBlock];
  alignas(64) Real across_z[kBlock] = {};
  alignas(64) Real across_y[kBlock] = {};
  for (int tap_x = 0; tap_x < x.count; ++tap_x) {
    // Samples are stored one by one, so vectors of them can only be loaded a while later.
    for (int tap_y = 0; tap_y < y.count; ++tap_y) {
      for (int tap_z = 0; tap_z < z.count; ++tap_z) {
        alignas(64) std::int64_t offsets[kBlock];
        FOR_BLOCK(i) offsets[i] = x.offsets[tap_x][i] + y.offsets[tap_y][i] + z.offsets[tap_z][i];
        UNROLL for (int i = 0; i < kBlock; ++i) {
          samples[tap_y][tap_z][i] = sample_at<T>(data, offsets[i]);
        }
      }
    }
    for (int tap_y = 0; tap_y < y.count; ++tap_y) {
      for (int tap_z = 0; tap_z < z.count; ++tap_z)
        add_tap(z, tap_z, samples[tap_y][tap_z], across_z);
      add_tap(y, tap_y, across_z, across_y);
    }
    add_tap(x, tap_x, across_y, results);
  }
}

// With one tap, the sample itself. `T` is unsigned, whatever `type` is.
template <class T>
void vote(const std::byte* data, const Block<float>& block, PixelType type, T* results) {
  const auto& [x, y, z] = block.taps;
  const T sign = is_signed(type) ? static_cast<T>(T{1} << (8 * sizeof(T) - 1)) : 0;
  for (int i = 0; i < kBlock; ++i) {
    T values[8] = {};
    float weights[8];
    int count = 0;
    bool are_equal = true;
    for (int tap_z = 0; tap_z < z.count; ++tap_z) {
      for (int tap_y = 0; tap_y < y.count; ++tap_y) {
        const std::byte* row = data + z.offsets[tap_z][i] + y.offsets[tap_y][i];
        for (int tap_x = 0; tap_x < x.count; ++tap_x, ++count) {
          values[count] = sample_at<T>(row, x.offsets[tap_x][i]);
          weights[count] = z.weights[tap_z][i] * y.weights[tap_y][i] * x.weights[tap_x][i];
          are_equal &= values[count] == values[0];
        }
      }
    }
    T winner = values[0];
    float most = -1;
    for (int n = 0; n < count && !are_equal; ++n) {
      if (n > 0 && values[n] == winner) continue;
      float total = 0;
      for (int m = 0; m < count; ++m) total += values[m] == values[n] ? weights[m] : 0;
      if (total > most || (total == most && (values[n] ^ sign) < (winner ^ sign)))
        winner = values[n];
      most = std::max(most, total);
    }
    results[i] = winner;
  }
}

template <class Result, class Real>
void each_block(const GatherSource& source, const GatherRun& run,
                void (*combine)(const std::byte*, const Block<Real>&, PixelType, Result*)) {
  Result outside;
  std::memcpy(&outside, &source.gather->outside, sizeof outside);
  for (std::int64_t first = 0; first < run.count; first += kBlock) {
    const GatherRun part =
        part_of(source, run, first, std::min<std::int64_t>(kBlock, run.count - first));
    Block<Real> block;
    std::fill_n(block.is_inside, kBlock, 1);
    for (int k = 0; k < 3; ++k) set_taps(source, part, k, block);
    const bool reads = std::count(block.is_inside, block.is_inside + kBlock, 1) > 0;
    auto* to = reinterpret_cast<Result*>(part.results);
    for (std::int64_t channel = 0; channel < source.channels; ++channel) {
      alignas(64) Result results[kBlock] = {};
      if (reads)
        combine(source.data + channel * source.channel_stride, block, source.type, results);
      FOR_BLOCK(i) results[i] = block.is_inside[i] != 0 ? results[i] : outside;
      for (int i = 0; i < part.count; ++i) to[i * source.channels + channel] = results[i];
    }
  }
}

void anywhere(const GatherSource& source, const GatherRun& run) {
  const pattern::Gather& gather = *source.gather;
  const bool has_one_tap = gather.taps(0) * gather.taps(1) * gather.taps(2) == 1;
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
