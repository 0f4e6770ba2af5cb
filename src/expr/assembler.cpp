#include "expr/assembler.hpp"

#include <utility>

namespace voxmill::expr {
namespace {

std::uint64_t hash_of(const Instruction& instruction) {
  std::uint64_t hash = instruction.immediate * 31 + static_cast<std::uint64_t>(instruction.op);
  for (const std::int32_t operand : instruction.operands) hash = hash * 8191 + operand;
  for (const std::int32_t step : instruction.offset) hash = hash * 127 + step;
  return hash;
}

}  // namespace

std::int32_t Assembler::add(const Instruction& instruction) {
  const auto next = static_cast<std::int32_t>(code_.size());
  // Two parameters stay apart even when equal, or the kernel would depend on their values.
  if (instruction.op != Op::parameter) {
    const std::int32_t position =
        known_.find_or_add(hash_of(instruction), next,
                           [&](std::int32_t other) { return code_[other] == instruction; });
    if (position != next) return position;
  }
  if (code_.empty()) code_.reserve(8);
  code_.push_back(instruction);
  return next;
}

std::vector<std::int32_t> Assembler::add(const Program& program, const Substitute& substitute) {
  std::vector<std::int32_t> positions;
  positions.reserve(program.code.size());
  for (Instruction instruction : program.code) {
    for (int k = 0; k < operand_count(instruction.op); ++k) {
      instruction.operands[k] = positions[instruction.operands[k]];
    }
    positions.push_back(instruction.op == Op::input ? substitute(instruction) : add(instruction));
  }
  std::vector<std::int32_t> outputs = program.outputs;
  for (std::int32_t& output : outputs) output = positions[output];
  return outputs;
}

Program Assembler::finish(std::vector<std::int32_t> outputs) && {
  return {std::move(code_), std::move(outputs)};
}

}  // namespace voxmill::expr
