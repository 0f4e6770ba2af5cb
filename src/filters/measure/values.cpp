#include "filters/measure/values.hpp"

#include <limits>

#include "filters/measure/exact.hpp"

namespace voxmill::measuring {
namespace {

using namespace label_rows;

constexpr long double kNan = std::numeric_limits<long double>::quiet_NaN();
constexpr long double kInfinity = std::numeric_limits<long double>::infinity();

/// A field's total over rows, in the unit of the first one's bin, or for the squares in its square.
Exact total(const Fields& fields, int field, const u64* first, const u64* last) {
  const int first_bin = bin_in(first[kTagField]);
  Exact sum(5 + bin_in(last[kTagField]) - first_bin);
  for (const u64* row = first; row <= last; row += fields.words()) {
    sum.add({row + fields.at[field], row + fields.at[field + 1]}, field == kSumField,
            (field == kSumField ? 32 : 64) * (bin_in(row[kTagField]) - first_bin));
  }
  return sum;
}

}  // namespace

Values::Values(const Fields& fields, PixelType type)
    : fields_(fields),
      type_(type),
      usual_bin_(usual_bin(width_of(type), kind_of(type))),
      usual_unit_(is_float(type) ? std::ldexp(1.0L, unit_exponent(usual_bin_, width_of(type)))
                                 : 1) {}

void Values::look_at(const u64* first, const u64* end) {
  first_ = first;
  last_ = end - fields_.words();
  count_ = 0;
  for (const u64* row = first; row < end; row += fields_.words()) count_ += row[kCountField];
}

long double Values::unit(int bin) const {
  return bin == usual_bin_ ? usual_unit_ : std::ldexp(usual_unit_, 32 * (bin - usual_bin_));
}

long double Values::sum() const {
  if (last_bin() == kInfinityBin) return kInfinity;
  if (last_bin() > kInfinityBin) {
    const bool has_both =
        last_ > first_ && bin_in((last_ - fields_.words())[kTagField]) == kInfinityBin;
    return last_bin() == kNanBin || has_both ? kNan : -kInfinity;
  }
  const u64* const words = first_ + fields_.at[kSumField];
  if (first_ != last_ || fields_.words_of(kSumField) > 2)
    return total(fields_, kSumField, first_, last_).rounded() * unit(first_bin());
  const long double whole = fields_.words_of(kSumField) == 1
                                ? static_cast<i64>(words[0])
                                : static_cast<i64>(words[1]) * 0x1p64L + words[0];
  return whole * unit(first_bin());
}

// A sum that float64 holds is divided as one, so that the quotient is rounded once.
double Values::mean() const {
  const long double whole = sum();
  const auto narrow = static_cast<double>(whole);
  return narrow == whole ? narrow / static_cast<double>(count_)
                         : static_cast<double>(whole / count_);
}

long double Values::variance() const {
  if (last_bin() >= kInfinityBin) return kNan;
  if (count_ == 1) return 0;
  const Exact values = total(fields_, kSumField, first_, last_);
  const long double scale = unit(first_bin()) / count_;
  return Exact::scatter(count_, values, values, total(fields_, kSquaresField, first_, last_)) *
         scale * scale;
}

u64 Values::extreme(bool is_least) const {
  u64 key = 0;
  for (const u64* row = first_; row <= last_; row += fields_.words())
    raise_to(&key, row[fields_.at[kExtremesField] + (is_least ? 1 : 0)]);
  const int width = width_of(type_);
  if (is_float(type_) && key == low_bits(width))
    return infinity_bits(width) | infinity_bits(width) >> 1;
  return from_order_key(is_least ? key ^ low_bits(width) : key, width, kind_of(type_));
}

}  // namespace voxmill::measuring
