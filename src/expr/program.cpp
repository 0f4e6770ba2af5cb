#include "voxmill/expr/program.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/key.hpp"

namespace voxmill::expr {

Index Program::reach() const {
  Index reach{};
  for (const Instruction& instruction : code) {
    if (instruction.op != Op::input) continue;
    for (const Axis axis : kAllAxes) {
      reach[axis] = std::max<std::int64_t>(reach[axis], std::abs(instruction.offset[axis]));
    }
  }
  return reach;
}

bool Program::uses(Op op) const {
  return std::ranges::any_of(code, [op](const Instruction& step) { return step.op == op; });
}

std::optional<int> Program::copied_input() const {
  if (code.size() != 1 || outputs.size() != 1) return std::nullopt;
  if (code[0].op != Op::input || code[0].offset != Offset{}) return std::nullopt;
  return static_cast<int>(code[0].immediate);
}

void Program::append_key(std::string& key) const {
  append_bytes(key, code.size(), outputs.size());
  for (const Instruction& step : code) {
    append_bytes(key, step.op, step.type);
    if (step.op == Op::input) append_bytes(key, step.offset);
    if (operand_count(step.op) > 0) {
      append_bytes(key, step.operands);
    } else if (step.op != Op::parameter) {
      append_bytes(key, step.immediate);
    }
  }
  for (const std::int32_t output : outputs) append_bytes(key, output);
}

Program identity(PixelType type) { return {{{.op = Op::input, .type = type}}, {0}}; }

}  // namespace voxmill::expr
