#include "cli/levels.hpp"

#include <fmt/format.h>

#include <utility>

#include "filters/converter.hpp"
#include "io/y4m/header.hpp"
#include "voxmill/filters/arithmetic.hpp"

namespace voxmill::cli {
namespace {

std::optional<int> depth_of(PixelType type) {
  if (type == PixelType::uint16) return 16;
  if (type == PixelType::uint8 || type == PixelType::boolean) return 8;
  return std::nullopt;
}

bool has_colours(const Image& image) {
  const std::int64_t channels = image.info().shape[kC];
  return (channels == 3 || channels == 4) && image.dtype() != PixelType::boolean;
}

bool converts_colours(const Call& call) { return call.step->topic == "Colour"; }

}  // namespace

Levels::Levels(const Image& image, std::optional<VideoFormat> format)
    : format_(std::move(format)),
      is_ycbcr_(format_.has_value()),
      colour_{format_ ? format_->depth : depth_of(image.dtype()),
              format_ && format_->is_full_range()} {}

void Levels::complete(const Call& call, std::vector<Argument>& arguments) const {
  if (!converts_colours(call)) return;
  if (colour_.depth && !call.value("depth")) {
    arguments[*call.position("depth")] = {std::int64_t{*colour_.depth}};
  }
  if (!call.value("full_range")) arguments[*call.position("full_range")] = {colour_.full_range};
}

void Levels::follow(const Call& call, const std::vector<Argument>& arguments, const Image& result) {
  if (converts_colours(call)) {
    is_ycbcr_ = call.step->name == "to_ycbcr";
    colour_.full_range = Converter<bool>::from_argument(arguments[*call.position("full_range")]);
    if (const auto depth = call.value("depth"))
      colour_.depth = Converter<int>::from_argument({*depth});
  }
  // Arithmetic widens a type of itself, so only a type that is asked for changes the depth.
  const std::optional<int> depth = depth_of(result.dtype());
  if (call.value("dtype") && depth && (depth == 8 || colour_.depth <= 8)) colour_.depth = depth;
}

Image Levels::matched(const Image& other, bool is_video) const {
  if (!has_colours(other) || is_video == is_ycbcr_) return other;
  return is_ycbcr_ ? to_ycbcr(other, colour_) : to_rgb(other, colour_);
}

Image Levels::picture(const Image& image) const {
  return is_ycbcr_ && has_colours(image) ? to_rgb(image, colour_) : image;
}

Video Levels::video(const Image& image) const {
  const std::optional<int> depth = colour_.depth ? colour_.depth : depth_of(image.dtype());
  if (!depth) {
    throw TypeError(
        fmt::format("write: video cannot hold {}; scale the values, and use astype uint8 or uint16",
                    name_of(image.dtype())));
  }
  VideoFormat format = format_ ? *format_ : video_format_for(image.info());
  format.depth = *depth;
  const bool is_grey = image.info().shape[kC] == 1;
  const bool is_full = colour_.full_range || (is_grey && !is_ycbcr_);
  if (is_full != format.is_full_range()) {
    io::y4m::set_tag(format, "XCOLORRANGE=", is_full ? "FULL" : "LIMITED");
  }
  if (is_ycbcr_ || is_grey) return to_video(image, format);

  // No one channel of a mask of red, green and blue stands for the others.
  Video video = to_video(image.dtype() == PixelType::boolean ? image * 255 : image, format);
  video.image = to_ycbcr(video.image, {video.format.depth, is_full});
  return video;
}

}  // namespace voxmill::cli
