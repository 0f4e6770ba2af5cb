#include "filters/intensity/brightness.hpp"

#include "filters/voxelwise/term.hpp"
#include "filters/windows.hpp"
#include "voxmill/expr/maths.hpp"

namespace voxmill::intensity {

Brightness::Brightness(std::string_view step, const Image& image, std::optional<PixelType> dtype)
    : type(Precision(image.dtype(), dtype, false).result) {
  if (type == PixelType::boolean) refuse(step, "dtype", "bool", "an integer or a float type");
  if (!is_float(type)) white = voxelwise::range_of(type).high;
}

std::vector<Value> in_two_parts(const Value& number, PixelType type) {
  const Value most = convert(number, type);
  const Value rest = convert(number - convert(most, PixelType::float64), type);
  return {most, select(is_finite(rest), rest, 0)};
}

}  // namespace voxmill::intensity
