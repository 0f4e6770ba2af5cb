#include "voxmill/core/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "core/file.hpp"

namespace voxmill {
namespace {

// An endless stream must not fill the memory.
constexpr std::size_t kMostEvents = 1'000'000;

}  // namespace

std::size_t Trace::find_track(const std::string& name) {
  const std::size_t track = std::ranges::find(tracks_, name) - tracks_.begin();
  if (track == tracks_.size()) tracks_.push_back(name);
  return track;
}

void Trace::name_track(const std::string& name) {
  const std::lock_guard lock(mutex_);
  track_of_[std::this_thread::get_id()] = find_track(name);
}

void Trace::add(std::string name, Clock::time_point start, std::int64_t bytes) {
  const Clock::time_point end = Clock::now();
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = track_of_.try_emplace(std::this_thread::get_id());
  if (is_new) entry->second = find_track(fmt::format("thread {}", track_of_.size()));
  if (events_.size() < kMostEvents)
    events_.push_back({std::move(name), entry->second, start, end, bytes});
}

std::string Trace::json() const {
  using Json = nlohmann::json;
  const auto microseconds = [](Clock::duration time) {
    return std::chrono::duration<double, std::micro>(time).count();
  };
  const std::lock_guard lock(mutex_);
  std::vector<std::string> lines;
  lines.reserve(tracks_.size() + events_.size());
  for (std::size_t track = 0; track < tracks_.size(); ++track) {
    lines.push_back(Json{{"name", "thread_name"},
                         {"ph", "M"},
                         {"pid", 1},
                         {"tid", track + 1},
                         {"args", {{"name", tracks_[track]}}}}
                        .dump());
  }
  for (const Event& event : events_) {
    Json line{{"name", event.name},
              {"ph", "X"},
              {"pid", 1},
              {"tid", event.track + 1},
              {"ts", microseconds(event.start - origin_)},
              {"dur", microseconds(event.end - event.start)}};
    if (event.bytes > 0) line["args"]["bytes"] = event.bytes;
    lines.push_back(line.dump());
  }
  return fmt::format("{{\"traceEvents\": [\n{}\n]}}\n", fmt::join(lines, ",\n"));
}

void Trace::save(const std::filesystem::path& path) const {
  const std::string text = json();
  os::OutputFile file(path);
  file.append(std::as_bytes(std::span(text)));
  file.commit();
}

}  // namespace voxmill
