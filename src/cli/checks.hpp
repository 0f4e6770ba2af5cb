// The work that `voxmill selftest` gives to each device.
#pragma once

#include <string_view>
#include <vector>

#include "voxmill/core/buffer.hpp"

namespace voxmill::cli {

struct Check {
  using Results = std::vector<Buffer>;

  std::string_view name;
  /// Runs under the settings in force, and gives dense buffers.
  Results (*run)();
  /// What gives the right results on the CPU, if not `run` itself.
  Results (*reference)() = nullptr;
};

/// Between them they use every pattern and border, tiles and a stream.
const std::vector<Check>& checks();

}  // namespace voxmill::cli
