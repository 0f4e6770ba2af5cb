#include "backends/cpu/simd/slopes.hpp"

#include <bit>

#include "backends/cpu/simd/targets.hpp"
#include "backends/shared/plateaus.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/slopes.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using std::int64_t;
using std::uint32_t;

/// Any number of faces divides it.
constexpr int kPeriod = 840;

/// Stores the first `count` lanes, or all.
template <class D>
HWY_INLINE void put(hn::Vec<D> vector, D tag, int64_t count, hn::TFromD<D>* to) {
  if (count >= static_cast<int64_t>(hn::MaxLanes(tag))) return hn::StoreU(vector, tag, to);
  std::array<hn::TFromD<D>, hn::MaxLanes(D())> lanes;
  hn::StoreU(vector, tag, lanes.data());
  std::copy_n(lanes.begin(), count, to);
}

/// A vector of places. Their steps are widened to the type of their levels.
template <class Level>
struct Places {
  static constexpr Tag<Level> kTag{};
  static constexpr hn::Rebind<uint32_t, Tag<Level>> kWords{};
  using Values = Vector<Level>;

  HWY_INLINE Places(const Terrain& terrain, int64_t first)
      : levels_(reinterpret_cast<Level*>(terrain.levels) + first), steps_(terrain.steps + first) {}

  static HWY_INLINE Values all(Level value) { return hn::Set(kTag, value); }
  static HWY_INLINE auto narrow(Values values) {
    if constexpr (sizeof(Level) == 4) {
      return values;
    } else {
      return hn::TruncateTo(kWords, values);
    }
  }

  HWY_INLINE Values levels(int64_t way = 0) const { return hn::LoadU(kTag, levels_ + way); }
  HWY_INLINE Values steps(int64_t way = 0) const {
    if constexpr (sizeof(Level) == 4) {
      return hn::LoadU(kTag, steps_ + way);
    } else {
      return hn::PromoteTo(kTag, hn::LoadU(kWords, steps_ + way));
    }
  }

 private:
  const Level* levels_;
  const uint32_t* steps_;
};

template <class Level, class Marker>
void begin_as(const Terrain& terrain, int64_t first, int64_t count, const Level* levels,
              const Marker* markers) {
  constexpr int kWidth = 32;
  const auto keep = [&](const auto& lanes, int64_t x, auto* to) {
    if (x + kWidth > count) return void(std::copy_n(lanes.begin(), count - x, to + first + x));
    std::memcpy(to + first + x, lanes.data(), sizeof(lanes));
  };
  for (int64_t x = 0; x < count; x += kWidth) {
    std::array<Level, kWidth> own;
    std::array<Marker, kWidth> labels;
    std::array<uint32_t, kWidth> steps;
    for (int i = 0; i < kWidth; ++i) {
      const Marker marker = markers[x + i];
      const uint32_t inside = marker != 0 ? kMarker : kUnreached;
      own[i] = levels[x + i];
      labels[i] = own[i] == ~Level{} ? 0 : marker;
      steps[i] = own[i] == ~Level{} ? kBarred : inside;
    }
    keep(own, x, reinterpret_cast<Level*>(terrain.levels));
    keep(labels, x, reinterpret_cast<Marker*>(terrain.labels));
    keep(steps, x, terrain.steps);
  }
}

template <class Level>
void begin(const Terrain& terrain, int64_t first, int64_t count, const std::byte* levels,
           const std::byte* markers) {
  with_unsigned(terrain.label_type, [&]<class Marker>(Marker /*zero*/) {
    begin_as(terrain, first, count, reinterpret_cast<const Level*>(levels),
             reinterpret_cast<const Marker*>(markers));
  });
}

template <class Level>
void find_exits(const Terrain& terrain, int64_t first, int64_t count) {
  using P = Places<Level>;
  for (int64_t x = 0; x < count; x += kLanes<Level>) {
    const P places(terrain, first + x);
    const auto is_flat = places.steps() > P::all(kExit);
    if (hn::AllFalse(P::kTag, is_flat)) continue;
    auto lowest = places.levels();
    for (const int64_t way : terrain.ways) lowest = hn::Min(lowest, places.levels(way));
    const auto is_exit = hn::And(is_flat, lowest < places.levels());
    put(P::narrow(hn::IfThenElse(is_exit, P::all(kExit), places.steps())), P::kWords, count - x,
        terrain.steps + first + x);
  }
}

template <class Level>
void find_shores(const Terrain& terrain, int64_t first, int64_t count,
                 std::vector<uint32_t>& shores) {
  using P = Places<Level>;
  for (int64_t x = 0; x < count; x += kLanes<Level>) {
    const P places(terrain, first + x);
    const auto is_far = places.steps() > P::all(kShore);
    if (hn::AllFalse(P::kTag, is_far)) continue;
    auto fewest = P::all(kUnreached);
    for (const int64_t way : terrain.ways) {
      fewest = hn::IfThenElse(places.levels(way) == places.levels(),
                              hn::Min(fewest, places.steps(way)), fewest);
    }
    const auto is_shore = hn::And(hn::And(is_far, fewest < P::all(kShore)),
                                  hn::FirstN(P::kTag, std::min(count - x, kLanes<Level>)));
    std::uint64_t bits = 0;
    hn::StoreMaskBits(P::kTag, is_shore, reinterpret_cast<std::uint8_t*>(&bits));
    for (; bits != 0; bits &= bits - 1) shores.push_back(first + x + std::countr_zero(bits));
  }
}

