// Ranks of boxes of bytes, at a cost that does not depend on their width or height (Perreault and
// Hebert, "Median filtering in constant time", 2007). Each column of the box has a histogram of
// bands of keys, and one for each band. The box's are their running sums, of which only the band
// that holds the answer is kept up to date. All are cumulative, so a rank is a count of bins.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/counting.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/ranks.hpp"
#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using Count = std::uint16_t;

constexpr int kBands = 8;
constexpr int kBandKeys = 32;
static_assert(kColumnBytes >= sizeof(Count) * kBands * (kBandKeys + 1));

/// A cumulative histogram in registers.
template <int kBins>
class Histogram {
 public:
  HWY_INLINE Histogram() { UNROLL for (int i = 0; i < kParts; ++i) parts_[i] = hn::Zero(kTag); }
  HWY_INLINE explicit Histogram(const Count* from) {
    UNROLL for (int i = 0; i < kParts; ++i) parts_[i] = hn::LoadU(kTag, from + i * kStep);
  }

  /// That of a single key.
  static HWY_INLINE const Count* of(unsigned bin) {
    alignas(kCacheLine) static constexpr auto kSingles = [] {
      std::array<Count, std::size_t{kBins} * kBins> singles{};
      for (int k = 0; k < kBins * kBins; ++k) singles[k] = k % kBins >= k / kBins ? 1 : 0;
      return singles;
    }();
    return &kSingles[bin * kBins];
  }

  HWY_INLINE Histogram& add(const Count* other) {
    UNROLL for (int i = 0; i < kParts; ++i) parts_[i] += hn::LoadU(kTag, other + i * kStep);
    return *this;
  }
  HWY_INLINE Histogram& subtract(const Count* other) {
    UNROLL for (int i = 0; i < kParts; ++i) parts_[i] -= hn::LoadU(kTag, other + i * kStep);
    return *this;
  }
  HWY_INLINE void store(Count* to) const {
    UNROLL for (int i = 0; i < kParts; ++i) hn::StoreU(parts_[i], kTag, to + i * kStep);
  }
  HWY_INLINE std::size_t bin_of(Count rank) const {
    std::size_t bin = kBins;
    UNROLL for (int i = 0; i < kParts; ++i) bin -=
        hn::CountTrue(kTag, hn::Set(kTag, rank) < parts_[i]);
    return bin;
  }

 private:
  using Lanes = hn::CappedTag<Count, kBins>;
  static constexpr Lanes kTag{};
  static constexpr int kStep = hn::MaxLanes(kTag);
  static constexpr int kParts = kBins / kStep;

  hn::Vec<Lanes> parts_[kParts];
};

using Coarse = Histogram<kBands>;
using Fine = Histogram<kBandKeys>;

/// The histograms of `count` columns.
struct Columns {
  Count* fine(std::size_t band, std::int64_t x) const {
    return memory + (band * count + x) * kBandKeys;
  }
  Count* coarse(std::int64_t x) const { return fine(kBands, 0) + x * kBands; }

  Count* memory;
  std::int64_t count;
};

/// Gives each column its key of the row `gained`, and takes that of `lost` unless it is null.
void move_columns(Columns columns, const std::byte* gained, const std::byte* lost,
                  std::int64_t step) {
  for (std::int64_t x = 0; x < columns.count; ++x) {
    const auto in = static_cast<unsigned>(gained[x * step]);
    Coarse coarse(columns.coarse(x));
    Count* fine = columns.fine(in / kBandKeys, x);
    Fine(fine).add(Fine::of(in % kBandKeys)).store(fine);
    if (lost != nullptr) {
      const auto out = static_cast<unsigned>(lost[x * step]);
      fine = columns.fine(out / kBandKeys, x);
      Fine(fine).subtract(Fine::of(out % kBandKeys)).store(fine);
      coarse.subtract(Coarse::of(out / kBandKeys));
    }
    coarse.add(Coarse::of(in / kBandKeys)).store(columns.coarse(x));
  }
}

void sweep_row(Columns columns, std::int64_t width, Count rank, std::byte* out, std::int64_t step) {
  Coarse coarse;
  for (std::int64_t x = 0; x < width - 1; ++x) coarse.add(columns.coarse(x));
  // Each band's histogram when the answer last lay in it, and where that was.
  std::array<Count, std::size_t{kBands + 1} * kBandKeys> kept;
  std::array<std::int64_t, kBands + 1> kept_at{};
  kept_at.fill(-width);
  std::array<Count, kBands + 1> below{};
  std::size_t band = kBands;
  Fine fine;
  for (std::int64_t x = 0; x + width <= columns.count; ++x) {
    coarse.add(columns.coarse(x + width - 1)).store(&below[1]);
    std::int64_t at = x - 1;
    if (const std::size_t now = coarse.bin_of(rank); now != band) {
      fine.store(&kept[band * kBandKeys]);
      kept_at[band] = at;
      band = now;
      at = kept_at[band];
      if (2 * (x - at) < width) {
        fine = Fine(&kept[band * kBandKeys]);
      } else {
        fine = Fine();
        for (std::int64_t i = 0; i < width; ++i) fine.add(columns.fine(band, x + i));
        at = x;
      }
    }
    for (; at < x; ++at) fine.add(columns.fine(band, at + width)).subtract(columns.fine(band, at));
    out[x * step] = static_cast<std::byte>(band * kBandKeys + fine.bin_of(rank - below[band]));
    coarse.subtract(columns.coarse(x));
  }
}

void count_box(const ByteBox& box, const std::byte* corner, std::byte* memory, std::int64_t pixels,
               const Rows& out) {
  const Columns columns{reinterpret_cast<Count*>(memory), pixels + box.width - 1};
  std::memset(memory, 0, columns.count * kColumnBytes);
  for (std::int64_t y = 1 - box.height; y < out.count; ++y) {
    for (const std::int64_t layer : box.layers) {
      const std::byte* const gained = corner + layer + (y + box.height - 1) * box.pitch;
      move_columns(columns, gained, y > 0 ? gained - box.height * box.pitch : nullptr, box.step);
    }
    if (y >= 0) sweep_row(columns, box.width, box.rank, out.data + y * out.pitch, box.step);
  }
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(count_box);

void rank_bytes(const ByteBox& box, const std::byte* corner, std::byte* memory, std::int64_t pixels,
                const Rows& out) {
  HWY_DYNAMIC_DISPATCH(count_box)(box, corner, memory, pixels, out);
}

}  // namespace voxmill::cpu
#endif
