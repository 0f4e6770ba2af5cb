#include "filters/features/coefficients.hpp"

#include "filters/windows.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill {

Coefficients::Coefficients(const Image& image) : shape(image.shape()), axes(image.axes()) {
  const std::int64_t count = sample_count(image.info().shape);
  if (count > kLargestFootprint || axes.has(kC)) {
    throw ValueError("weights are " + to_text(image.info().shape, axes) + " along " +
                     axes.letters() + ", but must be at most 2^24 numbers without channels");
  }
  const Buffer pixels = copy_pixels(image);
  with_sample(pixels.type, [&]<class T>(T /*zero*/) {
    values.assign(pixels.data<T>(), pixels.data<T>() + count);
  });
}

void Converter<Coefficients>::describe(Parameter& parameter) {
  parameter.kind = Parameter::Kind::operand;
  parameter.takes =
      "an array or image without channels, of at most 2^24 numbers, or rows of them "
      "as in 0,1,0/1,-4,1/0,1,0";
  parameter.python_type = "Image | ArrayLike";
}

Coefficients Converter<Coefficients>::from_argument(const Argument& given) {
  if (const auto* image = std::get_if<Image>(&given.value)) return *image;
  NumberArray array = array_of(given);
  return {std::move(array.shape), std::move(array.values)};
}

Argument Converter<Coefficients>::to_argument(const Coefficients& value) {
  return nested({value.shape, value.values});
}

}  // namespace voxmill
