// For an operator's later launches, which read no input: other images and steps reuse their
// kernels.
#pragma once

#include "backends/device.hpp"
#include "voxmill/expr/value.hpp"

namespace voxmill::gpu {

inline Hook no_hook() {
  static const expr::Program nothing = expr::compile(expr::constant(PixelType::uint32, 0));
  return {nothing};
}

/// Over the same domain, with no hooks and no output.
inline Pass without_hooks(const Pass& pass) {
  return {.domain = pass.domain,
          .load = no_hook(),
          .offset = pass.offset,
          .output = {.shape = kOneSample, .offset = pass.output.offset}};
}

}  // namespace voxmill::gpu
