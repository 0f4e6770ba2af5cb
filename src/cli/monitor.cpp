#include "cli/monitor.hpp"

#include <fmt/format.h>

#include "cli/report.hpp"
#include "core/pipe.hpp"
#include "core/process.hpp"
#include "io/format.hpp"

namespace voxmill::cli {

Monitor& Monitor::get() {
  // Never destroyed, since a signal may come while the program exits.
  static Monitor* const monitor = [] {
    os::catch_signals(std::chrono::milliseconds(750), [] { get().close_quietly(); });
    set_interrupt_check([] {
      if (os::caught_signal() != 0) throw Cancelled("interrupted");
    });
    set_warning_handler([](const std::string& message) { get().warn(message); });
    return new Monitor;
  }();
  return *monitor;
}

std::shared_ptr<Trace> Monitor::start_trace(const std::string& path) {
  if (path.empty() || format_name(path) || os::is_standard_output(path)) {
    throw ValueError(
        fmt::format("--trace is {:?}, but must be a file of its own, such as out.json", path));
  }
  const std::lock_guard lock(mutex_);
  file_ = io::in_step("--trace", [&] { return std::make_unique<os::OutputFile>(path); });
  trace_ = std::make_shared<Trace>();
  return trace_;
}

void Monitor::warn(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (warnings_.insert(message).second) bar_.print_line(error_line("warning: " + message));
}

void Monitor::close() {
  bar_.close();
  const std::lock_guard lock(mutex_);
  const std::unique_ptr<os::OutputFile> file = std::move(file_);
  if (!file) return;
  const std::string text = trace_->json();
  io::in_step("--trace", [&] {
    file->append(std::as_bytes(std::span(text)));
    file->commit();
  });
}

void Monitor::close_quietly() noexcept {
  try {
    close();
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace voxmill::cli
