#include "filters/reductions/limbs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "expr/maths/floats.hpp"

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

Value LongInteger::rounded() const {
  const Value low = convert(low_bits, PixelType::float64);
  return fma(rint((estimate - low) * 0x1p-64), 0x1p64, low);
}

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

LongInteger IntegerSum::total(std::span<const Value> folded) const {
  const auto limbs = folded.subspan(first_, count_);
  Value low_bits = limbs[0];
  for (std::size_t k = 1; k < count_; ++k) low_bits = low_bits + (limbs[k] << k * width_);
  return {low_bits, combined(limbs, std::ldexp(1.0, width_))};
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
