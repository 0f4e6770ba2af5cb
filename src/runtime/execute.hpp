#pragma once

#include <vector>

#include "runtime/plan.hpp"

namespace voxmill::runtime {

struct Computed {
  Buffer buffer;
  /// Whether the plan allocated exactly this buffer, and nothing else refers to it.
  bool is_fresh = false;
};

/// Runs the plan and gives its outputs. One that needs no pass stays where it is.
std::vector<Computed> execute(Plan plan, Device& device);

/// Whether the stage's pass would only repeat its input, so that it is skipped.
bool is_alias(const Plan& plan, const Stage& stage);

}  // namespace voxmill::runtime
