#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace voxmill {

/// A timeline of reads, transfers, passes and writes, with a track for each thread. It holds no
/// names of files. While one is recorded, a GPU is waited for after each pass.
class Trace {
 public:
  using Clock = std::chrono::steady_clock;

  /// Adds something that this thread did, from `start` until now. Past a million, none are added.
  void add(std::string name, Clock::time_point start, std::int64_t bytes = 0);
  /// Puts this thread's later events on the track of this name.
  void name_track(const std::string& name);

  /// In Chrome's trace event format, which Perfetto opens.
  std::string json() const;
  void save(const std::filesystem::path& path) const;

 private:
  struct Event {
    std::string name;
    std::size_t track;
    Clock::time_point start, end;
    std::int64_t bytes;
  };

  std::size_t find_track(const std::string& name);

  const Clock::time_point origin_ = Clock::now();
  mutable std::mutex mutex_;
  std::vector<Event> events_;
  std::vector<std::string> tracks_;
  std::map<std::thread::id, std::size_t> track_of_;
};

}  // namespace voxmill
