// Ranks of large windows over a sorted tile (after Weiss, "Fast isotropic median filtering", 2025).
// Each window of a row remembers the bucket that held its last answer, and how many of its members
// lie in lower buckets. A step to the next row corrects these counts from the windows' edges, a
// vector of windows at a time; the new answer is then a bucket or two away.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/sliding.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include "backends/cpu/simd/ranks.hpp"
#include "backends/cpu/simd/vectors.hpp"
#include "core/job.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using Four = Sheet::Four;

/// Where the set bit is that has `count` others below it.
HWY_INLINE int set_bit(std::uint64_t bits, std::uint32_t count) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  return std::countr_zero(_pdep_u64(std::uint64_t{1} << count, bits));
#else
  for (; count > 0; --count) bits &= bits - 1;
  return std::countr_zero(bits);
#endif
}

/// Which of a bucket's coordinates lie from `first` to `first + last`, modulo 256.
HWY_INLINE std::uint64_t within(const std::uint8_t* coordinates, Vector<std::uint8_t> first,
                                Vector<std::uint8_t> last) {
  constexpr Tag<std::uint8_t> d;
  std::uint64_t bits = 0;
  _Pragma("GCC unroll 4") for (std::int64_t i = 0; i < kBucket; i += kLanes<std::uint8_t>) {
    const auto distance = hn::LoadU(d, coordinates + i) - first;
    std::array<std::uint8_t, 8> part{};
    hn::StoreMaskBits(d, hn::Min(distance, last) == distance, part.data());
    bits |= std::bit_cast<std::uint64_t>(part) << i;
  }
  return bits;
}

template <class Number, int kAxes>
class Slider {
 public:
  Slider(const Sheet& sheet, const Sorted<Number>& sorted, std::int64_t width, Number* answers)
      : sheet_(sheet),
        sorted_(sorted),
        width_(width),
        pitch_(round_up(width, kBucket)),
        answers_(answers),
        states_(3 * 2 * pitch_),
        open_(width),
        found_(width) {}

  void run(const Four& outputs) {
    start();
    for (Four row{}; row[0] < outputs[0]; ++row[0]) {
      for (row[1] = 0; row[1] < outputs[1]; ++row[1]) {
        stop_if_cancelled();
        for (row[2] = 0; row[2] < outputs[2]; ++row[2]) {
          // A row follows on from the one before it along the last axis that has one.
          const int axis = row[2] > 0 ? 2 : row[1] > 0 ? 1 : 0;
          if (row != Four{}) {
            step(axis, corner_of(row) - sheet_.strides[axis]);
            settle(state(axis), row, 0, width_);
          }
          for (int later = axis + 1; later < 3; ++later) {
            std::copy_n(state(axis), 2 * pitch_, state(later));
          }
        }
      }
    }
  }

 private:
  /// The bucket of each window of a row, and `pitch_` further on, its members in lower ones.
  Number* state(int axis) { return states_.data() + 2 * pitch_ * axis; }

  std::int64_t corner_of(const Four& row) const {
    return row[0] * sheet_.strides[0] + row[1] * sheet_.strides[1] + row[2] * sheet_.strides[2];
  }

  /// In the first row, each window follows on from its neighbour.
  void start() {
    Number* const bucket = state(0);
    Number* const below = bucket + pitch_;
    settle(bucket, {}, 0, 1);
    for (std::int64_t x = 1; x < width_; ++x) {
      if (x % kBucket == 0) stop_if_cancelled();
      const Number* const buckets = sorted_.buckets + x - 1;
      const Number pivot = bucket[x] = bucket[x - 1];
      Number count = below[x - 1];
      for (const auto [lost, gained] : sheet_.edges[3]) {
        count += (buckets[gained] < pivot) - (buckets[lost] < pivot);
      }
      below[x] = count;
      settle(bucket, {}, x, x + 1);
    }
  }

  void step(int axis, std::int64_t corner) {
    using Lane = std::make_signed_t<Number>;
    constexpr Tag<Lane> d;
    const auto one = hn::Set(d, 1);
    auto* const bucket = reinterpret_cast<Lane*>(state(axis));
    for (std::int64_t x = 0; x < width_; x += kLanes<Lane>) {
      const auto* const buckets = reinterpret_cast<const Lane*>(sorted_.buckets) + corner + x;
      const auto pivot = hn::LoadU(d, bucket + x);
      auto gains = hn::LoadU(d, bucket + pitch_ + x);
      auto losses = hn::Zero(d);
      _Pragma("GCC unroll 2") for (const auto [lost, gained] : sheet_.edges[axis]) {
        gains = hn::IfThenElse(hn::LoadU(d, buckets + gained) < pivot, gains + one, gains);
        losses = hn::IfThenElse(hn::LoadU(d, buckets + lost) < pivot, losses + one, losses);
      }
      hn::StoreU(gains - losses, d, bucket + pitch_ + x);
    }
  }

