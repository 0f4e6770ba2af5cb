#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "cli/progress.hpp"
#include "core/file.hpp"
#include "voxmill/core/trace.hpp"

namespace voxmill::cli {

/// What watches the work, and must be wound up however that ends.
class Monitor {
 public:
  /// The program's one monitor. From the first call on, a signal stops the work with `Cancelled`;
  /// if that takes too long, the monitor is closed and the process ended from another thread.
  static Monitor& get();

  ProgressBar& bar() { return bar_; }
  /// Refuses a file that cannot be written.
  std::shared_ptr<Trace> start_trace(const std::string& path);
  /// Erases the bar and saves the trace, once.
  void close();
  /// For when there is already a failure to report.
  void close_quietly() noexcept;

 private:
  /// Prints each warning once.
  void warn(const std::string& message);

  ProgressBar bar_;
  std::mutex mutex_;
  std::set<std::string> warnings_;
  std::shared_ptr<Trace> trace_;
  std::unique_ptr<os::OutputFile> file_;
};

}  // namespace voxmill::cli
