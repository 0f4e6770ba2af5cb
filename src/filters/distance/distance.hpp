#pragma once

#include <string_view>

#include "voxmill/filters/distance.hpp"

namespace voxmill {

/// `distance`, with errors that name `step`.
Image distance_for(std::string_view step, const Image& image, const DistanceOptions& options);

}  // namespace voxmill
