// Which box of its inputs each stage needs.
#pragma once

#include "runtime/plan.hpp"

namespace voxmill::runtime {

/// From the boxes of the outputs, sets every other stage's box and each pass's domain and offset.
void propagate_regions(Plan& plan);

/// What `stage` reads of its input number `k`, whose whole shape is `shape`.
Box input_box(const Stage& stage, std::size_t k, const Shape& shape);

}  // namespace voxmill::runtime
