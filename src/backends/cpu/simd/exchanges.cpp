// Selection networks that are known only at run time, for neighbouring windows along x.
#include "backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/exchanges.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/ranks.hpp"
#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void run_exchanges(const Exchanges& exchanges, const std::byte* corner, std::byte* slots,
                   std::byte* out, std::int64_t bytes) {
  for (std::int64_t at = 0; at < bytes; at += kSlotBytes) {
    const std::byte* const bases[] = {corner + at, slots};
    const auto place = [&](std::uint32_t operand) { return bases[operand & 1] + (operand >> 1); };
    for (const Exchange exchange : exchanges.steps) {
      const std::byte* const first = place(exchange.a);
      const std::byte* const second = place(exchange.b);
      _Pragma("GCC unroll 4") for (std::int64_t i = 0; i < kSlotBytes; i += kVectorBytes<T>) {
        const Vector<T> a = load<T>(first + i);
        const Vector<T> b = load<T>(second + i);
        store<T>(hn::Min(a, b), slots + exchange.lower + i);
        store<T>(hn::Max(a, b), slots + exchange.higher + i);
      }
    }
    for (const auto& [operand, offset] : exchanges.results) {
      std::memcpy(out + offset + at, place(operand), kSlotBytes);
    }
  }
}

ExchangeKernel exchange_kernel(PixelType type) {
  return with_unsigned(type, []<class T>(T) -> ExchangeKernel { return run_exchanges<T>; });
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {

HWY_EXPORT(exchange_kernel);

ExchangeKernel find_exchanges(PixelType type) {
  return HWY_DYNAMIC_DISPATCH(exchange_kernel)(type);
}

}  // namespace voxmill::cpu
#endif
