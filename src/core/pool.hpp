#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace voxmill {

/// Hands out blocks of memory and keeps those that come back, since fresh pages and device
/// allocations cost more than most filters. It must outlive its blocks, so it is never destroyed.
///
/// Under a job's budget, idle blocks make way for new ones.
class Pool {
 public:
  /// Returns null when the memory is full.
  using Acquire = std::function<void*(std::size_t bytes)>;
  using Release = std::function<void(void* block, std::size_t bytes)>;

  /// `capacity` is the memory's size.
  Pool(std::string name, std::size_t capacity, std::size_t most_idle, Acquire acquire,
       Release release);

  /// A block is reused only for the same `queue`, whose earlier work may not have finished with it.
  /// Throws `MemoryError`.
  std::shared_ptr<void> allocate(std::size_t bytes, const void* queue = nullptr);

  std::size_t idle_bytes();

  /// Whether the memory is a block of some pool, and so not borrowed.
  static bool gave(const std::shared_ptr<void>& memory);

 private:
  struct Block {
    void* address;
    std::size_t bytes;
    const void* queue;
    bool is_budgeted;
  };

  struct Return {
    Pool* pool;
    Block block;

    void operator()(void* /*address*/) const { pool->give_back(block); }
  };

  void* take_idle(const Block& wanted);
  void give_back(const Block& block);
  void trim(std::size_t limit);

  std::string name_;
  std::size_t capacity_;
  std::size_t most_idle_;
  Acquire acquire_;
  Release release_;
  std::mutex mutex_;
  std::vector<Block> idle_;  // Oldest first.
  std::size_t idle_bytes_ = 0;
  /// In use by jobs that have a budget.
  std::atomic<std::size_t> budgeted_bytes_ = 0;
};

}  // namespace voxmill
