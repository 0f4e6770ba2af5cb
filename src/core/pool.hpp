#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace voxmill {

/// Hands out blocks of memory and keeps those that come back, since fresh pages and device
/// allocations cost more than most filters. It must outlive its blocks, so it is never destroyed.
class Pool {
 public:
  /// Returns null when the memory is full.
  using Acquire = std::function<void*(std::size_t bytes)>;
  using Release = std::function<void(void* block, std::size_t bytes)>;

  /// `capacity` is the memory's size, of which idle blocks take at most an eighth.
  Pool(std::string name, std::size_t capacity, Acquire acquire, Release release);

  /// Throws `MemoryError`.
  std::shared_ptr<void> allocate(std::size_t bytes);

 private:
  struct Block {
    void* address;
    std::size_t bytes;
  };

  void* take_idle(std::size_t bytes);
  void give_back(Block block);
  void trim(std::size_t limit);

  std::string name_;
  std::size_t capacity_;
  Acquire acquire_;
  Release release_;
  std::mutex mutex_;
  std::vector<Block> idle_;  // Oldest first.
  std::size_t idle_bytes_ = 0;
};

}  // namespace voxmill
