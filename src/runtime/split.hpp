#pragma once

#include <utility>

#include "voxmill/graph/patterns.hpp"

namespace voxmill::runtime {

/// A filter of one term as two that give the same bits: all but its last axis, and then that axis.
std::pair<pattern::Lines, pattern::Lines> split_last_axis(const pattern::Lines& lines);

}  // namespace voxmill::runtime
