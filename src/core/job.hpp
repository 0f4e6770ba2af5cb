// What all the threads that work on one request share.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "voxmill/core/trace.hpp"

namespace voxmill {

class Job {
 public:
  /// Makes a job, or none, this thread's while it lives.
  class Scope {
   public:
    explicit Scope(Job* job) : outer_(std::exchange(current(), job)) {}
    ~Scope() { current() = outer_; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Job* outer_;
  };

  static constexpr std::chrono::milliseconds kPollPeriod{100};

  /// Null outside a job.
  static Job*& current();

  /// Throws `Cancelled` once the job has failed. On the thread that made the job it also calls
  /// `poll`, once a period, and what that throws fails the job.
  void check();
  /// Stops every thread at its next check. The first cause is the one that counts.
  void fail(std::exception_ptr cause);
  void cancel();
  /// Throws the cause of the failure, if there was one.
  void rethrow();

  const Trace::Clock::time_point start = Trace::Clock::now();
  /// The user's budget in bytes, if there is one.
  std::optional<std::int64_t> memory;
  std::shared_ptr<Trace> trace;
  std::function<void()> poll;
  /// Voxels, counted again for each sweep over them.
  std::atomic<std::int64_t> done = 0;
  std::atomic<std::int64_t> total = 0;

 private:
  const std::thread::id owner_ = std::this_thread::get_id();
  Trace::Clock::time_point polled_ = start;
  std::atomic<bool> has_failed_ = false;
  std::mutex mutex_;
  std::exception_ptr cause_;
};

/// Work that may last calls this every few tenths of a second at least.
inline void stop_if_cancelled() {
  if (Job* job = Job::current()) job->check();
}

/// Voxels that this thread adds to its job's progress by the time this goes. Work that knows its
/// own steps may take them over, and add them bit by bit.
class Portion {
 public:
  explicit Portion(std::int64_t voxels) : outer_(std::exchange(left(), voxels)) {}
  ~Portion() {
    const std::int64_t voxels = std::exchange(left(), outer_);
    if (voxels != 0 && Job::current() != nullptr) Job::current()->done += voxels;
  }
  Portion(const Portion&) = delete;
  Portion& operator=(const Portion&) = delete;

  static std::int64_t take() { return std::exchange(left(), 0); }

 private:
  static std::int64_t& left();

  std::int64_t outer_;
};

/// The trace that this thread's job records, if any.
inline Trace* current_trace() {
  return Job::current() != nullptr ? Job::current()->trace.get() : nullptr;
}

/// Its lifetime is an event in the job's trace.
class Span {
 public:
  explicit Span(std::string_view name, std::int64_t bytes = 0)
      : trace_(current_trace()), bytes_(bytes) {
    if (trace_ == nullptr) return;
    name_ = name;
    start_ = Trace::Clock::now();
  }
  ~Span() {
    if (trace_ != nullptr) trace_->add(std::move(name_), start_, bytes_);
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;

 private:
  Trace* trace_;
  std::int64_t bytes_;
  std::string name_;
  Trace::Clock::time_point start_;
};

}  // namespace voxmill
