#pragma once

#include <cstdint>
#include <memory>

#include "backends/gpu/driver.hpp"
#include "backends/gpu/gpu.hpp"

namespace voxmill::gpu::cuda {

/// Throws `DeviceError` to say why there are none.
std::vector<Card> cards();
std::unique_ptr<Driver> open(int number);

/// `driver` came from `open`.
void order_stream_after(Driver& driver, std::uintptr_t consumer);

}  // namespace voxmill::gpu::cuda
