#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "expr/position_table.hpp"
#include "voxmill/expr/program.hpp"

namespace voxmill::expr {

/// Puts programs together, computing equal instructions once.
class Assembler {
 public:
  /// Gives the position of the value that an input instruction stands for.
  using Substitute = std::function<std::int32_t(const Instruction& input)>;

  /// The position of the instruction's value.
  std::int32_t add(const Instruction& instruction);
  /// Adds a whole program with its inputs replaced; returns the positions of its outputs.
  std::vector<std::int32_t> add(const Program& program, const Substitute& substitute);

  Program finish(std::vector<std::int32_t> outputs) &&;

 private:
  std::vector<Instruction> code_;
  PositionTable known_;
};

}  // namespace voxmill::expr
