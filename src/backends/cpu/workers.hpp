// Threads, and what each needs to work on a pass.
#pragma once

#include <atomic>
#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "voxmill/core/buffer.hpp"

namespace voxmill::cpu {

/// While it lives, this thread rounds to nearest and keeps denormals. Libraries built with fast
/// maths turn flush-to-zero on for the whole process, and threads inherit it.
class ExactFloats {
 public:
  ExactFloats() {
    std::fegetenv(&previous_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~ExactFloats() { std::fesetenv(&previous_); }
  ExactFloats(const ExactFloats&) = delete;
  ExactFloats& operator=(const ExactFloats&) = delete;

 private:
  std::fenv_t previous_{};
};

/// Hands out the numbers from 0 up to a count, each to one thread, until the job is cancelled.
class Tasks {
 public:
  /// The job's progress rises by `voxels` over all tasks.
  Tasks(std::int64_t count, std::int64_t voxels) : count_(count), voxels_(voxels) {}

  std::optional<std::int64_t> next();

 private:
  std::int64_t count_;
  std::int64_t voxels_;
  std::atomic<std::int64_t> next_ = 0;
};

/// How many threads are worth waking for `samples` that take about `cost` copies' time each.
std::int64_t threads_for(std::int64_t samples, std::int64_t cost = 1);

/// Calls `worker` on up to `threads` threads. It sets itself up once and then takes tasks.
void share(std::int64_t tasks, std::int64_t threads, const std::function<void(Tasks&)>& worker);

/// One thread's working memory. It starts as zeros: kernels compute on the padding of rows too, and
/// what was left there could be denormals, which are slow.
class Scratch {
 public:
  explicit Scratch(std::int64_t bytes);
  std::byte* data() const { return data_; }

 private:
  Buffer buffer_;
  std::byte* data_;
};

/// The distance to keep between rows of `bytes`: whole chunks, and an odd number of cache lines so
/// that a column spreads over the cache's sets.
std::int64_t pitch_for(std::int64_t bytes);

/// Whether an output is too large to be in a cache still when it is next read.
bool is_streamed(const Buffer& output);

}  // namespace voxmill::cpu
