// Where work runs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "voxmill/core/buffer.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill {

struct DeviceInfo {
  /// "cpu", "cuda:0" or "opencl:1"; just "cuda" or "opencl" for a back end with no device.
  std::string name;
  /// What the hardware is or, when it is not `available`, why not.
  std::string description;
  bool available = false;
  /// Bytes.
  std::int64_t memory = 0;
};

/// Every device, and every back end that is off. Starts the drivers.
std::vector<DeviceInfo> devices();

/// Waits until all that `compute` started is done and every device is idle. Throws the first
/// failure of such work that no use of its images has thrown yet.
void synchronize();

/// Orders the CUDA stream `consumer`, numbered as in DLPack, after the work queued on `place`.
/// Voxmill's own work runs on the legacy default stream, number 1.
void order_stream_after(Place place, std::uintptr_t consumer);

}  // namespace voxmill
