#include "core/job.hpp"

#include "voxmill/core/error.hpp"

namespace voxmill {

Job*& Job::current() {
  thread_local Job* job = nullptr;
  return job;
}

std::int64_t& Portion::left() {
  thread_local std::int64_t voxels = 0;
  return voxels;
}

void Job::check() {
  if (std::this_thread::get_id() == owner_ && poll && !has_failed_ &&
      Trace::Clock::now() - polled_ >= kPollPeriod) {
    try {
      const Scope outside(nullptr);
      poll();
    } catch (...) {
      fail(std::current_exception());
    }
    polled_ = Trace::Clock::now();
  }
  if (has_failed_) throw Cancelled("the work was cancelled");
}

void Job::fail(std::exception_ptr cause) {
  const std::lock_guard lock(mutex_);
  if (!cause_) cause_ = std::move(cause);
  has_failed_ = true;
}

void Job::cancel() { fail(std::make_exception_ptr(Cancelled("the work was cancelled"))); }

void Job::rethrow() {
  const std::lock_guard lock(mutex_);
  if (cause_) std::rethrow_exception(cause_);
}

}  // namespace voxmill
