#pragma once

#include "voxmill/expr/maths.hpp"
#include "voxmill/expr/value.hpp"

namespace voxmill {

/// Unsigned bits of the sample's size that are equal for equal labels, and zero for zero. All NaNs
/// are one label.
inline expr::Value label_key(const expr::Value& sample) {
  const PixelType type = sample.type();
  const PixelType bits = integer_type(size_of(type), false);
  if (type == PixelType::boolean) return convert(sample, bits);
  if (!is_float(type)) return reinterpret(sample, bits);
  const expr::Value nan = expr::constant(bits, expr::sample_bits(type, expr::kNan));
  return select(is_nan(sample), nan, select(sample == 0, 0, reinterpret(sample, bits)));
}

}  // namespace voxmill
