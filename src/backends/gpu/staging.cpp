#include "backends/gpu/staging.hpp"

#include <algorithm>
#include <thread>

#include "backends/cpu/simd/kernels.hpp"
#include "core/copy.hpp"
#include "core/grid.hpp"
#include "core/job.hpp"

namespace voxmill::gpu {
namespace {

// `bytes`, or this job's share for pinned memory if that is less.
std::int64_t within_budget(std::int64_t bytes) {
  const Job* job = Job::current();
  return job != nullptr && job->memory ? std::min(*job->memory / 16, bytes) : bytes;
}

std::int64_t most_blocks() {
  static const std::int64_t kMost =
      std::clamp<std::int64_t>(2 * std::thread::hardware_concurrency(), 8, 32);
  return std::max<std::int64_t>(within_budget(kMost * Staging::kBlockBytes) / Staging::kBlockBytes,
                                1);
}

// The device reads lines that are in a core's cache slowly, and ordinary stores first read their
// lines.
void copy_past_caches(const Buffer& from, const Buffer& to) {
  copy_samples_serially(from, to, cpu::stream_copy);
  cpu::finish_streaming();
}

}  // namespace

Staging::Block Staging::take() {
  std::unique_lock lock(mutex_);
  if (count_ < most_blocks()) {
    const Block block{driver_.pin(kBlockBytes)};
    ++count_;
    return block;
  }
  changed_.wait(lock, [&] { return !idle_.empty(); });
  const Block block = idle_.front();
  idle_.pop_front();
  return block;
}

void Staging::give_back(const Block& block) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(block);
  changed_.notify_one();
}

struct Staging::Loan {
  void operator()(void* memory) const {
    const std::lock_guard lock(owner->mutex_);
    owner->spare_.emplace(bytes, memory);
  }

  Staging* owner;
  std::int64_t bytes;
};

std::optional<Buffer> Staging::lend(PixelType type, const Shape& shape) {
  constexpr std::int64_t kMostLendable = 256 << 20;
  const std::int64_t bytes = checked_bytes(type, shape);
  if (bytes < kBlockBytes / 2) return std::nullopt;
  const std::lock_guard lock(mutex_);
  auto spare = spare_.lower_bound(bytes);
  if (spare == spare_.end()) {
    if (lendable_bytes_ + bytes > within_budget(kMostLendable)) return std::nullopt;
    spare = spare_.emplace(bytes, driver_.pin(bytes));
    lendable_bytes_ += bytes;
  }
  const auto block = spare_.extract(spare);
  return Buffer{{block.mapped(), Loan{this, block.key()}}, {}, type, shape, dense_strides(shape)};
}

void Staging::copy(Driver::Queue queue, const Buffer& from, const Buffer& to) {
  if (const Loan* loan = std::get_deleter<Loan>(to.memory);
      loan != nullptr && loan->owner == this && to.is_dense())
    return driver_.copy(queue, from, to);
  const bool uploads = from.place.is_host();
  // One thread waits for the kernels, rather than all.
  if (!uploads) driver_.synchronize(queue);
  // Each piece costs some calls to the driver, which takes them one at a time.
  const std::int64_t bytes = std::clamp(to.bytes() / 10, kBlockBytes / 8, kBlockBytes);
  const Grid pieces({{}, to.shape}, leading_part(to.shape, bytes / size_of(to.type)));
  in_parallel(pieces.count(), [&](std::int64_t k) {
    const Box piece = pieces[k];
    Block block = take();
    const std::shared_ptr<void> loan(block.memory, [&](void* /*memory*/) { give_back(block); });
    const Buffer pinned{loan, {}, to.type, piece.shape, dense_strides(piece.shape)};
    if (block.event != nullptr) driver_.wait(block.event);
    if (uploads) {
      copy_past_caches(from.crop(piece), pinned);
      driver_.start_copy(queue, pinned, to.crop(piece), block.event);
    } else {
      driver_.start_copy(queue, from.crop(piece), pinned, block.event);
      driver_.wait(block.event);
      copy_past_caches(pinned, to.crop(piece));
    }
  });
}

}  // namespace voxmill::gpu
