#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "voxmill/core/geometry.hpp"
#include "voxmill/core/pixel_type.hpp"
#include "voxmill/core/shape.hpp"

namespace voxmill {

struct Header;

/// All that is known about an image without its pixels.
struct ImageInfo {
  PixelType type = PixelType::uint8;
  /// 1 along the axes that are not in `axes`.
  Shape shape = kOneSample;
  Axes axes;
  Geometry geometry;
  /// Whether the values name objects rather than measure something.
  bool labels = false;
  /// The file that the image descends from, for messages; may be empty.
  std::string name;
  /// What that file says besides, for a file of its format to say again; may be null.
  std::shared_ptr<const Header> header;
};

struct Node;

/// An immutable, lazy image: a recipe that runs when its pixels are asked for. Copies are cheap.
class Image {
 public:
  explicit Image(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  const ImageInfo& info() const;
  PixelType dtype() const { return info().type; }
  Axes axes() const { return info().axes; }
  const Geometry& geometry() const { return info().geometry; }
  /// The length of each of `axes()`.
  std::vector<std::int64_t> shape() const;

  const std::shared_ptr<const Node>& node() const { return node_; }

 private:
  std::shared_ptr<const Node> node_;
};

}  // namespace voxmill
