// Parts of images. No samples are copied, only the part is computed, and each voxel stays where it
// was in the world.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "voxmill/graph/image.hpp"

namespace voxmill {

/// Python's `start:stop:step`. Negative positions count from the end, positions past either end
/// are clipped, and a negative step runs backwards.
struct Range {
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::int64_t step = 1;
};

/// A range keeps its axis; a single position drops it.
using Subscript = std::variant<Range, std::int64_t>;

/// Applies one subscript to each of the image's leading axes, and keeps the others whole. Refuses
/// a position outside the image and a step of 0.
Image slice(const Image& image, const std::vector<Subscript>& subscripts);

struct SelectOptions {
  std::optional<int> t;
  std::optional<int> z;
  std::optional<int> y;
  std::optional<int> x;
  std::optional<int> c;
};

/// Takes one position along each named axis and drops those axes: `select(image, {.c = 0})`.
Image select(const Image& image, const SelectOptions& options);

}  // namespace voxmill
