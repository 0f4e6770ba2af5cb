#pragma once

#include <span>

#include "voxmill/expr/value.hpp"

namespace voxmill::expr {

/// An instruction of a program as a value again; `earlier` are those of the instructions before it.
Value repeated(const Instruction& instruction, std::span<const Value> earlier);

/// The only output of `program`, with its integer arithmetic done in the smallest types that hold
/// it and without the tests for saturation that cannot succeed. Each sum widens its type, so that
/// of a few bytes would else be a saturating one of 64 bits.
Value narrowed(const Program& program);

}  // namespace voxmill::expr
