#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

#include "backends/device.hpp"
#include "backends/gpu/driver.hpp"
#include "backends/gpu/gpu.hpp"
#include "backends/gpu/launch.hpp"

namespace voxmill::gpu {

class Staging;

/// The patterns on one queue of a CUDA or OpenCL device. It must outlive its buffers.
class GpuDevice final : public Device {
 public:
  /// The main queue, which owns the lanes.
  GpuDevice(Place place, const Card& card, std::unique_ptr<Driver> driver);
  ~GpuDevice() override;

  Place place() const override { return place_; }
  Hardware hardware() const override;
  Device& lane(int number) override;
  std::int64_t free_memory() override;
  Buffer allocate(PixelType type, const Shape& shape) override;
  void copy(const Buffer& from, const Buffer& to) override;
  bool fuses(const pattern::Lines& lines, const Shape& shape) const override;
  void run(const Pass& pass) override;
  void run_kernel(const KernelLaunch& launch) override;
  void synchronize() override { driver().synchronize(queue_); }

  Driver& driver();
  const Limits& limits() const;
  Staging& staging();
  /// Queues the kernel, which is compiled only if neither this process nor the disk has it.
  void submit(const Launch& launch);
  void clear(const Buffer& buffer) { driver().clear(queue_, buffer); }
  /// Samples of `type` on the device, along x. Recent ones are not uploaded again.
  Buffer upload(PixelType type, std::span<const std::byte> samples);
  /// The same for weights, as the float type `type`.
  Buffer upload_weights(PixelType type, std::span<const double> weights);
  /// What `make` gave for this key. It is called again only if that was long ago.
  Buffer remembered(std::string key, const std::function<Buffer()>& make);

 private:
  struct Shared;

  GpuDevice(Place place, Shared& shared);
  /// `write` gives the source, which is needed only the first time.
  template <class Write>
  Driver::Kernel find_kernel(std::string key, const Blocks& grid, const Write& write);

  Place place_;
  std::unique_ptr<Shared> owned_;
  Shared& shared_;
  Driver::Queue queue_ = nullptr;
  std::mutex mutex_;
  std::unordered_map<std::string, Buffer> weights_;
};

}  // namespace voxmill::gpu
