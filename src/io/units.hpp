// What programs call the units of length and time.
#pragma once

#include <string_view>

#include "voxmill/core/length.hpp"

namespace voxmill::io {

/// In one of our units; with none if `unit` is no known length.
Length length_in(double value, std::string_view unit);

/// 0 if `unit` is no known time, or the result is not a positive number.
double seconds_in(double value, std::string_view unit);

/// As OME spells it: "micrometer".
std::string_view long_name(Unit unit);

}  // namespace voxmill::io