  /// Moves windows `first` to `end` of a row to the buckets that hold their answers. They take
  /// turns a bucket at a time, so that no branch depends on how far each has to go.
  void settle(Number* bucket, const Four& row, std::int64_t first, std::int64_t end) {
    constexpr Tag<std::uint8_t> d;
    Vector<std::uint8_t> starts[kAxes];
    Vector<std::uint8_t> lasts[kAxes];
    UNROLL for (int k = 0; k < kAxes; ++k) {
      starts[k] = hn::Set(d, static_cast<std::uint8_t>(row[4 - kAxes + k]));
      lasts[k] = hn::Set(d, std::min<std::int64_t>(sheet_.window[4 - kAxes + k] - 1, 255));
    }
    const std::int64_t corner = corner_of(row);
    const auto rank = static_cast<std::uint32_t>(sheet_.rank);
    const Number* const order = sorted_.order;
    const std::uint8_t* const coordinates = sorted_.coordinates;
    const std::uint8_t* const members =
        sheet_.members.empty() ? nullptr : sheet_.members.data() + sheet_.samples - corner;
    Number* const below = bucket + pitch_;
    std::uint32_t* const open = open_.data();
    std::uint64_t* const found = found_.data();

    for (std::int64_t x = first; x < end; ++x) open[x - first] = x;
    for (std::int64_t count = end - first, kept = 0; count > 0; count = std::exchange(kept, 0)) {
      for (std::int64_t i = 0; i < count; ++i) {
        const std::uint32_t x = open[i];
        const std::uint32_t is_down = below[x] > rank ? 1 : 0;
        const std::size_t at = bucket[x] - is_down;
        starts[kAxes - 1] = hn::Set(d, static_cast<std::uint8_t>(x));
        std::uint64_t bits = ~std::uint64_t{0};
        UNROLL for (int k = 0; k < kAxes; ++k) {
          bits &= within(coordinates + (at * kAxes + k) * kBucket, starts[k], lasts[k]);
        }
        if (members != nullptr) bits = among(bits, order + at * kBucket, members - x);
        const std::uint32_t inside = std::popcount(bits);
        const std::uint32_t before = below[x] - (inside & -is_down);
        const std::uint32_t is_up = before + inside <= rank ? 1 : 0;
        bucket[x] = at + is_up;
        below[x] = before + (inside & -is_up);
        found[x] = bits;
        open[kept] = x;
        kept += rank - before >= inside ? 1 : 0;
      }
    }
    for (std::int64_t x = first; x < end; ++x) {
      answers_[corner + x] = order[bucket[x] * kBucket + set_bit(found[x], rank - below[x])];
    }
  }

  /// Those of `bits` that stand for members.
  static HWY_INLINE std::uint64_t among(std::uint64_t bits, const Number* samples,
                                        const std::uint8_t* members) {
    std::uint64_t kept = 0;
    for (; bits != 0; bits &= bits - 1) {
      const int bit = std::countr_zero(bits);
      kept |= std::uint64_t{members[samples[bit]]} << bit;
    }
    return kept;
  }

  const Sheet& sheet_;
  Sorted<Number> sorted_;
  std::int64_t width_;
  std::int64_t pitch_;
  Number* answers_;
  /// For each of the first three axes, of the latest row that is the first along the later ones.
  std::vector<Number> states_;
  std::vector<std::uint32_t> open_;
  std::vector<std::uint64_t> found_;
};

template <class Number>
void slide_over(const Sheet& sheet, const Sorted<Number>& sorted, const Four& outputs,
                Number* answers) {
  if (sheet.axes == 2) return Slider<Number, 2>(sheet, sorted, outputs[3], answers).run(outputs);
  Slider<Number, 4>(sheet, sorted, outputs[3], answers).run(outputs);
}

void slide_small(const Sheet& sheet, const Sorted<std::uint16_t>& sorted, const Four& outputs,
                 std::uint16_t* answers) {
  slide_over(sheet, sorted, outputs, answers);
}

void slide_large(const Sheet& sheet, const Sorted<std::uint32_t>& sorted, const Four& outputs,
                 std::uint32_t* answers) {
  slide_over(sheet, sorted, outputs, answers);
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(slide_small);
HWY_EXPORT(slide_large);

void slide(const Sheet& sheet, const Sorted<std::uint16_t>& sorted, const Sheet::Four& outputs,
           std::uint16_t* answers) {
  HWY_DYNAMIC_DISPATCH(slide_small)(sheet, sorted, outputs, answers);
}

void slide(const Sheet& sheet, const Sorted<std::uint32_t>& sorted, const Sheet::Four& outputs,
           std::uint32_t* answers) {
  HWY_DYNAMIC_DISPATCH(slide_large)(sheet, sorted, outputs, answers);
}

}  // namespace voxmill::cpu
#endif
