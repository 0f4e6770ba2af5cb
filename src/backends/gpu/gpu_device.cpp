#include "backends/gpu/gpu_device.hpp"

#include <fmt/format.h>

#include <cstring>
#include <map>
#include <utility>

#include "backends/gpu/binary_cache.hpp"
#include "backends/gpu/patterns.hpp"
#include "backends/gpu/raw_source.hpp"
#include "backends/gpu/source.hpp"
#include "backends/gpu/staging.hpp"
#include "backends/kernel_launch.hpp"
#include "backends/tally.hpp"
#include "core/job.hpp"
#include "core/key.hpp"
#include "core/os.hpp"
#include "core/pool.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::gpu {
namespace {

// No budget counts the tables that are kept. One that is larger than this is kept alone.
constexpr std::int64_t kMostTableBytes = 16 << 20;
constexpr std::size_t kMostTables = 64;

}  // namespace

struct GpuDevice::Shared {
  Shared(Place place, Card description, std::unique_ptr<Driver> opened)
      : card(std::move(description)),
        driver(std::move(opened)),
        pool(
            to_text(place), card.memory, card.memory / 8,
            [this](std::size_t bytes) { return driver->acquire(bytes); },
            [this](void* block, std::size_t /*bytes*/) { driver->release(block); }) {}

  Card card;
  std::unique_ptr<Driver> driver;
  Limits limits = driver->limits();
  Pool pool;
  Staging staging{*driver};
  std::mutex mutex;
  std::unordered_map<std::string, Driver::Kernel> kernels;
  std::map<int, std::unique_ptr<GpuDevice>> lanes;
};

GpuDevice::GpuDevice(Place place, const Card& card, std::unique_ptr<Driver> driver)
    : place_(place),
      owned_(std::make_unique<Shared>(place, card, std::move(driver))),
      shared_(*owned_) {}

GpuDevice::GpuDevice(Place place, Shared& shared)
    : place_(place), shared_(shared), queue_(driver().add_queue()) {}

GpuDevice::~GpuDevice() = default;

Driver& GpuDevice::driver() { return *shared_.driver; }

const Limits& GpuDevice::limits() const { return shared_.limits; }

Staging& GpuDevice::staging() { return shared_.staging; }

Hardware GpuDevice::hardware() const {
  return {shared_.card.is_gpu ? Hardware::Kind::gpu : Hardware::Kind::emulated, limits().units};
}

Device& GpuDevice::lane(int number) {
  const std::lock_guard lock(shared_.mutex);
  std::unique_ptr<GpuDevice>& lane = shared_.lanes[number];
  if (!lane) lane.reset(new GpuDevice(place_, shared_));
  return *lane;
}

std::int64_t GpuDevice::free_memory() {
  if (!shared_.card.is_gpu) return std::min(shared_.card.memory, os::free_memory() / 2);
  const std::optional<std::int64_t> bytes = driver().free_memory();
  return bytes ? *bytes + static_cast<std::int64_t>(shared_.pool.idle_bytes())
               : shared_.card.memory;
}

// A block may be handed out while kernels still use it: the queue keeps them in order.
Buffer GpuDevice::allocate(PixelType type, const Shape& shape) {
  return {shared_.pool.allocate(checked_bytes(type, shape), queue_), place_, type, shape,
          dense_strides(shape)};
}

void GpuDevice::copy(const Buffer& from, const Buffer& to) {
  const bool is_slight = !shared_.card.is_gpu || to.bytes() < Staging::kBlockBytes / 2;
  if (is_slight && from.is_dense() && to.is_dense()) return driver().copy(queue_, from, to);
  shared_.staging.copy(queue_, from, to);
}

bool GpuDevice::fuses(const pattern::Lines& lines, const Shape& shape) const {
  return can_march(lines, shape, limits());
}

void GpuDevice::run(const Pass& pass) {
  std::visit([&](const auto& pattern) { gpu::run(*this, pass, pattern); }, pass.pattern);
}

void GpuDevice::submit(const Launch& launch) {
  const Driver::Kernel kernel =
      find_kernel(launch.key(), launch.grid, [&] { return launch.source(driver().prelude()); });
  driver().launch(queue_, kernel, launch.grid, launch.memories(), launch.arguments());
}

void GpuDevice::run_kernel(const KernelLaunch& launch) {
  const KernelCode& code = launch.code;
  if (code.threads > limits().threads) {
    throw ValueError(fmt::format("{}: threads is {}, but {} takes at most {}", code.name,
                                 code.threads, to_text(place_), limits().threads));
  }
  for (const Buffer& buffer : launch.cleared) clear(buffer);
  if (launch.blocks() == 0) return;
  const Blocks grid{launch.blocks(), code.threads};
  // Registers are dealt out to four warps at a time.
  const Blocks padded{.threads = static_cast<int>(divide_up(code.threads, 128) * 128)};
  const Driver::Kernel kernel =
      find_kernel(code.digest, padded, [&] { return raw_source(code, driver().prelude()); });
  std::vector<void*> memories;
  memories.reserve(launch.arrays.size());
  for (const Buffer& array : launch.arrays) memories.push_back(array.memory.get());
  const std::vector<std::int64_t> words = launch.words();
  driver().launch(queue_, kernel, grid, memories,
                  {reinterpret_cast<const char*>(words.data()), words.size() * sizeof words[0]});
}

template <class Write>
Driver::Kernel GpuDevice::find_kernel(std::string key, const Blocks& grid, const Write& write) {
  const std::lock_guard lock(shared_.mutex);
  Driver::Kernel& kernel = shared_.kernels[std::move(key)];
  if (kernel != nullptr) return kernel;

  const Span span("compile");
  const std::string source = write();
  const std::string recipe = driver().identity() + source;
  if (const std::optional<std::string> binary = find_binary(recipe)) {
    try {
      return kernel = driver().load(*binary, grid);
    } catch (const DeviceError&) {
      kernel = nullptr;  // Built again below.
    }
  }
  const Driver::Built built = driver().build(source, grid);
  ++tally.kernels_compiled;
  store_binary(recipe, built.binary);
  return kernel = built.kernel;
}

Buffer GpuDevice::remembered(std::string key, const std::function<Buffer()>& make) {
  std::unique_lock lock(mutex_);
  if (const auto known = weights_.find(key); known != weights_.end()) return known->second;
  lock.unlock();
  Buffer table = make();
  lock.lock();
  std::int64_t bytes = table.bytes();
  for (const auto& [other, kept] : weights_) bytes += kept.bytes();
  if (weights_.size() >= kMostTables || bytes > kMostTableBytes) weights_.clear();
  return weights_[std::move(key)] = std::move(table);
}

Buffer GpuDevice::upload(PixelType type, std::span<const std::byte> samples) {
  std::string key(reinterpret_cast<const char*>(samples.data()), samples.size());
  append_bytes(key, type);
  return remembered(std::move(key), [&] {
    const Buffer host = allocate_host(type, {1, 1, 1, std::ssize(samples) / size_of(type), 1});
    std::memcpy(host.address(), samples.data(), samples.size());
    Buffer table = allocate(host.type, host.shape);
    copy(host, table);
    return table;
  });
}

Buffer GpuDevice::upload_weights(PixelType type, std::span<const double> weights) {
  std::string bytes;
  append_floats(bytes, type, weights);
  return upload(type, std::as_bytes(std::span(bytes)));
}

}  // namespace voxmill::gpu
