#include "core/pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/job.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill {
namespace {

constexpr std::size_t kMostIdleBlocks = 256;

// Sixteen sizes to an octave, so that images of nearly one size share blocks.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 16, 512);
  return std::max<std::size_t>((bytes + step - 1) / step, 1) * step;
}

}  // namespace

Pool::Pool(std::string name, std::size_t capacity, std::size_t most_idle, Acquire acquire,
           Release release)
    : name_(std::move(name)),
      capacity_(capacity),
      most_idle_(most_idle),
      acquire_(std::move(acquire)),
      release_(std::move(release)) {
  idle_.reserve(kMostIdleBlocks + 1);
}

std::shared_ptr<void> Pool::allocate(std::size_t bytes, const void* queue) {
  const std::size_t size = size_class(bytes);
  const std::size_t budget = Job::current() != nullptr ? Job::current()->memory.value_or(0) : 0;
  Block block{nullptr, size, queue, budget > 0};
  void*& address = block.address = take_idle(block);
  if (address == nullptr && bytes <= capacity_) {
    if (budget > 0) trim(budget / 8 * 7 - std::min(budget / 8 * 7, budgeted_bytes_ + size));
    address = acquire_(size);
    if (address == nullptr) {
      trim(0);
      address = acquire_(size);
    }
  }
  if (address == nullptr) {
    throw MemoryError(fmt::format("{} has no room for {:.4g} GB more; its memory is {:.4g} GB",
                                  name_, static_cast<double>(bytes) / 1e9,
                                  static_cast<double>(capacity_) / 1e9));
  }
  if (block.is_budgeted) budgeted_bytes_ += size;
  return {address, Return{this, block}};
}

bool Pool::gave(const std::shared_ptr<void>& memory) {
  return std::get_deleter<Return>(memory) != nullptr;
}

std::size_t Pool::idle_bytes() {
  const std::lock_guard lock(mutex_);
  return idle_bytes_;
}

void* Pool::take_idle(const Block& wanted) {
  const std::lock_guard lock(mutex_);
  // The newest is the likeliest to be in a cache still.
  const auto found = std::find_if(idle_.rbegin(), idle_.rend(), [&](const Block& block) {
    return block.bytes == wanted.bytes && block.queue == wanted.queue;
  });
  if (found == idle_.rend()) return nullptr;
  void* const address = found->address;
  idle_bytes_ -= wanted.bytes;
  idle_.erase(std::next(found).base());
  return address;
}

void Pool::give_back(const Block& block) {
  if (block.is_budgeted) budgeted_bytes_ -= block.bytes;
  std::unique_lock lock(mutex_);
  idle_.push_back(block);
  idle_bytes_ += block.bytes;
  if (idle_bytes_ <= most_idle_ && idle_.size() <= kMostIdleBlocks) return;
  lock.unlock();
  trim(most_idle_);
}

void Pool::trim(std::size_t limit) {
  const std::lock_guard lock(mutex_);
  while (idle_bytes_ > limit || idle_.size() > kMostIdleBlocks) {
    release_(idle_.front().address, idle_.front().bytes);
    idle_bytes_ -= idle_.front().bytes;
    idle_.erase(idle_.begin());
  }
}

}  // namespace voxmill
