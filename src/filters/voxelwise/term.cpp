#include "filters/voxelwise/term.hpp"

#include <algorithm>
#include <limits>

namespace voxmill::voxelwise {

Range operator|(const Range& a, const Range& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

Range range_of(PixelType type) {
  return with_sample(type, []<class T>(T /*zero*/) {
    return Range{static_cast<long double>(std::numeric_limits<T>::lowest()),
                 static_cast<long double>(std::numeric_limits<T>::max())};
  });
}

PixelType integer_type_for(const Range& range) {
  const bool has_sign = range.low < 0;
  int bytes = 1;
  while (bytes < 8 && !range_of(integer_type(bytes, has_sign)).holds(range)) bytes *= 2;
  return integer_type(bytes, has_sign);
}

Term::Term(const Operand& operand, int input) {
  std::visit(
      [&]<class T>(const T& given) {
        if constexpr (std::is_same_v<T, Image>) {
          type = given.dtype();
          range = range_of(type);
          labels = given.info().labels;
          sample_ = expr::input(input, type);
        } else {
          type = pixel_type_of<T>();
          number = static_cast<long double>(given);
          range = {*number, *number};
        }
      },
      operand.value);
}

Value Term::as(PixelType target) const {
  if (!sample_) return expr::parameter(target, range.low);
  return target == type ? *sample_ : convert(*sample_, target);
}

Value Term::wrapped(PixelType target) const {
  if (range_of(target).holds(range)) return as(target);
  const int bytes = std::max(size_of(type), size_of(target));
  return reinterpret(as(integer_type(bytes, is_signed(type))), target);
}

Value Term::magnitude(PixelType target) const {
  if (number) return expr::parameter(target, std::max(*number, -*number));
  if (!is_signed(type)) return as(target);
  // The lowest value negates to itself, which read as unsigned is its magnitude.
  const Value bits = reinterpret(max(value(), -value()), integer_type(size_of(type), false));
  return convert(bits, target);
}

bool any_float(Terms terms) {
  return std::ranges::any_of(terms, [](const Term& term) { return is_float(term.type); });
}

PixelType float_type(Terms terms) {
  bool has_image = false;
  for (const Term& term : terms) {
    if (term.number) continue;
    if (size_of(term.type) > 2 && term.type != PixelType::float32) return PixelType::float64;
    has_image = true;
  }
  return has_image ? PixelType::float32 : PixelType::float64;
}

PixelType common_type(Terms terms) {
  if (any_float(terms)) return float_type(terms);
  Range range;
  bool all_bool = true;
  for (const Term& term : terms) {
    range = range | term.range;
    all_bool = all_bool && term.type == PixelType::boolean;
  }
  return all_bool ? PixelType::boolean : integer_type_for(range);
}

}  // namespace voxmill::voxelwise
