#include "runtime/background.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "runtime/settings.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::runtime {
namespace {

constexpr std::size_t kMostFailures = 64;

struct Task {
  Job job;
  std::vector<std::weak_ptr<const Node>> nodes;
  std::function<void()> work;
  std::promise<void> promise;
  std::shared_future<void> end = promise.get_future();
};

using Tasks = std::deque<std::shared_ptr<Task>>;

// Tasks are never dropped under the lock: one may hold Python's objects, which need another.
class Background {
 public:
  ~Background() { cancel(); }

  bool is_idle() const { return count_ == 0; }

  void add(std::shared_ptr<Task> task) {
    std::jthread ended;
    const std::lock_guard lock(mutex_);
    if (queued_.empty()) ended = std::exchange(thread_, std::jthread([this] { run(); }));
    queued_.push_back(std::move(task));
    ++count_;
  }

  /// The failed, then the queued.
  Tasks tasks() {
    const std::lock_guard lock(mutex_);
    Tasks all = failed_;
    all.insert(all.end(), queued_.begin(), queued_.end());
    return all;
  }

  // An interruption cancels what is waited for.
  void wait(const std::shared_ptr<Task>& task) {
    try {
      while (task->end.wait_for(Job::kPollPeriod) != std::future_status::ready) report(task->job);
      tell_progress(task->job);
    } catch (...) {
      cancel_up_to(task);
      throw;
    }
    forget(task);
    task->job.rethrow();
  }

  void cancel() {
    const Tasks all = tasks();
    if (!all.empty()) cancel_up_to(all.back());
  }

 private:
  void cancel_up_to(const std::shared_ptr<Task>& last) {
    Tasks all = tasks();
    const auto end = std::ranges::find(all, last);
    all.erase(end == all.end() ? all.begin() : end + 1, all.end());
    for (const auto& task : all) task->job.cancel();
    for (const auto& task : all) {
      task->end.wait();
      forget(task);
    }
  }

  void forget(const std::shared_ptr<Task>& task) {
    const std::lock_guard lock(mutex_);
    count_ -= std::erase(failed_, task);
  }

  void run() {
    for (bool is_last = false; !is_last;) {
      std::unique_lock lock(mutex_);
      const std::shared_ptr<Task> task = queued_.front();
      lock.unlock();
      bool has_failed = false;
      try {
        const Job::Scope scope(&task->job);
        task->job.check();
        task->work();
      } catch (...) {
        task->job.fail(std::current_exception());
        has_failed = true;
      }
      task->work = nullptr;
      lock.lock();
      queued_.pop_front();
      has_failed &= failed_.size() < kMostFailures;
      has_failed ? failed_.push_back(task) : void(--count_);
      is_last = queued_.empty();
      lock.unlock();
      task->promise.set_value();
    }
  }

  std::mutex mutex_;
  Tasks queued_;
  Tasks failed_;
  std::atomic<std::size_t> count_ = 0;
  std::jthread thread_;
};

Background& background() {
  static Background instance;
  return instance;
}

}  // namespace

void start_in_background(std::span<const Image> images, std::function<void()> work) {
  const auto task = std::make_shared<Task>();
  configure(task->job);
  for (const Image& image : images) task->nodes.emplace_back(image.node());
  task->work = std::move(work);
  background().add(task);
}

bool is_background_idle() { return background().is_idle(); }

Walk settled_walk(std::span<const Image> images) {
  if (background().is_idle()) return walk(images);
  // Taken first, so that a task that ends during the walk is not missed.
  const Tasks tasks = background().tasks();
  std::unordered_set<const Node*> nodes;
  for (const Vertex& vertex : walk(images).vertices) nodes.insert(vertex.node.get());
  for (const std::shared_ptr<Task>& task : tasks) {
    if (std::ranges::any_of(task->nodes,
                            [&](const auto& node) { return nodes.contains(node.lock().get()); }))
      background().wait(task);
  }
  return walk(images);
}

void wait_for_background() {
  for (const std::shared_ptr<Task>& task : background().tasks()) background().wait(task);
}

}  // namespace voxmill::runtime

void voxmill::cancel_computing() { runtime::background().cancel(); }
