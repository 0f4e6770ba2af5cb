// The cheap exponential of backends/falloff.inc, as filters see it.
#pragma once

#include "voxmill/expr/value.hpp"

namespace voxmill::denoising {

inline constexpr const char* kTopic = "Denoising";

/// A weight of the float `type` is 2 exp(-depth * x), for x from 0 to 1/2. There it reaches 0.
double falloff_depth(PixelType type);

/// That weight for any x that is not negative; NaN gives 0.
expr::Value falloff(const expr::Value& x);

}  // namespace voxmill::denoising
