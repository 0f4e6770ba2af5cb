// A pipeline knows what its numbers stand for, which an image does not.
#pragma once

#include <optional>
#include <vector>

#include "cli/parse.hpp"
#include "voxmill/filters/colour.hpp"
#include "voxmill/io/video.hpp"

namespace voxmill::cli {

/// Follows the piped image's depth and range, and whether its channels are a video's Y, Cb and Cr
/// or, as in all other files, red, green and blue.
class Levels {
 public:
  /// For the first image that is read. `format` is its header, if it is a video.
  Levels(const Image& image, std::optional<VideoFormat> format);

  /// Gives a step that converts colours the depth and range that the user left out.
  void complete(const Call& call, std::vector<Argument>& arguments) const;
  void follow(const Call& call, const std::vector<Argument>& arguments, const Image& result);

  /// A second image, in the colours of the piped one.
  Image matched(const Image& other, bool is_video) const;
  /// The piped image for a file that is no video.
  Image picture(const Image& image) const;
  Video video(const Image& image) const;

 private:
  std::optional<VideoFormat> format_;
  bool is_ycbcr_;
  /// Without a depth for a file of floats or of other integers.
  ColourOptions colour_;
};

}  // namespace voxmill::cli
