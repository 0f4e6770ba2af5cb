#pragma once

#include <optional>

#include "backends/cpu/simd/kernels.hpp"

namespace voxmill::cpu {

/// One step for a program that only turns floats into order keys or back. Those are the hooks of
/// every order filter, and an operation at a time they would take longer than a small window does.
std::optional<Step> find_key_step(const expr::Program& program);

}  // namespace voxmill::cpu
