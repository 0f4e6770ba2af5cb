// What a file says beyond `ImageInfo`, and how the image has moved since. Steps only keep track;
// the format that writes the header again decides what still holds.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "voxmill/graph/build.hpp"

namespace voxmill {

/// Position `k` along an axis of the image is `start + k * step` along an axis of the file.
struct Track {
  /// The format's own number for that axis.
  int number = 0;
  /// If the image has another length, a step has changed the axis in some other way.
  std::int64_t length = 1;
  double start = 0;
  double step = 1;

  static constexpr std::int64_t kLost = -1;
  bool is_lost() const { return length == kLost; }
};

using Tracks = std::array<Track, kAxisCount>;

/// Those of an image that has not moved.
Tracks tracks_of(const Shape& shape);

struct Header {
  std::string format;
  /// In the format's own terms.
  std::string text;
  /// The grid as it was read.
  Shape shape{};
  Geometry geometry;
  Tracks tracks;
  /// Whether a step has given the objects new numbers.
  bool is_renumbered = false;
};

using SharedHeader = std::shared_ptr<const Header>;

// Each of these gives null for an image without a header.

/// For `count` samples along `axis`, from `start` in steps of `step`.
SharedHeader header_after(const ImageInfo& before, Axis axis, std::int64_t count, double start,
                          double step);
SharedHeader header_after(const ImageInfo& before, const graph::View& view, const Shape& shape);
/// For contents that were moved along `axes` in a way that no track can tell.
SharedHeader displaced(const SharedHeader& header, Axes axes);
SharedHeader renumbered(const SharedHeader& header);

}  // namespace voxmill
