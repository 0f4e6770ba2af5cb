#include "voxmill/filters/colour.hpp"

#include <fmt/format.h>

#include "filters/declare.hpp"
#include "voxmill/filters/slice.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {
namespace {

using expr::Value;
using Colour = std::array<Value, 3>;

std::vector<Field> colour_options() {
  return {option("depth", &ColourOptions::depth,
                 "Bits in a sample; by default the video's, or 16 for uint16 and otherwise 8.")
              .between(8, 16),
          option("full_range", &ColourOptions::full_range,
                 "Whether Y runs over all values, rather than from 16 to 235 at 8 bits.")};
}

const Declaration kToRgb(
    "to_rgb", "Colour",
    "Turns a video's Y, Cb and Cr into red, green and blue.\n"
    "The matrix is that of BT.601. uint8 and uint16 keep their type; others give floats.",
    &to_rgb, {input("image", "Three channels, or four with alpha.")}, colour_options());

const Declaration kToYcbcr(
    "to_ycbcr", "Colour",
    "Turns red, green and blue into a video's Y, Cb and Cr.\n"
    "The matrix is that of BT.601. uint8 and uint16 keep their type; others give floats.",
    &to_ycbcr, {input("image", "Three channels, or four with alpha.")}, colour_options());

// The shares of the primaries in luma.
constexpr double kRed = 0.299;
constexpr double kBlue = 0.114;
constexpr double kGreen = 1 - kRed - kBlue;

/// Y is black + luma * (the weighted sum), and Cb is grey + blue * (B - that sum).
struct Levels {
  double black, grey, luma, blue, red;
};

Colour rgb_of(const Colour& in, const Levels& levels) {
  const Value sum = (in[0] - levels.black) * (1 / levels.luma);
  const Value blue = (in[1] - levels.grey) * (1 / levels.blue);
  const Value red = (in[2] - levels.grey) * (1 / levels.red);
  return {sum + red, sum - red * (kRed / kGreen) - blue * (kBlue / kGreen), sum + blue};
}

Colour ycbcr_of(const Colour& in, const Levels& levels) {
  const Value sum = in[0] * kRed + in[1] * kGreen + in[2] * kBlue;
  return {sum * levels.luma + levels.black, (in[2] - sum) * levels.blue + levels.grey,
          (in[0] - sum) * levels.red + levels.grey};
}

Image recolour(const Declaration& step, Colour (*rule)(const Colour&, const Levels&),
               const Image& image, const ColourOptions& options) {
  step.check(options);
  ImageInfo info = image.info();
  info.labels = false;
  if (info.shape[kC] != 3 && info.shape[kC] != 4) {
    throw ValueError(fmt::format("{}: the image has shape {} ({}), but must have 3 or 4 channels",
                                 step.name(), to_text(info.shape, info.axes), info.axes.letters()));
  }
  const int depth = options.depth.value_or(info.type == PixelType::uint16 ? 16 : 8);
  const double top = (1 << depth) - 1;
  const double scale = 1 << (depth - 8);
  const double chroma = options.full_range ? 1 : 224 * scale / top;
  const Levels levels{.black = options.full_range ? 0 : 16 * scale,
                      .grey = 128 * scale,
                      .luma = options.full_range ? 1 : 219 * scale / top,
                      .blue = chroma / (2 - 2 * kBlue),
                      .red = chroma / (2 - 2 * kRed)};

  const PixelType work = info.type == PixelType::float64 ? info.type : PixelType::float32;
  const auto sample = [&](int input) { return convert(expr::input(input, info.type), work); };
  const Colour colour = rule({sample(0), sample(1), sample(2)}, levels);
  const Value channel = expr::index(kC);
  Value value = info.shape[kC] == 4 ? select(channel == 2, colour[2], sample(3)) : colour[2];
  value = select(channel == 0, colour[0], select(channel == 1, colour[1], value));
  if (info.type == PixelType::uint8 || info.type == PixelType::uint16) {
    value = convert(min(value, top), info.type);
  }
  std::vector<Image> channels;
  channels.reserve(info.shape[kC]);
  for (int c = 0; c < info.shape[kC]; ++c) channels.push_back(select(image, {.c = c}));
  return graph::map(std::move(info), channels, value);
}

}  // namespace

Image to_rgb(const Image& image, const ColourOptions& options) {
  return recolour(kToRgb, rgb_of, image, options);
}

Image to_ycbcr(const Image& image, const ColourOptions& options) {
  return recolour(kToYcbcr, ycbcr_of, image, options);
}

}  // namespace voxmill
