// Where work runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "voxmill/core/buffer.hpp"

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

/// Chooses the device for the calling thread while it lives: "cpu", "cuda:N", "opencl:N" or "auto".
/// Without one, `VOXMILL_DEVICE` chooses, and then "auto": the GPU that holds the data, or one that
/// repays transfer and start-up, else the CPU. An unknown or missing device is a `ValueError`.
class Use {
 public:
  explicit Use(std::string_view device);
  ~Use();
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;

 private:
  std::optional<std::string> previous_;
};

/// Waits until every device has finished its work.
void synchronize();

/// Orders the CUDA stream `consumer`, numbered as in DLPack, after the work queued on `place`.
/// Voxmill's own work runs on the legacy default stream, number 1.
void order_stream_after(Place place, std::uintptr_t consumer);

}  // namespace voxmill
