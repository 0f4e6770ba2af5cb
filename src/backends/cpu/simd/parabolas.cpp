// The lanes of a vector are lines, which search together: as far as any needs to, and between the
// outermost of their anchors. Neighbouring lines nearly agree. Those that do not go one at a time.
#include "backends/shared/parabolas.hpp"

#include "backends/cpu/simd/nearest.hpp"
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/parabolas.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

#define INLINE static HWY_INLINE
#define NO_UNROLL _Pragma("GCC unroll 1")

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

template <class Cost, int ANSWER>
struct Search {
  static constexpr int STRIP = kStripLength;
  static constexpr int NEAR = kNearSteps;
  static constexpr int BATCH = 2;
  using Position = std::int64_t;
  using Costs = Vector<Cost>;
  using Mask = hn::Mask<Tag<Cost>>;

  INLINE Costs all_at(Cost cost) { return hn::Set(Tag<Cost>(), cost); }
  INLINE Costs plus(Costs a, Costs b) { return hn::Add(a, b); }
  INLINE Costs lesser(Costs a, Costs b) { return hn::Min(a, b); }
  INLINE Costs pick(Mask mask, Costs yes, Costs no) { return hn::IfThenElse(mask, yes, no); }
  INLINE bool is_any(Mask mask) { return !hn::AllFalse(Tag<Cost>(), mask); }

  struct Line {
    LineBundle bundle;
    Cost weight;
    Cost cap;
    Position last;
    /// The other lanes have no cost, so they never keep a search going.
    Mask lanes;
  };

  struct Sample {
    Costs cost;
    Costs tag;
  };

  INLINE Sample sample_at(const Line* line, Position position) {
    const std::int64_t at = position * line->bundle.pitch;
    return {hn::IfThenElseZero(line->lanes, load<Cost>(line->bundle.costs + at)),
            load<Cost>(line->bundle.tags + at)};
  }

#include "backends/parabolas.inc"

  INLINE void put(const Line* line, const Strip* strip) {
    EACH_OUTPUT {
      if (strip->first + k > line->last) return;
      std::byte* const to = line->bundle.results + (strip->first + k) * line->bundle.pitch;
      hn::BlendedStore(result_of(line, strip, k), line->lanes, Tag<Cost>(),
                       reinterpret_cast<Cost*>(to));
    }
  }

  /// Returns where the first strip that fails begins.
  static Position take_near(const Line line) {
    Position first = 0;
    for (Strip strip; first <= line.last; first += STRIP) {
      begin_strip(&line, &strip, first, 1, 0);
      if (search_near(&line, &strip) == 0) break;
      put(&line, &strip);
    }
    return first;
  }

  /// Takes the lines from `start` on, unless that needs more than `budget` offers.
  static bool take_far(const Line line, Position start, Position budget) {
    std::int32_t* const lows = line.bundle.anchors;
    std::int32_t* const highs = lows + line.last / STRIP + 1;
    const Position widest = widest_stride(line.last + 1);
    for (Position stride = widest; stride > 0; stride /= STRIP) {
      const Position span = stride * STRIP;
      for (Position first = start / span * span; first <= line.last; first += span) {
        const Position low = stride == widest ? 0 : lows[first / STRIP];
        const Position high = first + span > line.last ? line.last : highs[(first + span) / STRIP];
        if ((budget -= high - low) < 0) return false;
        Strip strip;
        if (stride == 1) {
          begin_strip(&line, &strip, first, 1, 0);
          search_between(&line, &strip, low, high);
          put(&line, &strip);
          continue;
        }
        begin_strip(&line, &strip, first, stride, 1);
        search_between(&line, &strip, low, high);
        EACH_OUTPUT {
          if (first + k * stride > line.last) break;
          const Position anchor = (first + k * stride) / STRIP;
          const Costs places = pick(line.lanes, strip.notes[k], all_at(line.last));
          lows[anchor] = hn::GetLane(hn::MinOfLanes(Tag<Cost>(), places));
          highs[anchor] =
              hn::GetLane(hn::MaxOfLanes(Tag<Cost>(), hn::IfThenElseZero(line.lanes, places)));
        }
      }
    }
    return true;
  }

  static void run(const pattern::Parabolas& parabolas, const LineBundle& bundle) {
    constexpr Position kEndless = std::numeric_limits<Position>::max();
    Line line{bundle, static_cast<Cost>(parabolas.weight), static_cast<Cost>(parabolas.cap),
              bundle.length - 1};
    for (std::int64_t done = 0; done < bundle.lines; done += kLanes<Cost>) {
      const std::int64_t count = std::min(bundle.lines - done, kLanes<Cost>);
      line.lanes = hn::FirstN(Tag<Cost>(), count);
      const Position start = take_near(line);
      if (start <= line.last && !take_far(line, start, 4 * count * bundle.length)) {
        for (Cost lane = 0; lane < count; ++lane) {
          line.lanes = hn::Iota(Tag<Cost>(), 0) == all_at(lane);
          take_far(line, start, kEndless);
        }
      }
      line.bundle.costs += kVectorBytes<Cost>;
      line.bundle.tags += kVectorBytes<Cost>;
      line.bundle.results += kVectorBytes<Cost>;
    }
  }
};

template <class Cost>
constexpr std::array<ParabolasKernel, 3> kByAnswer{Search<Cost, 0>::run, Search<Cost, 1>::run,
                                                   Search<Cost, 2>::run};

ParabolasKernel parabolas_kernel(pattern::Parabolas::Answer answer, PixelType type) {
  const auto& kernels = size_of(type) == 4 ? kByAnswer<std::int32_t> : kByAnswer<std::int64_t>;
  return kernels[static_cast<int>(answer)];
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(parabolas_kernel);

ParabolasKernel find_parabolas(pattern::Parabolas::Answer answer, PixelType type) {
  return HWY_DYNAMIC_DISPATCH(parabolas_kernel)(answer, type);
}

}  // namespace voxmill::cpu
#endif
