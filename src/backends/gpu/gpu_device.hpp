#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

#include "backends/device.hpp"
#include "backends/gpu/driver.hpp"
#include "backends/gpu/gpu.hpp"
#include "backends/gpu/launch.hpp"
#include "core/pool.hpp"

namespace voxmill::gpu {

/// The patterns on one CUDA or OpenCL device. It must outlive its buffers.
class GpuDevice final : public Device {
 public:
  GpuDevice(Place place, std::int64_t memory, std::unique_ptr<Driver> driver);

  Place place() const override { return place_; }
  std::int64_t free_memory() override { return survey(place_.backend).cards[place_.number].memory; }
  Buffer allocate(PixelType type, const Shape& shape) override;
  void copy(const Buffer& from, const Buffer& to) override { driver_->copy(from, to); }
  bool fuses(const pattern::Lines& lines, const Shape& shape) const override;
  void run(const Pass& pass) override;
  void synchronize() override { driver_->synchronize(); }

  Driver& driver() { return *driver_; }
  const Limits& limits() const { return limits_; }
  /// Queues the kernel, which is compiled only if neither this process nor the disk has it.
  void submit(const Launch& launch);
  /// The weights on the device, as the float type `type`. Recent ones are not uploaded again.
  Buffer upload_weights(PixelType type, std::span<const double> weights);

 private:
  Driver::Kernel find_kernel(const Launch& launch);

  Place place_;
  std::unique_ptr<Driver> driver_;
  Limits limits_;
  Pool pool_;
  std::mutex mutex_;
  std::unordered_map<std::string, Driver::Kernel> kernels_;
  std::unordered_map<std::string, Buffer> weights_;
};

}  // namespace voxmill::gpu
