// How many steps of a stencil each kind of device takes in one pass.
#pragma once

#include <algorithm>
#include <optional>

#include "backends/device.hpp"

namespace voxmill {

/// How often `program` reads input `number`.
inline std::int64_t count_taps(const expr::Program& program, std::uint64_t number) {
  return std::ranges::count_if(program.code, [&](const expr::Instruction& step) {
    return step.op == expr::Op::input && step.immediate == number;
  });
}

/// The input whose neighbours a march can hold: the only one that is read at offsets, and those
/// short. Nothing if there is none such.
inline std::optional<std::uint64_t> marched_input(const expr::Program& program) {
  const Index reach = program.reach();
  if (reach[kT] > 0 || reach[kC] > 0 || std::ranges::max(reach) > 2) return std::nullopt;
  std::optional<std::uint64_t> found;
  for (const expr::Instruction& step : program.code) {
    if (step.op != expr::Op::input || step.offset == expr::Offset{}) continue;
    if (found.value_or(step.immediate) != step.immediate) return std::nullopt;
    found = step.immediate;
  }
  return found.value_or(0);
}

/// Each further step saves a trip through memory, and repeats more work around every tile. That
/// pays while the program is short, and on a GPU while the windows of all steps fit in registers.
inline int steps_in_a_pass(const expr::Program& program, Hardware::Kind kind) {
  const Index reach = program.reach();
  const auto radius = static_cast<int>(std::max<std::int64_t>(std::ranges::max(reach), 1));
  const bool is_flat = reach[kZ] == 0;
  const std::size_t size = program.code.size();
  if (kind == Hardware::Kind::cpu) return std::max((is_flat ? 12 : size <= 64 ? 4 : 2) / radius, 1);
  if (marched_input(program) != 0U || size > 256) return 1;
  if (is_flat) return size <= 128 ? 4 : 2;
  const std::int64_t taps = count_taps(program, 0);
  return size > 128 || radius > 1 || taps > 19 ? 1 : taps > 7 ? 2 : 3;
}

}  // namespace voxmill
