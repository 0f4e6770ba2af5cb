#pragma once

#include <memory>

#include "backends/gpu/driver.hpp"
#include "backends/gpu/gpu.hpp"

namespace voxmill::gpu::opencl {

/// The devices of every platform, GPUs first. Throws `DeviceError` to say why there are none.
std::vector<Card> cards();
std::unique_ptr<Driver> open(int number);

}  // namespace voxmill::gpu::opencl
