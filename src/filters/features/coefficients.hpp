// The weights of a kernel as an argument.
#pragma once

#include "filters/converter.hpp"
#include "voxmill/filters/features.hpp"

namespace voxmill {

VOXMILL_CONVERTER(Coefficients);

}  // namespace voxmill
