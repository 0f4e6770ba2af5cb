// Float arithmetic on an accumulator of many registers. Decoding a link is paid once for all of
// them, and a result that only the next link needs never goes to memory.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/chains.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

// A call would take the accumulator out of its registers.
#define INLINED HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

/// Calls `function` with one that gives a value's vectors by number. A uniform value stays in a
/// register, and the others are read at fixed distances.
template <class T, class Function>
HWY_INLINE void with_vectors(const Operand& value, std::int64_t first, const Function& function) {
  if (value.step == 0) {
    const Vector<T> same = load<T>(value.data);
    function([same](int /*i*/) INLINED { return same; });
  } else {
    const std::byte* const at = value.data + first * std::int64_t{sizeof(T)};
    function([at](int i) INLINED { return load<T>(at + i * kVectorBytes<T>); });
  }
}

template <class T, int kCount>
HWY_INLINE void run_links(const Step& step, const Operand* values, std::int64_t first) {
  using V = Vector<T>;
  using Words = hn::RebindToUnsigned<Tag<T>>;
  V sums[kCount];
  UNROLL for (V& s : sums) s = hn::Zero(Tag<T>());
  for (const Link& link : step.chain) {
    // These set each sum to a function of it and of the link's values.
    const auto with_a = [&](auto function) INLINED {
      with_vectors<T>(values[link.a], first, [&](auto a) INLINED {
        UNROLL for (int i = 0; i < kCount; ++i) sums[i] = function(sums[i], a(i));
      });
    };
    const auto with_both = [&](auto function) INLINED {
      with_vectors<T>(values[link.a], first, [&](auto a) INLINED {
        with_vectors<T>(values[link.b], first, [&](auto b) INLINED {
          UNROLL for (int i = 0; i < kCount; ++i) sums[i] = function(sums[i], a(i), b(i));
        });
      });
    };
    const auto with_words = [&](auto function) INLINED {
      with_a([&](V s, V a) INLINED {
        return hn::BitCast(Tag<T>(), function(hn::BitCast(Words(), s), hn::BitCast(Words(), a)));
      });
    };
    switch (link.kind) {
      case Link::Kind::load:
        with_a([](V /*s*/, V a) INLINED { return a; });
        break;
      case Link::Kind::store:
        store_all<T>(sums, values[link.a].data + first * sizeof(T), values[link.a].streamed);
        break;
      case Link::Kind::add:
        with_a([](V s, V a) INLINED { return s + a; });
        break;
      case Link::Kind::subtract:
        with_a([](V s, V a) INLINED { return s - a; });
        break;
      case Link::Kind::subtract_from:
        with_a([](V s, V a) INLINED { return a - s; });
        break;
      case Link::Kind::multiply:
        with_a([](V s, V a) INLINED { return s * a; });
        break;
      case Link::Kind::divide:
        with_a([](V s, V a) INLINED { return s / a; });
        break;
      case Link::Kind::divide_into:
        with_a([](V s, V a) INLINED { return a / s; });
        break;
      case Link::Kind::abs:
        UNROLL for (V& s : sums) s = hn::Abs(s);
        break;
      case Link::Kind::sqrt:
        UNROLL for (V& s : sums) s = hn::Sqrt(s);
        break;
      case Link::Kind::add_words:
        with_words([](auto s, auto a) INLINED { return s + a; });
        break;
      case Link::Kind::subtract_words:
        with_words([](auto s, auto a) INLINED { return s - a; });
        break;
      case Link::Kind::words_from:
        with_words([](auto s, auto a) INLINED { return a - s; });
        break;
      case Link::Kind::and_words:
        with_words([](auto s, auto a) INLINED { return s & a; });
        break;
      case Link::Kind::min_words:
        with_words([](auto s, auto a) INLINED { return hn::Min(s, a); });
        break;
      case Link::Kind::shift_words:
        with_words([](auto s, auto a)
                       INLINED { return s << (a & hn::Set(Words(), 8 * sizeof(T) - 1)); });
        break;
      case Link::Kind::add_product:
        with_both([](V s, V a, V b) INLINED { return s + a * b; });
        break;
      case Link::Kind::subtract_product:
        with_both([](V s, V a, V b) INLINED { return s - a * b; });
        break;
      case Link::Kind::fma_as_factor:
        with_both([](V s, V a, V b) INLINED { return fused(s, a, b); });
        break;
      case Link::Kind::fma_as_addend:
        with_both([](V s, V a, V b) INLINED { return fused(a, b, s); });
        break;
    }
  }
}

template <class T>
void run_chain(const Step& step, const Operand* values, std::int64_t count) {
  constexpr int kWide = kRegisters / 2;
  constexpr int kNarrow = kGroup / kLanes<T>;
  std::int64_t done = 0;
  for (; done + kWide * kLanes<T> <= count; done += kWide * kLanes<T>) {
    run_links<T, kWide>(step, values, done);
  }
  if constexpr (kNarrow < kWide) {
    for (; done < count; done += kGroup) run_links<T, kNarrow>(step, values, done);
  }
}

Step::Kernel chain(PixelType type) {
  return size_of(type) == 4 ? run_chain<float> : run_chain<double>;
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(chain);

Step::Kernel find_chain(PixelType type) { return HWY_DYNAMIC_DISPATCH(chain)(type); }

}  // namespace voxmill::cpu
#endif
