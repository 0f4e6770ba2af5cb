// For patterns that take one channel after another.
#pragma once

#include <utility>

#include "backends/cpu/routine.hpp"

namespace voxmill::cpu {

/// The load hook over time point `t` of the domain, with the channels along t.
inline std::pair<Hook, Box> channels_as_frames(const Pass& pass, std::int64_t t) {
  Hook load = pass.load;
  Box frame{{t, 0, 0, 0, 0}, pass.domain.shape};
  frame.shape[kT] = 1;
  for (Buffer& input : load.inputs) {
    input = input.crop(frame);
    std::swap(input.shape[kT], input.shape[kC]);
    std::swap(input.strides[kT], input.strides[kC]);
  }
  for (expr::Instruction& instruction : load.program.code) {
    std::uint64_t& axis = instruction.immediate;
    if (instruction.op == expr::Op::index && (axis == kT || axis == kC)) axis = kT + kC - axis;
  }
  frame.start = pass.domain.start;
  frame.start[kT] += t;
  std::swap(frame.start[kT], frame.start[kC]);
  std::swap(frame.shape[kT], frame.shape[kC]);
  return {std::move(load), frame};
}

}  // namespace voxmill::cpu
