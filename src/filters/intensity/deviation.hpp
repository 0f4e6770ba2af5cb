#pragma once

#include <optional>
#include <string_view>

#include "voxmill/graph/image.hpp"

namespace voxmill::intensity {

/// The float64 mean and standard deviation of each group.
struct Deviation {
  Image mean;
  Image std;
};

/// For a float32 image, to its precision. It takes one pass, where exact sums take three.
Deviation deviation_of(std::string_view step, const Image& image, const std::optional<Axes>& axes);

}  // namespace voxmill::intensity
