#include "backends/gpu/gpu_device.hpp"

#include <cstring>
#include <utility>

#include "backends/gpu/binary_cache.hpp"
#include "backends/gpu/patterns.hpp"
#include "backends/gpu/source.hpp"
#include "backends/tally.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::gpu {
namespace {

constexpr std::size_t kMostWeightTables = 64;

}  // namespace

GpuDevice::GpuDevice(Place place, std::int64_t memory, std::unique_ptr<Driver> driver)
    : place_(place),
      driver_(std::move(driver)),
      limits_(driver_->limits()),
      pool_(
          to_text(place), memory, [this](std::size_t bytes) { return driver_->acquire(bytes); },
          [this](void* block, std::size_t /*bytes*/) { driver_->release(block); }) {}

// A block may be handed out while kernels still use it: the one queue keeps them in order.
Buffer GpuDevice::allocate(PixelType type, const Shape& shape) {
  return {pool_.allocate(checked_bytes(type, shape)), place_, type, shape, dense_strides(shape)};
}

bool GpuDevice::fuses(const pattern::Lines& lines, const Shape& shape) const {
  return can_march(lines, shape, limits_);
}

void GpuDevice::run(const Pass& pass) {
  std::visit([&](const auto& pattern) { gpu::run(*this, pass, pattern); }, pass.pattern);
}

void GpuDevice::submit(const Launch& launch) {
  driver_->launch(find_kernel(launch), launch.grid, launch.memories(), launch.arguments());
}

Driver::Kernel GpuDevice::find_kernel(const Launch& launch) {
  std::string key = launch.key();
  const std::lock_guard lock(mutex_);
  Driver::Kernel& kernel = kernels_[std::move(key)];
  if (kernel != nullptr) return kernel;

  const std::string source = launch.source(driver_->prelude());
  const std::string recipe = driver_->identity() + source;
  if (const std::optional<std::string> binary = find_binary(recipe)) {
    try {
      return kernel = driver_->load(*binary, launch.grid);
    } catch (const DeviceError&) {
      kernel = nullptr;  // Built again below.
    }
  }
  const Driver::Built built = driver_->build(source, launch.grid);
  ++tally.kernels_compiled;
  store_binary(recipe, built.binary);
  return kernel = built.kernel;
}

Buffer GpuDevice::upload_weights(PixelType type, std::span<const double> weights) {
  std::string bytes;
  append_floats(bytes, type, weights);
  const std::lock_guard lock(mutex_);
  if (const auto known = weights_.find(bytes); known != weights_.end()) return known->second;
  const Buffer host = allocate_host(PixelType::uint8, {1, 1, 1, std::ssize(bytes), 1});
  std::memcpy(host.address(), bytes.data(), bytes.size());
  const Buffer table = allocate(host.type, host.shape);
  copy(host, table);
  if (weights_.size() == kMostWeightTables) weights_.clear();
  return weights_[std::move(bytes)] = table;
}

}  // namespace voxmill::gpu
