// Where the voxels of a run read, a vector at a time and in 32 bits.
#if defined(VOXMILL_GATHER_PLACES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef VOXMILL_GATHER_PLACES_HPP
#undef VOXMILL_GATHER_PLACES_HPP
#else
#define VOXMILL_GATHER_PLACES_HPP
#endif

#include "backends/cpu/simd/gather.hpp"
#include "backends/cpu/simd/vectors.hpp"
#include "backends/shared/gather.hpp"

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {

inline constexpr int kWidth = kLanes<float>;

/// What holds for all the voxels of a vector. The greatest of the axes' counts.
enum class Zone : std::uint8_t { interior, edge, outside };

/// Only the entries of the interior mean anything.
struct Places {
  /// The first tap along x and y, and its bytes from the start of the source.
  alignas(64) std::int32_t cells[2][GatherRun::kLongest];
  alignas(64) std::int32_t offsets[GatherRun::kLongest];
  alignas(64) float fractions[3][GatherRun::kLongest];
  Zone zones[GatherRun::kLongest / kWidth];
};

/// Whether voxels and bytes of the source can be counted as `locate` does.
inline bool is_near(const GatherSource& source) {
  std::int64_t span = 0;
  for (int k = 0; k < 3; ++k) {
    if (!can_shift(source.first[k], source.length[k])) return false;
    span += source.length[k] * std::abs(source.stride[k]);
  }
  return span < std::numeric_limits<std::int32_t>::max();
}

template <bool kIsPushed>
void locate_along(const GatherSource& source, const GatherRun& run, int k, Places& places) {
  const Tag<double> doubles;
  const Tag<std::int32_t> ints;
  const Tag<std::uint32_t> words;
  const Tag<float> floats;
  const pattern::Gather& gather = *source.gather;
  const int taps = gather.taps(k);
  const auto per_x = hn::Set(doubles, gather.map[k][0]);
  const auto per_z = hn::Set(doubles, gather.map[k][2]);
  const auto z = hn::Set(doubles, run.index[2]);
  const auto row = hn::Set(doubles, std::fma(run.index[1], gather.map[k][1], gather.map[k][3]));
  const std::int64_t origin = source.first[k] + (taps - 1) / 2;
  const auto shift = hn::Set(doubles, interior_shift(source.first[k], taps));
  const auto length = static_cast<std::int32_t>(source.length[k]);
  const auto room = hn::Set(words, std::max(length - taps + 1, 0));
  const auto stride = hn::Set(ints, static_cast<std::int32_t>(source.stride[k]));
  const bool fills = gather.mode == Border::constant;
  // Other modes treat the outer halves of the end voxels in their own ways.
  const bool minds_halves = taps == 1 && !(fills && gather.grid_mode);
  const auto whole_end =
      std::min<std::int64_t>(gather.source[pattern::Gather::axis(k)] - 1 - origin, length);

  auto x = hn::Add(hn::Iota(doubles, 0), hn::Set(doubles, run.index[0]));
  for (std::int64_t at = 0, count = run.count; at < count; at += kWidth) {
    Vector<std::int32_t> halves[2];
    UNROLL for (int half = 0; half < 2; ++half) {
      auto position = hn::MulAdd(z, per_z, hn::MulAdd(x, per_x, row));
      for (std::size_t j = 0; kIsPushed && j < gather.pushes.size(); ++j) {
        position = hn::MulAdd(hn::LoadU(doubles, run.values[j] + at + half * kLanes<double>),
                              hn::Set(doubles, gather.pushes[j][k]), position);
      }
      halves[half] = hn::BitCast(ints, hn::Add(position, shift));
      x = hn::Add(x, hn::Set(doubles, kLanes<double>));
    }
    const auto cell = hn::Sub(hn::ConcatOdd(ints, halves[1], halves[0]), hn::Set(ints, 0x41300000));
    const auto low = hn::BitCast(words, hn::ConcatEven(ints, halves[1], halves[0]));
    const auto fraction =
        hn::Sub(hn::BitCast(floats, hn::Or(hn::ShiftRight<9>(low), hn::Set(words, 0x3f800000))),
                hn::Set(floats, 1));
    hn::Store(fraction, floats, places.fractions[k] + at);
    if (k < 2) hn::Store(cell, ints, places.cells[k] + at);
    const auto before = k == 0 ? hn::Zero(ints) : hn::Load(ints, places.offsets + at);
    hn::Store(hn::Add(before, hn::Mul(cell, stride)), ints, places.offsets + at);

    auto is_interior = hn::Lt(hn::BitCast(words, cell), room);
    if (minds_halves) {
      const auto is_at = [&](std::int64_t end) HWY_ATTR {
        return hn::RebindMask(floats, hn::Eq(cell, hn::Set(ints, static_cast<std::int32_t>(end))));
      };
      const auto middle = hn::Set(floats, 0.5F);
      const auto is_past = hn::Or(hn::And(is_at(-origin), hn::Lt(fraction, middle)),
                                  hn::And(is_at(whole_end), hn::Gt(fraction, middle)));
      is_interior = hn::AndNot(hn::RebindMask(words, is_past), is_interior);
    }
    if (hn::AllTrue(words, is_interior)) continue;
    // The source holds all that the tile reads, so what is far from it is outside the image too.
    const auto is_close = hn::Lt(hn::BitCast(words, hn::Add(cell, hn::Set(ints, taps + 1))),
                                 hn::Set(words, length + taps + 2));
    Zone& zone = places.zones[at / kWidth];
    zone = std::max(zone, fills && hn::AllFalse(words, is_close) ? Zone::outside : Zone::edge);
  }
}

/// Kernels may read this many bytes from any tap of the interior.
inline constexpr std::int64_t kLongestRead = 80;

inline void locate(const GatherSource& source, const GatherRun& run, Places& places) {
  const pattern::Gather& gather = *source.gather;
  std::ranges::fill(places.zones, Zone::interior);
  std::int64_t last = source.room - kLongestRead -
                      std::max<std::int64_t>((source.channels - 1) * source.channel_stride, 0);
  std::int64_t highest = 0;
  for (int k = 0; k < 3; ++k) {
    const std::int64_t stride = std::max<std::int64_t>(source.stride[k], 0);
    last -= (gather.taps(k) - 1) * stride;
    highest += (source.length[k] - gather.taps(k)) * stride;
    if (k > 0 && source.length[k] == 1 && gather.is_fixed(k)) continue;
    (gather.pushes.empty() ? locate_along<false> : locate_along<true>)(source, run, k, places);
  }
  if (highest <= last) return;
  const Tag<std::int32_t> ints;
  const auto limit = hn::Set(ints, static_cast<std::int32_t>(last));
  for (std::int64_t at = 0; at < run.count; at += kWidth) {
    if (hn::AllFalse(ints, hn::Gt(hn::Load(ints, places.offsets + at), limit))) continue;
    places.zones[at / kWidth] = std::max(places.zones[at / kWidth], Zone::edge);
  }
}

}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
