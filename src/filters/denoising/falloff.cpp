#include "filters/denoising/falloff.hpp"

#include <numbers>

#include "expr/maths/floats.hpp"
#include "voxmill/expr/order.hpp"

namespace voxmill::denoising {
namespace {

struct Expressions {
  using Real = expr::Value;

  static Real fused(const Real& a, const Real& b, const Real& c) { return fma(a, b, c); }
  Real bits(const Real& a) const { return reinterpret(a, format.bits); }
  Real low_part(const Real& a, int count) const {
    return a - reinterpret(bits(a) & -(std::int64_t{1} << count), format.type);
  }
  Real less_shifted(const Real& a, const Real& b, int count) const {
    return reinterpret(bits(a) - (bits(b) << count), format.type);
  }

#define INLINE
#define UNROLL
#define REAL(number) expr::constant(format.type, number)
#define LOW_SCALE 1
#define IS_DOUBLE (format.type == PixelType::float64)
#include "backends/falloff.inc"

  expr::Format format;
};

}  // namespace

double falloff_depth(PixelType type) {
  return 2 * (expr::Format(type).bias + 1) * std::numbers::ln2;
}

expr::Value falloff(const expr::Value& x) {
  // As unsigned words, such floats keep their order and NaN is beyond them all.
  const PixelType type = x.type();
  const expr::Value word =
      min(reinterpret(x + 0.5, expr::key_type(type)), expr::sample_bits(type, 1));
  return Expressions{expr::Format(type)}.falloff(reinterpret(word, type));
}

}  // namespace voxmill::denoising
