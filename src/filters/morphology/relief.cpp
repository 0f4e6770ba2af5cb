#include "filters/morphology/relief.hpp"

#include <fmt/format.h>

#include <cmath>

#include "filters/array_argument.hpp"

namespace voxmill {

void Converter<Heights>::describe(Parameter& parameter) {
  parameter.takes = "an array of numbers, as in 0,1,0/1,2,1/0,1,0";
  parameter.python_type = "ArrayLike";
}

Heights Converter<Heights>::from_argument(const Argument& given) {
  NumberArray array = array_of(given);
  return {std::move(array.shape), std::move(array.values)};
}

Argument Converter<Heights>::to_argument(const Heights& value) {
  return nested({value.shape, value.values});
}

namespace morphology {
namespace {

// Unlike a change of sign, this gives no -0.
Image negated(const Image& image) {
  return graph::map(image, [](const expr::Value& value) { return 0 - value; });
}

}  // namespace

Relief::Relief(std::string_view step, const Image& image, const MorphologyOptions& options)
    : type_(Precision(image.dtype(), std::nullopt, true).work),
      mode_(options.mode),
      cval_(options.cval) {
  const Scope scope(step, image, options.axes);
  const Heights& heights = options.heights.value();
  const ArrayArgument array{scope, "heights", heights.shape};
  if (options.footprint.kind != Footprint::box || options.size)
    array.reject("left out if footprint or size is given");
  array.shape(heights.values.size());
  std::vector<std::uint8_t> mask;
  for (const double height : heights.values) {
    const double rounded = type_ == PixelType::float32 ? static_cast<float>(height) : height;
    if (!(rounded < HUGE_VAL))
      array.reject(fmt::format("finite or -inf in {}, where it holds {}", name_of(type_), height));
    mask.push_back(rounded > -HUGE_VAL);
    // A height that rounds to zero must not keep its sign.
    if (mask.back() != 0) taps_.push_back({{}, expr::sample_bits(type_, rounded + 0.0)});
  }
  if (taps_.empty()) array.reject("finite somewhere");
  auto tap = taps_.begin();
  scope.offsets({}, {heights.shape, std::move(mask)}, {}, options.origin)
      .for_each([&](const Index& offset) { tap++->offset = offset; });
}

Image Relief::convert(const Image& image) const {
  return graph::map(image, [&](const expr::Value& value) { return expr::convert(value, type_); });
}

Image Relief::dilate(const Image& image) const { return raise(image, Facing::mirrored, cval_); }

Image Relief::erode(const Image& image) const {
  return negated(raise(negated(image), Facing::given, -cval_));
}

Image Relief::raise(const Image& image, Facing facing, double outside) const {
  std::vector<pattern::Envelope::Tap> taps = taps_;
  for (pattern::Envelope::Tap& tap : taps) {
    for (std::int64_t& part : tap.offset) part = facing == Facing::given ? part : -part;
  }
  return envelope(image, std::move(taps), mode_.value_or(Border::constant),
                  expr::sample_bits(type_, mode_ ? outside : -HUGE_VAL));
}

}  // namespace morphology
}  // namespace voxmill
