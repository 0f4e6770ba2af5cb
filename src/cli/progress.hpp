#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

#include "voxmill/runtime/settings.hpp"

namespace voxmill::cli {

/// A line on standard error, if that is a terminal, once the work has taken half a second. Any
/// thread may call it.
class ProgressBar {
 public:
  void show(const Progress& progress);
  /// For work without a known end.
  void show_frames(std::int64_t frames, double seconds);
  void show_files(std::int64_t done, std::int64_t total);
  /// Makes room for other text. The line comes back when it is next shown.
  void erase();
  /// Puts a line of text in its place.
  void print_line(const std::string& line);
  /// Erases the line, and draws no more.
  void close();

 private:
  using Clock = std::chrono::steady_clock;

  void wipe();
  void draw(const std::function<std::string(int width)>& text);

  std::mutex mutex_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point due_ = start_ + std::chrono::milliseconds(500);
  /// The columns that the line takes now.
  int length_ = 0;
};

}  // namespace voxmill::cli
