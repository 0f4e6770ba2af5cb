// The weights of a kernel as an argument.
#pragma once

#include "filters/converter.hpp"
#include "voxmill/filters/features.hpp"

namespace voxmill {

inline constexpr std::int64_t kMostCoefficients = std::int64_t{1} << 24;

VOXMILL_CONVERTER(Coefficients);

}  // namespace voxmill
