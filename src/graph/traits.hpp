// What the runtime knows of any pattern.
#pragma once

#include "voxmill/graph/patterns.hpp"

namespace voxmill::pattern {

/// `operations` leaves out those of the load program.
Traits traits_of(const Pattern& pattern, const expr::Program& load);

/// "radius z=1 y=2 x=2".
std::string describe_reach(const Index& reach);

}  // namespace voxmill::pattern
