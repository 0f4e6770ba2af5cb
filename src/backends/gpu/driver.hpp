// What CUDA and OpenCL each provide: memory, queues and a compiler.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "voxmill/core/buffer.hpp"

namespace voxmill::gpu {

struct Limits {
  /// Multiprocessors.
  int units = 1;
  /// Of one block; a power of two.
  int threads = 256;
  int local_bytes = 32768;
};

/// The least that the kernels need.
inline constexpr Limits kLeastLimits{};

inline constexpr int kRegistersPerUnit = 65536;

struct Blocks {
  std::int64_t blocks = 1;
  int threads = 256;
  int local_bytes = 0;
  /// How many blocks should fit on a multiprocessor at once; bounds a thread's registers.
  int resident_blocks = 1;

  int most_registers() const {
    return std::min(kRegistersPerUnit / threads / resident_blocks / 8 * 8, 255);
  }
};

class Driver {
 public:
  /// A kernel that is ready to launch; it lives as long as the process.
  using Kernel = void*;
  /// Null is the main queue. Others live as long as the process.
  using Queue = void*;
  using Event = void*;

  struct Built {
    Kernel kernel;
    std::string binary;
  };

  virtual ~Driver() = default;

  virtual Limits limits() const = 0;
  /// The name of the kernel file that defines the dialect.
  virtual std::string_view prelude() const = 0;
  /// All that a binary depends on besides its source: the compiler, its options and the device.
  virtual std::string identity() const = 0;
  virtual Built build(const std::string& source, const Blocks& grid) = 0;
  /// Throws `DeviceError` if the binary does not suit.
  virtual Kernel load(const std::string& binary, const Blocks& grid) = 0;
  /// Passes each of `memories` and then `arguments`, as one struct.
  virtual void launch(Queue queue, Kernel kernel, const Blocks& grid,
                      std::span<void* const> memories, std::string_view arguments) = 0;

  /// Null when the memory is full.
  virtual void* acquire(std::size_t bytes) = 0;
  virtual void release(void* memory) = 0;
  /// Nothing where the driver does not say.
  virtual std::optional<std::int64_t> free_memory() = 0;
  /// Host memory that the device reaches directly; it is never released.
  virtual void* pin(std::size_t bytes) = 0;

  virtual Queue add_queue() = 0;
  /// Both are dense, and one is on the host. Returns when it is done.
  virtual void copy(Queue queue, const Buffer& from, const Buffer& to) = 0;
  /// The same without waiting. `done`, which is null or an earlier event, becomes the copy's end.
  virtual void start_copy(Queue queue, const Buffer& from, const Buffer& to, Event& done) = 0;
  virtual void wait(Event event) = 0;
  virtual void clear(Queue queue, const Buffer& buffer) = 0;
  virtual void synchronize(Queue queue) = 0;
};

}  // namespace voxmill::gpu