/// Where `ties` has bits for several faces, points the arrow at the one whose turn it is.
template <class D, class V>
HWY_INLINE V take_turns(D tag, std::span<const Index> faces, const Index& position, V ties,
                        V arrows) {
  const auto one = hn::Set(tag, 1);
  auto counts = hn::Zero(tag);
  auto turns = hn::Zero(tag);
  // Face k is a step back along an axis, and its mirror image in the list the step forth.
  for (int k = 0, last = static_cast<int>(faces.size()) - 1; k < last; ++k, --last) {
    const auto axis = std::ranges::find(faces[k], -1) - faces[k].begin();
    const auto start = static_cast<int>(static_cast<std::uint64_t>(position[axis]) % kPeriod);
    const auto along = axis == kX ? hn::Iota(tag, start) : hn::Set(tag, start);
    const auto back = hn::TestBit(ties, hn::Set(tag, 1 << k));
    const auto forth = hn::TestBit(ties, hn::Set(tag, 1 << last));
    counts += hn::IfThenElseZero(back, one) + hn::IfThenElseZero(forth, one);
    turns += hn::IfThenElseZero(back, hn::Set(tag, 2 * kPeriod) - along) +
             hn::IfThenElseZero(forth, along);
  }
  const hn::RebindToFloat<D> reals;
  turns -= counts * hn::ConvertTo(tag, hn::ConvertTo(reals, turns) /
                                           hn::ConvertTo(reals, hn::Max(counts, one)));
  for (int k = 0; k < std::ssize(faces); ++k) {
    const auto is_tied = hn::TestBit(ties, hn::Set(tag, 1 << k));
    arrows = hn::IfThenElse(hn::And(is_tied, turns == hn::Zero(tag)), hn::Set(tag, k + 1), arrows);
    turns -= hn::IfThenElseZero(is_tied, one);
  }
  return arrows;
}

template <class Level>
void aim(const Terrain& terrain, int64_t first, int64_t count, Index position) {
  using P = Places<Level>;
  constexpr hn::Rebind<int, Tag<Level>> numbers;
  constexpr hn::Rebind<std::uint8_t, Tag<Level>> bytes;
  for (int64_t x = 0; x < count; x += kLanes<Level>, position[kX] += kLanes<Level>) {
    const P places(terrain, first + x);
    const auto steps = places.steps();
    const auto drains = hn::And(steps > P::all(kMarker), steps < P::all(kUnreached));
    if (hn::AllFalse(P::kTag, drains)) continue;
    // A neighbour's rank is its level for an exit, and else 0 if it is nearer to one.
    auto lowest = P::all(~Level{});
    auto arrows = P::all(0);
    auto ties = P::all(0);
    for (int k = 0; k < std::ssize(terrain.ways); ++k) {
      const auto level = places.levels(terrain.ways[k]);
      const auto is_nearer =
          hn::And(level == places.levels(), places.steps(terrain.ways[k]) < steps);
      const auto rank = hn::IfThenElse(steps == P::all(kExit), level,
                                       hn::IfThenZeroElse(is_nearer, P::all(~Level{})));
      const auto bit = P::all(k < std::ssize(terrain.faces) ? 1 << k : 0);
      ties =
          hn::Or(hn::IfThenZeroElse(rank < lowest, ties), hn::IfThenZeroElse(rank > lowest, bit));
      arrows = hn::IfThenElse(rank < lowest, P::all(k + 1), arrows);
      lowest = hn::Min(lowest, rank);
    }
    ties = hn::IfThenElseZero(drains, ties);
    auto chosen = hn::BitCast(numbers, P::narrow(hn::IfThenElseZero(drains, arrows)));
    if (!hn::AllTrue(P::kTag, hn::And(ties, ties - P::all(1)) == P::all(0))) {
      chosen = take_turns(numbers, terrain.faces, position, hn::BitCast(numbers, P::narrow(ties)),
                          chosen);
    }
    put(hn::DemoteTo(bytes, chosen), bytes, count - x, terrain.arrows + first + x);
  }
}

template <class Level>
constexpr SlopeKernels kKernels{begin<Level>, find_exits<Level>, find_shores<Level>, aim<Level>};

SlopeKernels slopes(PixelType levels) {
  return size_of(levels) == 4 ? kKernels<uint32_t> : kKernels<std::uint64_t>;
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(slopes);

SlopeKernels find_slopes(PixelType levels) { return HWY_DYNAMIC_DISPATCH(slopes)(levels); }

}  // namespace voxmill::cpu
#endif
