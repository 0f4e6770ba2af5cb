#pragma once

#include <string>

#include "voxmill/graph/image.hpp"

namespace voxmill {

/// What a file says beyond `ImageInfo`, in its format's own terms, and the grid that it says it of.
struct Header {
  std::string format;
  std::string text;
  Shape shape{};
  Geometry geometry;
};

}  // namespace voxmill
