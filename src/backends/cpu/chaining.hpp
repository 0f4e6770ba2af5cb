// From an expression's instructions to the steps that the kernels run.
#pragma once

#include <span>
#include <vector>

#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {

/// The steps that compute `values`, which are positions in `program.code` that have operands. Runs
/// of float arithmetic become chains, which store only the values that are needed again.
std::vector<Step> make_steps(const expr::Program& program, std::span<const std::int32_t> values);

}  // namespace voxmill::cpu
