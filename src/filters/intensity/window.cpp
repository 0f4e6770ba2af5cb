#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "filters/declare.hpp"
#include "filters/intensity/brightness.hpp"
#include "filters/reductions/bins.hpp"
#include "voxmill/filters/intensity.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {
namespace {

using namespace intensity;

const Declaration kWindow(
    "window", kTopic,
    "Maps a range of values onto black to white, and clips the rest.\nGive level and width, or low "
    "and high.",
    &window, {input("image", "What to map.")},
    {option("level", &WindowingOptions::level, "The middle of the range."),
     option("width", &WindowingOptions::width, "How wide the range is."),
     option("low", &WindowingOptions::low, "The value that becomes black."),
     option("high", &WindowingOptions::high, "The value that becomes white."),
     option("dtype", &WindowingOptions::dtype, Brightness::kHelp)});

double finite(std::string_view name, double value) {
  if (!std::isfinite(value)) refuse(kWindow.name(), name, fmt::to_string(value), "finite");
  return value;
}

/// Where the range begins, and its width.
std::pair<double, double> range_of(const WindowingOptions& options) {
  const auto& [level, width, low, high, dtype] = options;
  if (level && width && !low && !high) {
    if (finite("width", *width) <= 0)
      refuse(kWindow.name(), "width", fmt::to_string(*width), "more than 0");
    return {finite("level", *level) - *width / 2, *width};
  }
  if (!low || !high || level || width)
    throw ValueError("window: give level and width, or else low and high");
  if (finite("low", *low) >= finite("high", *high)) {
    refuse(kWindow.name(), "low", fmt::to_string(*low),
           fmt::format("less than high, which is {}", *high));
  }
  return {*low, finite("high - low", *high - *low)};
}

}  // namespace

Image window(const Image& image, const WindowingOptions& options) {
  const auto [low, width] = range_of(options);
  const Brightness result(kWindow.name(), image, options.dtype);
  using Limits = std::numeric_limits<float>;
  const bool suits_floats = reductions::exact_float(result.type) == PixelType::float32 &&
                            width >= Limits::min() && std::abs(low) + width <= Limits::max();
  const PixelType work = suits_floats ? reductions::exact_float(image.dtype()) : PixelType::float64;

  const std::vector<Value> origin = in_two_parts(expr::parameter(PixelType::float64, low), work);
  const Value divisor = expr::parameter(work, width);
  return graph::map(image, [&](const Value& sample) {
    const Value share = (convert(sample, work) - origin[0] - origin[1]) / divisor;
    if (is_float(result.type)) return convert(min(max(share, 0), 1), result.type);
    // The conversion saturates.
    return convert((is_signed(result.type) ? max(share, 0) : share) * result.white, result.type);
  });
}

}  // namespace voxmill
