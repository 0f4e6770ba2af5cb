#include "backends/cpu/simd/keys.hpp"

#include <bit>

#include "backends/cpu/simd/targets.hpp"
#include "voxmill/expr/order.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/keys.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace voxmill::cpu::HWY_NAMESPACE {
namespace {

using expr::Order;

// As in expr/order.cpp, on the bits of a float as a signed integer.
template <class Bits, Order kOrder>
constexpr Bits kFlips = kOrder == Order::ascending ? std::numeric_limits<Bits>::min()
                                                   : std::numeric_limits<Bits>::max();

template <class Bits>
HWY_INLINE Bits flip_negative(Bits bits) {
  return bits < 0 ? bits ^ std::numeric_limits<Bits>::max() : bits;
}

template <class Float, class Bits, Order kOrder>
HWY_INLINE Bits to_key(Bits bits) {
  constexpr auto kInfinity = std::bit_cast<Bits>(std::numeric_limits<Float>::infinity());
  const bool is_nan = (bits & std::numeric_limits<Bits>::max()) > kInfinity;
  return is_nan ? Bits{-1} : flip_negative(bits) ^ kFlips<Bits, kOrder>;
}

template <class Bits, Order kOrder>
HWY_INLINE Bits from_key(Bits key) {
  return flip_negative(key ^ kFlips<Bits, kOrder>);
}

template <class Float, class Bits>
Step::Kernel key_kernel_of(Order order, bool gives_keys) {
  if (order == Order::ascending) {
    return gives_keys ? elementwise<to_key<Float, Bits, Order::ascending>>
                      : elementwise<from_key<Bits, Order::ascending>>;
  }
  return gives_keys ? elementwise<to_key<Float, Bits, Order::descending>>
                    : elementwise<from_key<Bits, Order::descending>>;
}

Step::Kernel key_kernel(PixelType type, Order order, bool gives_keys) {
  return type == PixelType::float32 ? key_kernel_of<float, std::int32_t>(order, gives_keys)
                                    : key_kernel_of<double, std::int64_t>(order, gives_keys);
}

}  // namespace
}  // namespace voxmill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxmill::cpu {
namespace {

struct Conversion {
  PixelType type;
  expr::Order order;
  bool gives_keys;
  expr::Program program;
};

std::vector<Conversion> list_conversions() {
  std::vector<Conversion> all;
  for (const PixelType type : {PixelType::float32, PixelType::float64}) {
    for (const expr::Order order : {expr::Order::ascending, expr::Order::descending}) {
      const expr::Value key = expr::input(0, expr::key_type(type));
      all.push_back({type, order, true, compile(to_key(expr::input(0, type), order))});
      all.push_back({type, order, false, compile(from_key(key, type, order))});
    }
  }
  return all;
}

}  // namespace

HWY_EXPORT(key_kernel);

std::optional<Step> find_key_step(const expr::Program& program) {
  static const std::vector<Conversion> conversions = list_conversions();
  for (const auto& [type, order, gives_keys, known] : conversions) {
    if (program.code != known.code || program.outputs != known.outputs) continue;
    const auto input = std::ranges::find(known.code, expr::Op::input, &expr::Instruction::op);
    return Step{.kernel = HWY_DYNAMIC_DISPATCH(key_kernel)(type, order, gives_keys),
                .result = known.outputs[0],
                .operands = {static_cast<std::int32_t>(input - known.code.begin())},
                .operand_count = 1};
  }
  return std::nullopt;
}

}  // namespace voxmill::cpu
#endif
