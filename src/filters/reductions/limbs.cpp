#include "filters/reductions/limbs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "expr/maths/floats.hpp"
#include "filters/voxelwise/widening.hpp"

namespace voxmill::reductions {
namespace {

/// The bits that a limb may have. The cap keeps kernels the same for all but enormous images.
int limb_width(std::int64_t group_size, int cap) {
  const auto size_bits = std::bit_width(static_cast<std::uint64_t>(group_size));
  return std::min(cap, 63 - static_cast<int>(size_bits));
}

/// The float64 value of limbs that are each worth `ratio` times the one before.
Value combined(std::span<const Value> limbs, double ratio) {
  Value sum = convert(limbs.back(), PixelType::float64);
  for (std::size_t k = limbs.size() - 1; k-- > 0;) {
    sum = fma(sum, ratio, convert(limbs[k], PixelType::float64));
  }
  return sum;
}

}  // namespace

IntegerSum::IntegerSum(const Value& term, std::int64_t group_size, std::vector<Tally>& tallies)
    : width_(limb_width(group_size, 32)), first_(tallies.size()) {
  const int bits = 8 * size_of(term.type());
  for (int shift = 0; shift < bits; shift += width_) {
    // The top limb keeps the sign.
    Value limb = shift == 0 ? term : term >> shift;
    if (shift + width_ < bits) limb = limb & ((std::int64_t{1} << width_) - 1);
    tallies.push_back({Kind::sum, bits == 64 ? reinterpret(limb, PixelType::int64) : limb});
  }
  count_ = tallies.size() - first_;
}

Value IntegerSum::low_bits(std::span<const Value> folded) const {
  Value sum = folded[first_];
  for (std::size_t k = 1; k < count_; ++k) sum = sum + (folded[first_ + k] << k * width_);
  return sum;
}

Value IntegerSum::estimate(std::span<const Value> folded) const {
  return combined(folded.subspan(first_, count_), std::ldexp(1.0, width_));
}

Value IntegerSum::exact(std::span<const Value> folded, PixelType type) const {
  return voxelwise::saturated(reinterpret(low_bits(folded), type), estimate(folded));
}

Value IntegerSum::rounded(std::span<const Value> folded) const {
  // Limbs of opposite signs can cancel, which only integers do without error.
  const Value rough = estimate(folded);
  return select(abs(rough) < 0x1p62, convert(low_bits(folded), PixelType::float64), rough);
}

int FloatSum::headroom(std::int64_t group_size) { return limb_width(group_size, 30); }

FloatSum::FloatSum(const Value& term, int digits, std::int64_t group_size,
                   std::vector<Tally>& tallies)
    : width_(headroom(group_size)), first_(tallies.size()) {
  Value rest = term;
  for (int taken = 0; taken < digits; taken += width_) {
    tallies.push_back({Kind::sum, convert(rest, PixelType::int32)});
    rest = (rest - rint(rest)) * std::ldexp(1.0, width_);
  }
  count_ = tallies.size() - first_;
}

Value FloatSum::total(std::span<const Value> folded) const {
  return combined(folded.subspan(first_, count_), std::ldexp(1.0, -width_));
}

Value scale_below(const Value& bound, int bits, PixelType type) {
  const expr::Format wide(PixelType::float64);
  const Value field = reinterpret(abs(bound), wide.bits) >> wide.fraction_bits;
  return wide.from_exponent(
      min((bits - 1 + 2 * wide.bias) - field, wide.bias + expr::Format(type).bias));
}

}  // namespace voxmill::reductions
