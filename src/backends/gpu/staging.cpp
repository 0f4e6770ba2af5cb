#include "backends/gpu/staging.hpp"

#include <algorithm>
#include <thread>

#include "backends/cpu/simd/kernels.hpp"
#include "core/copy.hpp"
#include "core/grid.hpp"
#include "core/job.hpp"

namespace voxmill::gpu {
namespace {

std::int64_t most_blocks() {
  static const std::int64_t kMost =
      std::clamp<std::int64_t>(2 * std::thread::hardware_concurrency(), 8, 32);
  const Job* job = Job::current();
  return job != nullptr && job->memory
             ? std::clamp<std::int64_t>(*job->memory / 16 / Staging::kBlockBytes, 1, kMost)
             : kMost;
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

void Staging::copy(Driver::Queue queue, const Buffer& from, const Buffer& to) {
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
