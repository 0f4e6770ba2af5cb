// Crofton's estimate of a surface: lines in many directions leave an object in proportion to it.
#pragma once

#include "filters/measure/space.hpp"
#include "voxmill/expr/program.hpp"

namespace voxmill::measuring {

/// The steps to a voxel's later neighbours along two or three axes: 4 or 13.
std::vector<expr::Offset> directions_in(const std::vector<Axis>& axes);

/// The area, or in two dimensions the length, that an exit in each direction stands for.
std::vector<double> exit_weights(const Space& space, const std::vector<Axis>& axes);

}  // namespace voxmill::measuring
