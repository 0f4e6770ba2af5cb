#include "voxmill/graph/operators/dilation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "graph/traits.hpp"

namespace voxmill::pattern {
namespace {

constexpr std::int64_t kFarthest = std::int64_t{1} << 22;

void cover(Index& reach, const Index& offset) {
  for (const Axis axis : kAllAxes) reach[axis] = std::max(reach[axis], std::abs(offset[axis]));
}

bool is_near(const Index& offset) {
  return offset[kC] == 0 && std::ranges::min(offset) >= -kFarthest &&
         std::ranges::max(offset) <= kFarthest;
}

bool keeps_grid(PixelType type, const expr::Program& load, const Shape& domain,
                std::span<const ImageInfo> tables, const ImageInfo& result) {
  return load.outputs.size() == 1 && load.type() == type && result.type == type &&
         domain == result.shape && tables.empty();
}

}  // namespace

Index Dilation::reach() const {
  Index reach{};
  for (const Chord& chord : chords) {
    cover(reach, chord.start);
    reach[kX] = std::max(reach[kX], chord.end() - 1);
  }
  return reach;
}

std::string Dilation::describe() const {
  return fmt::format("maximum of {} chords, {}", chords.size(), describe_reach(reach()));
}

Traits Dilation::traits() const {
  return {.reach = reach(),
          .wraps = border == Border::wrap,
          .operations = 8 + static_cast<double>(std::ssize(chords) * size_of(type)) / 4};
}

bool Dilation::fits(const expr::Program& load, const Shape& domain,
                    std::span<const ImageInfo> tables, const ImageInfo& result) const {
  Index free{-kFarthest - 1};
  for (const Chord& chord : chords) {
    if (!is_near(chord.start) || chord.length < 1 || chord.length > 2 * kFarthest) return false;
    if (chord.start < free) return false;
    free = chord.start;
    free[kX] = chord.end();
  }
  return !chords.empty() && type == integer_type(is_binary ? 1 : size_of(type), false) &&
         keeps_grid(type, load, domain, tables, result);
}

Index Envelope::reach() const {
  Index reach{};
  for (const Tap& tap : taps) cover(reach, tap.offset);
  return reach;
}

std::string Envelope::describe() const {
  return fmt::format("envelope of {} taps, {}", taps.size(), describe_reach(reach()));
}

Traits Envelope::traits() const {
  return {.reach = reach(),
          .wraps = border == Border::wrap,
          .operations = static_cast<double>(std::ssize(taps) * size_of(type)) / 2};
}

bool Envelope::fits(const expr::Program& load, const Shape& domain,
                    std::span<const ImageInfo> tables, const ImageInfo& result) const {
  return !taps.empty() && std::ranges::all_of(taps, is_near, &Tap::offset) &&
         (is_float(type) || type == PixelType::uint64) &&
         keeps_grid(type, load, domain, tables, result);
}

}  // namespace voxmill::pattern
