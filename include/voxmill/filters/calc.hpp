#pragma once

#include <map>
#include <string>

#include "voxmill/filters/operand.hpp"

namespace voxmill {

using NamedOperands = std::map<std::string, Operand, std::less<>>;

/// Evaluates a Python-like expression at every voxel:
///
///   calc("where(a > 100, sqrt(a - b), 0)", {{"a", image}, {"b", 12.5}})
///
/// Its operators and functions are the steps of arithmetic.hpp, logic.hpp and maths.hpp, and give
/// the same results; docs/types.md has the grammar. Refuses an operand that is not used, more than
/// 10,000 bytes and more than 100 levels of nesting.
Image calc(const std::string& expression, const NamedOperands& operands);

}  // namespace voxmill
