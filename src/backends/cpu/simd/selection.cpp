// Ranks of boxes, for a vector of neighbouring boxes at a time.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/selection.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct Networks {
  using Keys = Vector<T>;
  static HWY_INLINE Keys lower(Keys a, Keys b) { return hn::Min(a, b); }
  static HWY_INLINE Keys higher(Keys a, Keys b) { return hn::Max(a, b); }

#define INLINE static HWY_INLINE
#include "backends/median.inc"
#undef INLINE

  /// The three or nine keys of one layer of a box, sorted.
  template <int kCount>
  struct Layer {
    HWY_INLINE Layer(const std::byte* corner, const std::int64_t* offsets) {
      UNROLL for (int i = 0; i < kCount; ++i) keys[i] = load<T>(corner + offsets[i]);
      UNROLL for (int i = 0; i < kCount; i += 3) sort_three(keys + i);
      if constexpr (kCount == 9) sort_triples(keys);
    }

    Keys keys[kCount];
  };
};

template <class T>
HWY_INLINE void put(Vector<T> result, const Rows& out, std::int64_t row, std::int64_t at) {
  store<T>(result, out.data + row * out.pitch + at);
}

template <class T>
void median_of_9(const std::byte* corner, std::int64_t pitch, const Selection& selection,
                 const Rows& out) {
  using Layer = typename Networks<T>::template Layer<3>;
  const std::int64_t offsets[] = {0, selection.offsets[1], selection.offsets[2]};
  for (std::int64_t next = 0; next < out.bytes; next += kVectorBytes<T>) {
    const std::int64_t at = piece_start(next, kVectorBytes<T>, out);
    Layer a(corner + at, offsets);
    Layer b(corner + at + pitch, offsets);
    for (std::int64_t i = 0; i < out.count; ++i) {
      const Layer c(corner + at + (i + 2) * pitch, offsets);
      const Vector<T> keys[] = {a.keys[0], a.keys[1], a.keys[2], b.keys[0], b.keys[1],
                                b.keys[2], c.keys[0], c.keys[1], c.keys[2]};
      put<T>(Networks<T>::middle_of_triples(keys), out, i, at);
      a = b;
      b = c;
    }
  }
}

template <class T>
void median_of_27(const std::byte* corner, std::int64_t pitch, const Selection& selection,
                  const Rows& out) {
  using Layer = typename Networks<T>::template Layer<9>;
  const std::int64_t* offsets = selection.offsets.data();
  for (std::int64_t next = 0; next < out.bytes; next += kVectorBytes<T>) {
    const std::int64_t at = piece_start(next, kVectorBytes<T>, out);
    Layer a(corner + at, offsets);
    Layer b(corner + at + pitch, offsets);
    for (std::int64_t i = 0; i < out.count; i += 2) {
      const Layer c(corner + at + (i + 2) * pitch, offsets);
      Vector<T> middles[10];
      Networks<T>::merge_middles(b.keys, c.keys, middles);
      put<T>(Networks<T>::middle_of_planes(middles, a.keys), out, i, at);
      if (i + 1 == out.count) break;
      a = c;
      b = Layer(corner + at + (i + 3) * pitch, offsets);
      put<T>(Networks<T>::middle_of_planes(middles, b.keys), out, i + 1, at);
    }
  }
}

template <class T>
HWY_INLINE Vector<T> by_network(const std::byte* corner, const Selection& selection) {
  Vector<T> keys[kLargestNetwork];
  Vector<T>* key = keys;
  for (const std::int64_t offset : selection.offsets) *key++ = load<T>(corner + offset);
  for (const auto [a, b] : selection.network) Networks<T>::order_pair(keys, a, b);
  return keys[selection.rank];
}

/// A network that is known when compiling runs in registers.
template <class T>
HWY_INLINE Vector<T> median_of_25(const std::byte* corner, const Selection& selection) {
  static constexpr Network kNetwork(25, 12);
  Vector<T> keys[25];
  UNROLL for (int i = 0; i < 25; ++i) keys[i] = load<T>(corner + selection.offsets[i]);
  UNROLL for (const auto [a, b] : kNetwork) Networks<T>::order_pair(keys, a, b);
  return keys[12];
}

