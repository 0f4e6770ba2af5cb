// From images to what a video can hold.
#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "io/holds.hpp"
#include "io/y4m/header.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/filters/arithmetic.hpp"
#include "voxmill/filters/slice.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {
namespace {

using io::y4m::set_tag;

// A rate of NTSC's kind, or else by continued fractions the simplest ratio, that is as close as
// float32 can tell. Files keep time steps in that.
std::string rate_text(double time_step) {
  constexpr double kLargest = INT32_MAX;
  if (!(time_step >= 1 / kLargest && time_step <= kLargest)) return "25:1";
  const auto is_close = [=](double frames, double seconds) {
    return std::abs(frames / seconds * time_step - 1) < 2e-7;
  };
  const double ntsc = std::round(1.001 / time_step);
  if (ntsc < 1000 && is_close(ntsc, 1.001)) return fmt::format("{:.0f}000:1001", ntsc);
  std::pair<double, double> older{0, 1};
  std::pair<double, double> ratio{1, 0};
  for (double rest = 1 / time_step;; rest = 1 / (rest - std::floor(rest))) {
    const std::pair next{std::floor(rest) * ratio.first + older.first,
                         std::floor(rest) * ratio.second + older.second};
    if (!(next.first <= kLargest && next.second <= kLargest)) break;
    older = std::exchange(ratio, next);
    if (is_close(ratio.first, ratio.second)) break;
  }
  return fmt::format("{:.0f}:{:.0f}", ratio.first, ratio.second);
}

// Gives `format` the size and the channels of the frames of an image.
VideoFormat shaped_like(VideoFormat format, const ImageInfo& info) {
  const Shape& shape = info.shape;
  if ((shape[kT] > 1 && shape[kZ] > 1) || shape[kC] == 2 || shape[kC] > 4) {
    throw ValueError(fmt::format(
        "write: video cannot hold {} ({}), only frames along t or z with 1, 3 or 4 channels; "
        "write {}, or use select",
        to_text(shape, info.axes), info.axes.letters(), io::holders(info, nullptr)));
  }
  format.height = shape[kY];
  format.width = shape[kX];
  if (shape[kC] != format.frame().shape[kC]) {
    format.chroma =
        shape[kC] == 1 ? Chroma::mono : (shape[kC] == 3 ? Chroma::yuv444 : Chroma::yuva444);
  }
  return format;
}

}  // namespace

VideoFormat video_format_for(const ImageInfo& info) {
  VideoFormat format = shaped_like({.depth = info.type == PixelType::uint16 ? 16 : 8}, info);
  set_tag(format, "F", rate_text(info.geometry.time_step));
  set_tag(format, "XCOLORRANGE=", format.chroma == Chroma::mono ? "FULL" : "LIMITED");
  return format;
}

Video to_video(const Image& image, const VideoFormat& source) {
  if (image.dtype() == PixelType::boolean) {
    const auto shade = [](const expr::Value& is_set) {
      return select(is_set, expr::constant(PixelType::uint8, 255), 0);
    };
    // In this order the shading fuses with what made the mask.
    const Image shaded = graph::map(image, shade);
    Video video = to_video(image.axes().has(kC) ? select(shaded, {.c = 0}) : shaded, source);
    set_tag(video.format, "XCOLORRANGE=", "FULL");
    return video;
  }
  VideoFormat format = shaped_like(source, image.info());
  if (image.dtype() == PixelType::uint8) format.depth = 8;
  Image samples = astype(image, format.frame().type);
  if (format.depth % 8 != 0) {
    const int top = (1 << format.depth) - 1;
    samples = graph::map(samples, [top](const expr::Value& value) { return min(value, top); });
  }
  return {std::move(samples), std::move(format)};
}

}  // namespace voxmill
