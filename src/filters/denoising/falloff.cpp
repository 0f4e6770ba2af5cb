#include "filters/denoising/falloff.hpp"

#include <numbers>

#include "expr/maths/floats.hpp"
#include "voxmill/expr/order.hpp"

namespace voxmill::denoising {
namespace {

struct Expressions {
  using Real = expr::Value;

  static Real fused(const Real& a, const Real& b, const Real& c) { return fma(a, b, c); }
  Real with_exponent(const Real& a, const Real& b) const {
    return reinterpret(
        reinterpret(a, format.bits) + (reinterpret(b, format.bits) << format.fraction_bits),
        format.type);
  }

#define INLINE
#define UNROLL
#define REAL(number) expr::constant(format.type, number)
#define IS_DOUBLE (format.type == PixelType::float64)
#include "backends/falloff.inc"

  expr::Format format;
};

}  // namespace

double falloff_depth(PixelType type) { return expr::Format(type).bias * std::numbers::ln2; }

expr::Value falloff(const expr::Value& x) {
  // As unsigned words, such floats keep their order and NaN is beyond them all.
  const PixelType type = x.type();
  const expr::Value word = min(reinterpret(x, expr::key_type(type)), expr::sample_bits(type, 1));
  return Expressions{expr::Format(type)}.falloff(reinterpret(word, type), -1, 0);
}

}  // namespace voxmill::denoising