/// In each lane, whether fewer than `rank` keys are below `pivot` (0), that many (1) or more (2).
template <class T>
HWY_INLINE Vector<T> compare_count(const std::byte* corner, const Selection& selection,
                                   Vector<T> pivot) {
  constexpr Tag<T> d;
  const auto one = hn::Set(d, 1);
  const auto count_below = [&](std::size_t first, std::size_t end) {
    auto count = hn::Zero(d);
    _Pragma("GCC unroll 4") for (std::size_t i = first; i < end; ++i) {
      count = hn::IfThenElse(load<T>(corner + selection.offsets[i]) < pivot, count + one, count);
    }
    return count;
  };
  constexpr std::size_t kMost = std::numeric_limits<T>::max();
  const std::size_t size = selection.offsets.size();
  if (size <= kMost) {
    const auto count = count_below(0, size);
    const auto rank = hn::Set(d, static_cast<T>(selection.rank));
    return hn::IfThenZeroElse(count < rank, one + hn::IfThenElseZero(rank < count, one));
  }
  // A lane cannot count that far, so it counts in instalments.
  T lanes[kLanes<T>];
  std::int64_t totals[kLanes<T>] = {};
  for (std::size_t first = 0; first < size; first += kMost) {
    hn::StoreU(count_below(first, std::min(size, first + kMost)), d, lanes);
    for (int i = 0; i < kLanes<T>; ++i) totals[i] += lanes[i];
  }
  for (int i = 0; i < kLanes<T>; ++i) {
    lanes[i] = static_cast<T>((totals[i] >= selection.rank) + (totals[i] > selection.rank));
  }
  return hn::LoadU(d, lanes);
}

/// Halves the range of values that holds the answer, by counting the keys below its middle. A lane
/// is done early once exactly `rank` keys are below: the answer is then the next key up.
template <class T>
HWY_INLINE Vector<T> by_bisection(const std::byte* corner, const Selection& selection) {
  constexpr Tag<T> d;
  const auto one = hn::Set(d, 1);
  auto low = load<T>(corner);
  auto high = low;
  for (const std::int64_t offset : selection.offsets) {
    const auto key = load<T>(corner + offset);
    low = hn::Min(low, key);
    high = hn::Max(high, key);
  }
  while (!hn::AllTrue(d, low == high)) {
    const auto pivot = high - hn::ShiftRight<1>(high - low);
    const auto order = compare_count<T>(corner, selection, pivot);
    low = hn::IfThenElse(one < order, low, pivot);
    high = hn::IfThenElse(order == one, pivot, hn::IfThenElse(one < order, pivot - one, high));
  }
  // Keys below `low` wrap round to distances that no other key has.
  auto distance = hn::Set(d, std::numeric_limits<T>::max());
  for (const std::int64_t offset : selection.offsets) {
    distance = hn::Min(distance, load<T>(corner + offset) - low);
  }
  return low + distance;
}

template <class T, auto select>
void each_box(const std::byte* corner, std::int64_t pitch, const Selection& selection,
              const Rows& out) {
  for (std::int64_t next = 0; next < out.bytes; next += kVectorBytes<T>) {
    const std::int64_t at = piece_start(next, kVectorBytes<T>, out);
    for (std::int64_t i = 0; i < out.count; ++i) {
      put<T>(select(corner + i * pitch + at, selection), out, i, at);
    }
  }
}

RankKernel selection(Selection::Method method, PixelType type) {
  return with_unsigned(type, [method]<class T>(T) -> RankKernel {
    if (method == Selection::Method::median_of_9) return median_of_9<T>;
    if (method == Selection::Method::median_of_27) return median_of_27<T>;
    if (method == Selection::Method::median_of_25) return each_box<T, median_of_25<T>>;
    if (method == Selection::Method::network) return each_box<T, by_network<T>>;
    return each_box<T, by_bisection<T>>;
  });
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(selection);

RankKernel find_selection(Selection::Method method, PixelType type) {
  return HWY_DYNAMIC_DISPATCH(selection)(method, type);
}

}  // namespace voxmill::cpu
#endif
