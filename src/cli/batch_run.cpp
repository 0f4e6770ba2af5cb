#include "cli/batch_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "cli/batch_text.hpp"
#include "cli/pipeline.hpp"
#include "cli/report.hpp"
#include "core/job.hpp"
#include "runtime/budget.hpp"
#include "runtime/settings.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::cli {
namespace {

// A larger image keeps the cores busy by itself.
constexpr std::int64_t kMostSamples = 1 << 24;
// Room for a small image's copies, and for the least tiles of any step.
constexpr std::int64_t kBytesForASample = 64;
constexpr std::int64_t kLeastShare = 64'000'000;
constexpr std::int64_t kMostThreads = 8;

struct Outcome {
  std::vector<Block> blocks;
  std::optional<std::string> fault;
};

class Runner {
 public:
  Runner(const Batch& batch, bool as_json, ProgressBar& bar)
      : batch_(batch), as_json_(as_json), bar_(bar) {
    runtime::run_job([&] {
      const std::int64_t budget = runtime::budget_at({});
      const std::int64_t cores = std::thread::hardware_concurrency();
      threads_ =
          std::max<std::int64_t>(1, std::min({kMostThreads, cores, budget / kLeastShare, count()}));
      most_samples_ = std::min(kMostSamples, budget / threads_ / kBytesForASample);
      if (Job::current()->memory) share_ = budget / threads_;
    });
  }

  std::int64_t threads() const { return threads_; }
  std::int64_t count() const { return std::ssize(batch_.inputs()); }
  std::int64_t failures() const { return failures_; }

  /// Takes inputs until none is left. What it throws stops the other threads too.
  void work() {
    try {
      for (std::int64_t k = taken_++; k < count(); k = taken_++) {
        runtime::check_interrupt();
        tell(k, attempt(batch_.inputs()[k]));
      }
    } catch (...) {
      taken_ = count();
      throw;
    }
  }

 private:
  Outcome attempt(const Input& input) {
    try {
      return {blocks_of(input, run(input), as_json_)};
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception& error) {
      return {{}, fmt::format("{}: {}", os::in_quotes(input.path), error.what())};
    }
  }

  std::vector<Printed> run(const Input& input) {
    std::shared_lock beside_others(turn_);
    std::unique_lock alone(turn_, std::defer_lock);
    std::optional<Use> share(Settings{.memory = share_});
    Pipeline pipeline(batch_.prepare(input), {}, [&](const Image& first) {
      if (sample_count(first.info().shape) <= most_samples_) return;
      share.reset();
      beside_others.unlock();
      alone.lock();
    });
    return pipeline.run();
  }

  void tell(std::int64_t number, Outcome outcome) {
    const std::lock_guard lock(telling_);
    waiting_.emplace(number, std::move(outcome));
    while (const auto next = waiting_.extract(told_)) {
      ++told_;
      const auto& [blocks, fault] = next.mapped();
      if (fault) ++failures_;
      if (fault) bar_.print_line(error_line(*fault));
      if (!blocks.empty()) bar_.erase();
      for (const Block& block : blocks) {
        print((block.head == head_ ? "" : block.head) + block.lines);
        head_ = block.head;
      }
    }
    bar_.show_files(told_ + std::ssize(waiting_), count());
  }

  const Batch& batch_;
  bool as_json_;
  ProgressBar& bar_;
  std::int64_t threads_ = 1;
  std::int64_t most_samples_ = 0;
  /// Of the user's budget, for a small input.
  std::optional<std::int64_t> share_;
  std::atomic<std::int64_t> taken_ = 0;
  std::shared_mutex turn_;

  std::mutex telling_;
  std::map<std::int64_t, Outcome> waiting_;
  std::int64_t told_ = 0;
  std::int64_t failures_ = 0;
  std::string head_;
};

}  // namespace

void run_batch(const Batch& batch, const Settings& settings, bool as_json, ProgressBar& bar) {
  Runner runner(batch, as_json, bar);
  std::vector<std::future<void>> workers;
  workers.reserve(runner.threads());
  for (std::int64_t k = 0; k < runner.threads(); ++k) {
    workers.push_back(std::async(std::launch::async, [&] {
      const Use use(settings);
      runner.work();
    }));
  }
  for (std::future<void>& worker : workers) worker.get();
  if (runner.failures() > 0)
    throw Error(fmt::format("batch: {} of {} inputs failed", runner.failures(), runner.count()));
}

}  // namespace voxmill::cli
