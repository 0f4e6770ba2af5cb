// A window of chords, cut across the axis that a back end marches along.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "voxmill/graph/operators/dilation.hpp"

namespace voxmill {

/// The chords that a window has at each of some offsets along the axis. A ball has most twice.
struct Section {
  /// They start at 0 along the axis.
  std::vector<pattern::Chord> chords;
  std::vector<std::int64_t> offsets;
  std::int64_t area = 0;
};

/// The distinct sections, the smallest first. No chord reaches along a slower axis than `axis`.
inline std::vector<Section> sections_of(const std::vector<pattern::Chord>& chords, Axis axis) {
  std::vector<Section> sections;
  std::multimap<std::int64_t, std::size_t> by_area;
  for (auto next = chords.begin(); next != chords.end();) {
    Section section{.offsets = {next->start[axis]}};
    for (; next != chords.end() && next->start[axis] == section.offsets[0]; ++next) {
      section.chords.emplace_back(*next).start[axis] = 0;
      section.area += next->length;
    }
    auto [twin, end] = by_area.equal_range(section.area);
    while (twin != end && sections[twin->second].chords != section.chords) ++twin;
    if (twin != end) {
      sections[twin->second].offsets.push_back(section.offsets[0]);
    } else {
      by_area.emplace(section.area, sections.size());
      sections.push_back(std::move(section));
    }
  }
  std::ranges::stable_sort(sections, {}, &Section::area);
  return sections;
}

}  // namespace voxmill
