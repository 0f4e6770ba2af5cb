// Float arithmetic on an accumulator of many registers. Decoding a link is paid once for all of
// them, and a result that only the next link needs never goes to memory.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/chains.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

/// Reads a value's vectors one after another.
template <class T>
class Cursor {
 public:
  HWY_INLINE Cursor(const Operand& value, std::int64_t first)
      : at_(value.data + first * value.step * std::int64_t{sizeof(T)}),
        step_(value.step * kVectorBytes<T>) {}

  HWY_INLINE bool is_uniform() const { return step_ == 0; }
  HWY_INLINE Vector<T> next() {
    const Vector<T> vector = load<T>(at_);
    at_ += step_;
    return vector;
  }

 private:
  const std::byte* at_;
  std::int64_t step_;
};

/// Sets each sum to `function(sum, a, b)`, where `a` and `b` may change places. One of them is
/// often a uniform weight, which is worth keeping in a register.
template <class T, int kCount, class Function>
HWY_INLINE void with_factors(Vector<T> (&sums)[kCount], Cursor<T> a, Cursor<T> b,
                             Function function) {
  if (a.is_uniform()) std::swap(a, b);
  if (b.is_uniform()) {
    const Vector<T> weight = b.next();
    UNROLL for (auto& s : sums) s = function(s, a.next(), weight);
  } else {
    UNROLL for (auto& s : sums) s = function(s, a.next(), b.next());
  }
}

template <class T, int kCount>
HWY_INLINE void run_links(const Step& step, const Operand* values, std::int64_t first) {
  Vector<T> sums[kCount];
  UNROLL for (auto& s : sums) s = hn::Zero(Tag<T>());
  for (const Link& link : step.chain) {
    Cursor<T> a(values[link.a], first);
    Cursor<T> b(values[link.b], first);
    switch (link.kind) {
      case Link::Kind::load:
        UNROLL for (auto& s : sums) s = a.next();
        break;
      case Link::Kind::store:
        store_all<T>(sums, values[link.a].data + first * sizeof(T), values[link.a].streamed);
        break;
      case Link::Kind::add:
        UNROLL for (auto& s : sums) s = s + a.next();
        break;
      case Link::Kind::subtract:
        UNROLL for (auto& s : sums) s = s - a.next();
        break;
      case Link::Kind::subtract_from:
        UNROLL for (auto& s : sums) s = a.next() - s;
        break;
      case Link::Kind::multiply:
        UNROLL for (auto& s : sums) s = s * a.next();
        break;
      case Link::Kind::divide:
        UNROLL for (auto& s : sums) s = s / a.next();
        break;
      case Link::Kind::divide_into:
        UNROLL for (auto& s : sums) s = a.next() / s;
        break;
      case Link::Kind::add_product:
        with_factors(sums, a, b, [](auto s, auto x, auto y) HWY_ATTR { return s + x * y; });
        break;
      case Link::Kind::subtract_product:
        with_factors(sums, a, b, [](auto s, auto x, auto y) HWY_ATTR { return s - x * y; });
        break;
      case Link::Kind::fma_as_factor:
        UNROLL for (auto& s : sums) s = fused(s, a.next(), b.next());
        break;
      case Link::Kind::fma_as_addend:
        with_factors(sums, a, b, [](auto s, auto x, auto y) HWY_ATTR { return fused(x, y, s); });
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
  return type == PixelType::float32 ? run_chain<float> : run_chain<double>;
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
