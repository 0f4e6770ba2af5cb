#include "voxmill/runtime/stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "runtime/frames.hpp"
#include "runtime/settings.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill {

/// A frame takes a lane from `push` until its results are made, and a slot until they are popped.
class Stream::State {
 public:
  State(const ImageInfo& frame, const FrameFunction& function)
      : work_(frame, function), lanes_(work_.lane_count()) {
    runtime::configure(job_);
    for (std::size_t number = 0; number < lanes_.size(); ++number)
      lanes_[number].thread = std::jthread([this, number] { run_lane(number); });
  }

  ~State() {
    job_.cancel();
    const std::lock_guard lock(mutex_);
    is_dropped_ = true;
    for (Lane& lane : lanes_) lane.changed.notify_all();
  }

  const std::vector<ImageInfo>& results() const { return work_.results(); }

  bool push(const Buffer& frame) {
    work_.check(frame);
    std::unique_lock lock(mutex_);
    const auto idle = [&] { return std::ranges::find(lanes_, nullptr, &Lane::slot); };
    wait(lock, room_changed_,
         [&] { return is_closed_ || (slots_.size() <= lanes_.size() && idle() != lanes_.end()); });
    if (is_closed_) return false;
    const auto lane = idle();
    Slot& slot = slots_.emplace_back();
    lane->slot = &slot;
    lock.unlock();

    Buffer taken;
    try {
      const Job::Scope scope(&job_);
      taken = work_.take(lane - lanes_.begin(), frame);
    } catch (...) {
      slot.failure = std::current_exception();
    }
    lock.lock();
    lane->frame = std::move(taken);
    lane->changed.notify_one();
    return true;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    room_changed_.notify_all();
    results_changed_.notify_all();
  }

  std::optional<std::vector<Buffer>> pop() {
    std::unique_lock lock(mutex_);
    wait(lock, results_changed_,
         [&] { return slots_.empty() ? is_closed_ : slots_.front().is_done; });
    if (slots_.empty()) return std::nullopt;
    Slot slot = std::move(slots_.front());
    slots_.pop_front();
    room_changed_.notify_one();
    lock.unlock();
    if (slot.failure) std::rethrow_exception(slot.failure);
    return std::move(slot.results);
  }

 private:
  struct Slot {
    std::vector<Buffer> results;
    std::exception_ptr failure;
    bool is_done = false;
  };

  struct Lane {
    Slot* slot = nullptr;
    std::optional<Buffer> frame;
    std::condition_variable changed;
    std::jthread thread;
  };

  // Checks for an interruption once a period, even if it never has to wait that long.
  static void wait(std::unique_lock<std::mutex>& lock, std::condition_variable& changed,
                   const auto& is_ready) {
    thread_local Trace::Clock::time_point next_check;
    do {
      if (Trace::Clock::now() < next_check) continue;
      lock.unlock();
      runtime::check_interrupt();
      next_check = Trace::Clock::now() + Job::kPollPeriod;
      lock.lock();
    } while (!changed.wait_until(lock, next_check, is_ready));
  }

  void run_lane(std::size_t number) {
    const Job::Scope scope(&job_);
    if (job_.trace)
      job_.trace->name_track(
          fmt::format("{} lane {}", to_text(work_.place_of(number)), number + 1));
    Lane& lane = lanes_[number];
    std::unique_lock lock(mutex_);
    for (;;) {
      lane.changed.wait(lock, [&] { return is_dropped_ || lane.frame; });
      if (is_dropped_) return;
      Buffer frame = *std::exchange(lane.frame, std::nullopt);
      Slot& slot = *lane.slot;
      lock.unlock();
      try {
        const Span span("frame");
        if (!slot.failure) slot.results = work_.run(number, std::move(frame));
      } catch (...) {
        slot.failure = std::current_exception();
      }
      lock.lock();
      slot.is_done = true;
      lane.slot = nullptr;
      results_changed_.notify_all();
      room_changed_.notify_one();
    }
  }

  runtime::FrameWork work_;
  Job job_;
  std::mutex mutex_;
  std::condition_variable room_changed_;
  std::condition_variable results_changed_;
  std::deque<Slot> slots_;
  bool is_closed_ = false;
  bool is_dropped_ = false;
  std::vector<Lane> lanes_;
};

Stream::Stream(const ImageInfo& frame, const FrameFunction& function)
    : state_(std::make_unique<State>(frame, function)) {}
Stream::~Stream() = default;

const std::vector<ImageInfo>& Stream::results() const { return state_->results(); }
bool Stream::push(const Buffer& frame) { return state_->push(frame); }
void Stream::close() { state_->close(); }
std::optional<std::vector<Buffer>> Stream::pop() { return state_->pop(); }

void run_stream(Stream& stream, const std::function<std::optional<Buffer>()>& next,
                const std::function<void(std::vector<Buffer>)>& consume) {
  std::exception_ptr failure;
  Job job;
  runtime::configure(job);
  std::jthread feeder([&] {
    try {
      const Job::Scope scope(&job);
      for (std::optional<Buffer> frame; (frame = next()) && stream.push(*frame);) frame.reset();
    } catch (...) {
      failure = std::current_exception();
    }
    stream.close();
  });
  try {
    while (std::optional<std::vector<Buffer>> results = stream.pop()) {
      const Job::Scope scope(&job);
      const Span span("write");
      consume(std::move(*results));
    }
  } catch (...) {
    job.cancel();
    stream.close();
    throw;
  }
  feeder.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace voxmill
