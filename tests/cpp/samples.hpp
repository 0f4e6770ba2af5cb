// Passes that reach every branch of the GPU's kernel files, small enough for Oclgrind.
#pragma once

#include <vector>

#include "backends/device.hpp"

namespace voxmill::test {

/// A file's share of them. Each goes through NVRTC, Oclgrind and every device.
struct Samples {
  using Make = std::vector<Pass> (*)();

  explicit Samples(Make make) { all().push_back(make); }

  static std::vector<Make>& all() {
    static std::vector<Make> makers;
    return makers;
  }
};

}  // namespace voxmill::test
