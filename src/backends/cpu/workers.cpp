#include "backends/cpu/workers.hpp"

#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cstring>

#include "backends/cpu/cpu.hpp"
#include "backends/cpu/simd/kernels.hpp"
#include "core/copy.hpp"
#include "core/job.hpp"

namespace voxmill::cpu {

int thread_count() { return tbb::this_task_arena::max_concurrency(); }

std::int64_t threads_for(std::int64_t samples, std::int64_t cost) {
  constexpr double kLeastWork = 1 << 18;  // Some tens of microseconds.
  const double shares = static_cast<double>(samples) * static_cast<double>(cost) / kLeastWork;
  return shares < 2 ? 1 : static_cast<std::int64_t>(std::min<double>(shares, thread_count()));
}

std::optional<std::int64_t> Tasks::next() {
  const std::int64_t task = next_.fetch_add(1, std::memory_order_relaxed);
  if (task >= count_) return std::nullopt;
  // Short tasks come in long runs, and the job's counter is shared.
  const std::int64_t every = std::max<std::int64_t>(count_ / 4096, 1);
  if (Job* const job = Job::current(); job != nullptr && task % every == 0) {
    job->check();
    job->done += voxels_ / divide_up(count_, every);
  }
  return task;
}

void share(std::int64_t tasks, std::int64_t threads, const std::function<void(Tasks&)>& worker) {
  Tasks queue(tasks, Portion::take());
  in_parallel(std::min(threads, tasks), [&](std::int64_t /*thread*/) {
    const ExactFloats exact;
    worker(queue);
    finish_streaming();
  });
}

Scratch::Scratch(std::int64_t bytes)
    : buffer_(allocate_host(PixelType::uint8, {1, 1, 1, std::max(bytes, kCacheLine), 1})),
      data_(buffer_.address()) {
  std::memset(data_, 0, bytes);
}

std::int64_t pitch_for(std::int64_t bytes) { return round_up(bytes, kChunk) + kCacheLine; }

bool is_streamed(const Buffer& output) { return output.bytes() >= 16 << 20; }

}  // namespace voxmill::cpu
