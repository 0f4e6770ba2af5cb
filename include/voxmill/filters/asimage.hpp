// Images from arrays in memory, and changes to what an image says about itself.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "voxmill/core/buffer.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

/// Replaces what a file says about its pixels, or says it for an array.
struct Description {
  /// One letter of tzyxc for each axis, in the data's own order, such as "czyx".
  std::optional<std::string> axes;
  /// One value, or one for each spatial axis in the order zyx. A bare number is in `unit`.
  std::optional<Lengths> spacing;
  /// The default is the image's unit, or millimetres if it has none but gets a spacing or affine.
  std::optional<Unit> unit;
  std::optional<Affine> affine;
  /// Takes the geometry of this image, which has the same spatial shape.
  std::optional<Image> like;
  std::optional<bool> labels;
};

/// Applies `description`. Messages begin with `step`.
Image describe(std::string_view step, const Image& image, const Description& description);

/// Somebody else's samples.
struct Array {
  const void* data = nullptr;
  PixelType type = PixelType::uint8;
  std::vector<std::int64_t> shape;
  /// In samples; none for a dense array with its last axis fastest.
  std::vector<std::int64_t> strides;
  Place place;
  /// Held for as long as an image borrows the samples.
  std::shared_ptr<const void> owner;
};

enum class Copy : bool { no, yes };

/// An image of a snapshot of `array`, or with `Copy::no` of the array itself, which must then not
/// change. Without `axes`, an array of rank 1 to 3 is spatial and a higher rank is refused.
Image asimage(const Array& array, const Description& description = {}, Copy copy = Copy::yes);

}  // namespace voxmill
