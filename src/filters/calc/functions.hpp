// What the names in an expression stand for.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "voxmill/filters/operand.hpp"

namespace voxmill::calculator {

/// pi, e, inf, nan, True or False.
std::optional<Operand> named_constant(std::string_view name);

/// Calls a per-voxel step, or converts to the pixel type of that name. A step on numbers alone
/// gives a number, which unlike an image will not widen the type of what it is combined with.
Operand call(std::string_view function, const std::vector<Operand>& operands);

}  // namespace voxmill::calculator
