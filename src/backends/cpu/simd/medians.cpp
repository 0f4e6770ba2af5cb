// Medians of 3x3, 5x5 and 3x3x3, for a vector of neighbouring boxes at a time. Each walks along its
// box's slowest axis, with the sorted layers in registers.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/medians.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/ranks.hpp"
#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

/// `Sample` is an integer, or a float whose keys sort as expr/order.hpp says.
template <class Sample>
struct Medians {
  static constexpr bool kIsFloat = std::is_floating_point_v<Sample>;
  using Key = std::conditional_t<kIsFloat, hwy::MakeSigned<Sample>, Sample>;
  using Keys = Vector<Key>;

  static HWY_INLINE Keys lower(Keys a, Keys b) { return hn::Min(a, b); }
  static HWY_INLINE Keys higher(Keys a, Keys b) { return hn::Max(a, b); }

#define INLINE static HWY_INLINE
#include "backends/median.inc"
#undef INLINE

  /// Between a float's sign and magnitude and two's complement; it undoes itself.
  static HWY_INLINE Keys flip_negative(Keys bits) {
    if constexpr (!kIsFloat) {
      return bits;
    } else {
      const Keys magnitude = hn::Set(Tag<Key>(), std::numeric_limits<Key>::max());
      return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), magnitude));
    }
  }

  static HWY_INLINE Keys get(const std::byte* from) {
    const Keys keys = flip_negative(load<Key>(from));
    if constexpr (!kIsFloat) {
      return keys;
    } else {
      return hn::IfThenElse(hn::RebindMask(Tag<Key>(), hn::IsNaN(load<Sample>(from))),
                            hn::Set(Tag<Key>(), std::numeric_limits<Key>::max()), keys);
    }
  }

  static HWY_INLINE void put(Keys result, const Rows& out, std::int64_t row, std::int64_t at) {
    const Keys bits[] = {flip_negative(result)};
    store_all<Key>(bits, out.data + row * out.pitch + at, out.streamed);
  }

  /// The three, five or nine keys of one layer of a box, sorted.
  template <int kCount>
  struct Layer {
    HWY_INLINE Layer(const std::byte* corner, const std::int64_t* offsets) {
      if constexpr (kCount < 9) __builtin_prefetch(corner + 6 * kCacheLine);
      UNROLL for (int i = 0; i < kCount; ++i) keys[i] = get(corner + offsets[i]);
      if constexpr (kCount == 5) {
        constexpr int kPairs[][2] = {{0, 3}, {1, 4}, {0, 2}, {1, 3}, {0, 1},
                                     {2, 4}, {1, 2}, {3, 4}, {2, 3}};
        UNROLL for (int i = 0; i < 9; ++i) order_pair(keys, kPairs[i][0], kPairs[i][1]);
      } else {
        UNROLL for (int i = 0; i < kCount; i += 3) sort_three(keys + i);
        if constexpr (kCount == 9) sort_triples(keys);
      }
    }

    Keys keys[kCount];
  };

  /// Two sorted runs of half as many keys, merged.
  template <int kCount>
  struct Merged {
    HWY_INLINE Merged(const Keys* a, const Keys* b) {
      UNROLL for (int i = 0; i < kCount / 2; ++i) {
        keys[i] = a[i];
        keys[i + kCount / 2] = b[i];
      }
      merge_runs(keys, kCount / 2, kCount > 16 ? 4 : 3);
    }

    Keys keys[kCount];
  };

  static void of_9(const std::byte* corner, std::int64_t pitch, const std::int64_t* layer,
                   Rows out) {
    const std::int64_t offsets[] = {0, layer[1], layer[2]};
    for (std::int64_t at = 0; at < out.bytes; at += kVectorBytes<Key>) {
      Layer<3> a(corner + at, offsets);
      Layer<3> b(corner + at + pitch, offsets);
      for (std::int64_t i = 0; i < out.count; ++i) {
        const Layer<3> c(corner + at + (i + 2) * pitch, offsets);
        const Keys keys[] = {a.keys[0], a.keys[1], a.keys[2], b.keys[0], b.keys[1],
                             b.keys[2], c.keys[0], c.keys[1], c.keys[2]};
        put(middle_of_triples(keys), out, i, at);
        a = b;
        b = c;
      }
    }
  }

  /// Two outputs share four rows, of whose keys only ranks 7 to 12 can be a median.
  static void of_25(const std::byte* corner, std::int64_t pitch, const std::int64_t* layer,
                    Rows out) {
    const std::int64_t offsets[] = {0, layer[1], layer[2], layer[3], layer[4]};
    for (std::int64_t at = 0; at < out.bytes; at += kVectorBytes<Key>) {
      Layer<5> before(corner + at, offsets);
      Layer<5> even(corner + at + 2 * pitch, offsets);
      Layer<5> odd(corner + at + 3 * pitch, offsets);
      Merged<10> upper(Layer<5>(corner + at + pitch, offsets).keys, even.keys);
      for (std::int64_t i = 0; i < out.count; i += 2) {
        const Layer<5> last(corner + at + (i + 4) * pitch, offsets);
        const Merged<10> next(odd.keys, last.keys);
        const Merged<20> four(upper.keys, next.keys);
        put(middle_of_runs(four.keys + 7, before.keys, 5), out, i, at);
        if (i + 1 == out.count) break;
        odd = Layer<5>(corner + at + (i + 5) * pitch, offsets);
        put(middle_of_runs(four.keys + 7, odd.keys, 5), out, i + 1, at);
        before = even;
        even = last;
        upper = next;
      }
    }
  }

  static void of_27(const std::byte* corner, std::int64_t pitch, const std::int64_t* offsets,
                    Rows out) {
    for (std::int64_t at = 0; at < out.bytes; at += kVectorBytes<Key>) {
      Layer<9> a(corner + at, offsets);
      Layer<9> b(corner + at + pitch, offsets);
      for (std::int64_t i = 0; i < out.count; i += 2) {
        const Layer<9> c(corner + at + (i + 2) * pitch, offsets);
        Keys middles[10];
        merge_middles(b.keys, c.keys, middles);
        put(middle_of_runs(middles, a.keys, 9), out, i, at);
        if (i + 1 == out.count) break;
        a = c;
        b = Layer<9>(corner + at + (i + 3) * pitch, offsets);
        put(middle_of_runs(middles, b.keys, 9), out, i + 1, at);
      }
    }
  }
};

template <class Sample>
MedianKernel flat_median(std::int64_t count) {
  return count == 9 ? Medians<Sample>::of_9 : Medians<Sample>::of_25;
}

MedianKernel median_kernel(std::int64_t count, PixelType type) {
  if (type == PixelType::float32) return flat_median<float>(count);
  if (type == PixelType::int16) return flat_median<std::int16_t>(count);
  if (is_signed(type)) return nullptr;
  return with_unsigned(type, [count]<class T>(T) -> MedianKernel {
    return count == 27 ? Medians<T>::of_27 : flat_median<T>(count);
  });
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(median_kernel);

MedianKernel find_median(std::int64_t count, PixelType type) {
  return HWY_DYNAMIC_DISPATCH(median_kernel)(count, type);
}

}  // namespace voxmill::cpu
#endif
