// For programs that fetch pixels before the work begins, as ITK's pipeline does.
#pragma once

#include <optional>

#include "voxmill/graph/image.hpp"

namespace voxmill {

/// The box of `input` outside which nothing is read when all of `output` is computed; none if it is
/// not read at all. Waits for what `compute` started on the way.
std::optional<Box> needed_box(const Image& output, const Image& input);

}  // namespace voxmill
