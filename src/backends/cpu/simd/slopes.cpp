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

/// Loops over this many places have no branches, and the compiler vectorises them.
constexpr int kWidth = 32;
static_assert(kWidth <= kGroup);
/// Any number of faces divides it.
constexpr int kPeriod = 840;

template <class T>
using Lanes = std::array<T, kWidth>;

template <class T>
HWY_INLINE void put(const Lanes<T>& lanes, int64_t count, T* to) {
  if (count < kWidth) return void(std::copy_n(lanes.begin(), count, to));
  std::memcpy(to, lanes.data(), sizeof(lanes));
}

HWY_INLINE bool any_above(const uint32_t* steps, uint32_t least) {
  uint32_t most = 0;
  for (int i = 0; i < kWidth; ++i) most = std::max(most, steps[i]);
  return most > least;
}

template <class Level>
void begin(const Terrain& terrain, int64_t first, int64_t count, const std::byte* levels,
           const std::byte* markers, int size) {
  with_unsigned(integer_type(size, false), [&]<class Marker>(Marker /*zero*/) HWY_ATTR {
    for (int64_t x = 0; x < count; x += kWidth) {
      const auto* const marker = reinterpret_cast<const Marker*>(markers) + x;
      Lanes<Level> level;
      Lanes<uint32_t> steps;
      std::memcpy(level.data(), levels + x * sizeof(Level), sizeof(level));
      for (int i = 0; i < kWidth; ++i) {
        const uint32_t inside = marker[i] != 0 ? kMarker : kUnreached;
        steps[i] = level[i] == ~Level{} ? kBarred : inside;
      }
      put(level, count - x, reinterpret_cast<Level*>(terrain.levels) + first + x);
      put(steps, count - x, terrain.steps + first + x);
    }
  });
}

template <class Level>
void find_exits(const Terrain& terrain, int64_t first, int64_t count) {
  for (int64_t at = first; at < first + count; at += kWidth) {
    const Level* const levels = reinterpret_cast<const Level*>(terrain.levels) + at;
    uint32_t* const steps = terrain.steps + at;
    if (!any_above(steps, kExit)) continue;
    Lanes<Level> lowest;
    lowest.fill(~Level{});
    for (const int64_t way : terrain.ways) {
      UNROLL for (int i = 0; i < kWidth; i += kLanes<Level>) {
        const Tag<Level> tag;
        hn::StoreU(hn::Min(hn::LoadU(tag, &lowest[i]), hn::LoadU(tag, levels + way + i)), tag,
                   &lowest[i]);
      }
    }
    Lanes<uint32_t> lowered;
    for (int i = 0; i < kWidth; ++i)
      lowered[i] = std::min<uint32_t>(steps[i], lowest[i] < levels[i] ? kExit : kUnreached);
    put(lowered, first + count - at, steps);
  }
}

template <class Level>
void find_shores(const Terrain& terrain, int64_t first, int64_t count,
                 std::vector<uint32_t>& shores) {
  for (int64_t at = first; at < first + count; at += kWidth) {
    const Level* const levels = reinterpret_cast<const Level*>(terrain.levels) + at;
    const uint32_t* const steps = terrain.steps + at;
    if (!any_above(steps, kShore)) continue;
    Lanes<uint32_t> is_near{};
    for (const int64_t way : terrain.ways) {
      for (int i = 0; i < kWidth; ++i)
        is_near[i] |= (levels[way + i] == levels[i]) & (steps[way + i] <= kExit);
    }
    uint32_t bits = 0;
    for (int i = 0; i < kWidth; ++i) bits |= (is_near[i] & (steps[i] > kShore)) << i;
    if (const int64_t left = first + count - at; left < kWidth) bits &= (1U << left) - 1;
    for (; bits != 0; bits &= bits - 1) shores.push_back(at + std::countr_zero(bits));
  }
}

/// Where `ties` has bits for several faces, points the arrow at the one whose turn it is.
HWY_INLINE void take_turns(std::span<const Index> faces, const Index& position,
                           const Lanes<int>& ties, Lanes<int>& arrows) {
  Lanes<int> counts{};
  Lanes<int> turns{};
  for (int k = 0; k < std::ssize(faces); ++k) {
    int64_t along = 0;
    for (const Axis axis : kAllAxes) along += faces[k][axis] * position[axis];
    const int start = static_cast<int>(along % kPeriod) + 2 * kPeriod;
    const auto slope = static_cast<int>(faces[k][kX]);
    for (int i = 0; i < kWidth; ++i) {
      counts[i] += ties[i] >> k & 1;
      turns[i] += -(ties[i] >> k & 1) & (start + slope * i);
    }
  }
  for (int i = 0; i < kWidth; ++i) {
    const auto count = static_cast<float>(std::max(counts[i], 1));
    turns[i] -= counts[i] * static_cast<int>(static_cast<float>(turns[i]) / count);
  }
  for (int k = 0; k < std::ssize(faces); ++k) {
    for (int i = 0; i < kWidth; ++i) {
      const int is_tied = ties[i] >> k & 1;
      arrows[i] = (is_tied & (turns[i] == 0)) != 0 ? k + 1 : arrows[i];
      turns[i] -= is_tied;
    }
  }
}

template <class Level>
void aim(const Terrain& terrain, int64_t first, int64_t count, const Index& position) {
  for (int64_t at = first; at < first + count; at += kWidth) {
    const Level* const levels = reinterpret_cast<const Level*>(terrain.levels) + at;
    const uint32_t* const steps = terrain.steps + at;
    if (!any_above(steps, kMarker)) continue;
    // A neighbour's rank is its level for an exit, and else 0 if it is nearer to one.
    Lanes<Level> lowest;
    lowest.fill(~Level{});
    Lanes<int> arrows{};
    Lanes<int> ties{};
    for (int k = 0; k < std::ssize(terrain.ways); ++k) {
      const int64_t way = terrain.ways[k];
      const int bit = k < std::ssize(terrain.faces) ? 1 << k : 0;
      for (int i = 0; i < kWidth; ++i) {
        const Level level = levels[way + i];
        const Level is_nearer = (level == levels[i]) & (steps[way + i] < steps[i]);
        const Level rank = steps[i] == kExit ? level : is_nearer - 1;
        ties[i] = (rank < lowest[i] ? 0 : ties[i]) | (rank <= lowest[i] ? bit : 0);
        arrows[i] = rank < lowest[i] ? k + 1 : arrows[i];
        lowest[i] = std::min(lowest[i], rank);
      }
    }
    Lanes<int> drains;
    int several = 0;
    for (int i = 0; i < kWidth; ++i) {
      drains[i] = -((steps[i] >= kExit) & (steps[i] != kUnreached));
      several |= drains[i] & ties[i] & (ties[i] - 1);
    }
    Index own = position;
    own[kX] += at - first;
    if (several != 0) take_turns(terrain.faces, own, ties, arrows);
    Lanes<std::uint8_t> bytes;
    for (int i = 0; i < kWidth; ++i) bytes[i] = arrows[i] & drains[i];
    put(bytes, first + count - at, terrain.arrows + at);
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
