// Micro-Manager's stacks without OME-XML: an index gives the place of each page.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "io/tiff/stack.hpp"

namespace voxmill::io::tiff {
namespace {

constexpr int kPlaneTag = 51123;
// After TIFF's header come pairs of a mark and an offset or a length.
constexpr std::uint64_t kIndexMark = 54773648;
constexpr std::uint64_t kSummaryMark = 2355492;
// The channel, slice, frame, position and directory.
constexpr int kEntryBytes = 20;

/// The pages of each position, by time, slice and channel.
std::map<std::uint64_t, std::map<Index, std::shared_ptr<Page>>> read_index(File& file) {
  std::map<std::uint64_t, std::shared_ptr<Page>> by_directory;
  for (const auto& page : file.images) by_directory[page->directory] = page;
  std::map<std::uint64_t, std::map<Index, std::shared_ptr<Page>>> positions;
  const std::uint64_t start = file.reader.whole(12, 4) + 8;
  const std::uint64_t count = std::min(file.reader.whole(start - 4, 4), by_directory.size());
  for (std::uint64_t k = 0; k < count; ++k) {
    const auto field = [&](int i) {
      return static_cast<std::int64_t>(file.reader.whole(start + k * kEntryBytes + 4 * i, 4));
    };
    const auto page = by_directory.find(field(4));
    if (page == by_directory.end()) break;
    positions[field(3)][{field(2), field(1), 0, 0, field(0)}] = page->second;
  }
  return positions;
}

void read_summary(Reader& reader, Stack& stack) {
  if (reader.whole(32, 4) != kSummaryMark) return;
  const auto summary = nlohmann::json::parse(reader.text(40, reader.whole(36, 4)), nullptr, false);
  const auto number = [&](const char* key) {
    return summary.contains(key) && summary[key].is_number() ? std::abs(summary[key].get<double>())
                                                             : 0.0;
  };
  const Length side(number("PixelSize_um"), Unit::um);
  stack.calibrate({Length(number("z-step_um"), Unit::um), side, side});
  stack.geometry.time_step = seconds_in(number("Interval_ms"), "ms");
}

}  // namespace

std::optional<Stack> parse_micromanager(File& file, const Preface& preface,
                                        const Request& request) {
  if (preface.tags.find(kPlaneTag) == nullptr || file.images.size() == 1) return std::nullopt;
  const auto unknown = [&](std::string_view cause) {
    return unknown_axes(preface, request, "Micro-Manager", cause);
  };
  const bool has_index = file.reader.whole(8, 4) == kIndexMark;
  if (!has_index && !preface.description.empty()) return std::nullopt;
  const auto positions = has_index ? read_index(file) : decltype(read_index(file)){};
  if (positions.empty()) return unknown("it has no index");

  std::vector<Request::Series> series;
  series.reserve(positions.size());
  for (const auto& position : positions) {
    series.push_back({fmt::format("Pos{}", position.first), "a position of the stage"});
  }
  const auto& planes = std::next(positions.begin(), request.choose(file.path(), series))->second;
  const Index first = planes.begin()->first;
  const Index last = planes.rbegin()->first;
  Stack stack;
  bool is_full = true;
  for (const Axis axis : {kC, kZ, kT}) {
    is_full = is_full && stack.add_axis(axis, last[axis] - first[axis] + 1);
  }
  for (const auto& [at, page] : planes) {
    for (const Axis axis : {kC, kZ})
      is_full = is_full && at[axis] >= first[axis] && at[axis] <= last[axis];
    stack.pages.push_back(page);
  }
  if (!is_full || std::ssize(planes) != stack.plane_count())
    return unknown("some planes are missing");
  read_summary(file.reader, stack);
  return stack;
}

}  // namespace voxmill::io::tiff
