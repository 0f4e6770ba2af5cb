#pragma once

#include "filters/declare.hpp"

namespace voxmill {

/// Whether the step's result is `Columns`, which its call computes at once.
inline bool gives_table(const Step& step) { return step.python_type == kPythonType<Columns>; }

}  // namespace voxmill
