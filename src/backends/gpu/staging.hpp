#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "backends/gpu/driver.hpp"

namespace voxmill::gpu {

/// Copies between a device and ordinary memory, at the speed of the bus: all cores move pieces
/// through a ring of pinned blocks while the device takes or fills the others. Pinning the memory
/// itself would take longer. Any thread may call it.
class Staging {
 public:
  static constexpr std::int64_t kBlockBytes = 2 << 20;

  explicit Staging(Driver& driver) : driver_(driver) {}

  /// The device's buffer is dense. The host's has any strides, and is free to use on return.
  void copy(Driver::Queue queue, const Buffer& from, const Buffer& to);

  /// A dense host buffer that `copy` fills without the host's help, if one of a few is free. That
  /// repays its pinning only where it is used again and again.
  std::optional<Buffer> lend(PixelType type, const Shape& shape);

 private:
  struct Loan;
  struct Block {
    void* memory = nullptr;
    /// Of the last copy that used it.
    Driver::Event event = nullptr;
  };

  Block take();
  void give_back(const Block& block);

  Driver& driver_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Block> idle_;  // Oldest first.
  std::int64_t count_ = 0;
  /// To lend, by size.
  std::multimap<std::int64_t, void*> spare_;
  std::int64_t lendable_bytes_ = 0;
};

}  // namespace voxmill::gpu
