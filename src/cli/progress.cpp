#include "cli/progress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "core/process.hpp"

namespace voxmill::cli {
namespace {

std::string clock_text(double seconds) {
  const std::int64_t whole = std::llround(std::min(seconds, 1e9));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string rate_text(double voxels) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T"};
  std::size_t power = 0;
  for (; voxels >= 999.5 && power + 1 < kPrefixes.size(); ++power) voxels /= 1000;
  return fmt::format("{:.3g} {}voxel/s", voxels, kPrefixes[power]);
}

std::string bar_text(const Progress& progress, int width) {
  const auto done = static_cast<double>(std::min(progress.done, progress.total));
  const double share = done / static_cast<double>(progress.total);
  std::string figures;
  if (done > 0 && progress.seconds > 0) {
    figures = fmt::format("{}  {} left", rate_text(done / progress.seconds),
                          clock_text(progress.seconds * (1 - share) / share));
  }
  // The bar keeps its length while the figures change theirs, and is the first thing to give way.
  constexpr int kTextColumns = 37;
  const int cells = std::min(width - kTextColumns, 50);
  const std::string bar =
      cells < 8 ? "" : fmt::format("[{:<{}}] ", std::string(share * cells, '#'), cells);
  return fmt::format("{:3}% {}{}", static_cast<int>(100 * share), bar, figures);
}

// A terminal that has gone is no reason to fail.
void put(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

void ProgressBar::show(const Progress& progress) {
  draw([&](int width) { return bar_text(progress, width); });
}

void ProgressBar::show_frames(std::int64_t frames, double seconds) {
  draw([&](int /*width*/) {
    return fmt::format("{} frames  {:.1f} frames/s  {}", frames,
                       static_cast<double>(frames) / seconds, clock_text(seconds));
  });
}

void ProgressBar::show_files(std::int64_t done, std::int64_t total) {
  draw([&](int /*width*/) {
    const std::chrono::duration<double> each = (Clock::now() - start_) / done;
    return fmt::format("{} of {} inputs  {} left", done, total,
                       clock_text(each.count() * static_cast<double>(total - done)));
  });
}

void ProgressBar::draw(const std::function<std::string(int)>& text) {
  const std::lock_guard lock(mutex_);
  if (Clock::now() < due_) return;
  due_ = Clock::now() + std::chrono::milliseconds(80);
  const std::optional<int> columns = os::terminal_width(stderr);
  if (!columns) return;
  // Some terminals go to the next line as soon as the last column is filled.
  const int width = *columns - 1;
  std::string line = text(width);
  length_ = std::min(std::max<int>(length_, std::ssize(line)), width);
  line.resize(length_, ' ');
  put("\r" + line);
}

void ProgressBar::erase() { print_line(""); }

void ProgressBar::print_line(const std::string& line) {
  const std::lock_guard lock(mutex_);
  wipe();
  put(line);
}

void ProgressBar::close() {
  const std::lock_guard lock(mutex_);
  due_ = Clock::time_point::max();
  wipe();
}

void ProgressBar::wipe() {
  if (length_ > 0) put(fmt::format("\r{:{}}\r", "", length_));
  length_ = 0;
}

}  // namespace voxmill::cli
