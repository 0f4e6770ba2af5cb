// Olympus FluoView and Andor iQ: a private tag lists the dimensions, from the fastest.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/letters.hpp"
#include "io/tiff/stack.hpp"

namespace voxmill::io::tiff {
namespace {

constexpr int kHeaderTag = 34361;
constexpr int kDimensionsStart = 284;
constexpr int kDimensions = 10;
// A name of 16 bytes, a length of 4, an origin and a step of 8 each, and a unit of 64.
constexpr int kDimensionBytes = 100;

constexpr std::array<std::pair<std::string_view, Axis>, 7> kNames{
    {{"x", kX}, {"y", kY}, {"z", kZ}, {"t", kT}, {"time", kT}, {"ch", kC}, {"wavelength", kC}}};

}  // namespace

std::optional<Stack> parse_fluoview(File& file, const Preface& preface, const Request& request) {
  const Tag* tag = preface.tags.find(kHeaderTag);
  if (tag == nullptr) return std::nullopt;
  Reader& reader = file.reader;
  const auto word_at = [&](std::uint64_t at, int size) {
    std::string word = reader.text(at, size);
    std::erase(word, ' ');
    return word;
  };
  Stack stack;
  std::array<Length, 3> spacings{};
  std::int64_t positions = 1;
  for (int k = 0; k < kDimensions; ++k) {
    const std::uint64_t at = tag->offset + kDimensionsStart + k * kDimensionBytes;
    const auto length = static_cast<std::int32_t>(reader.whole(at + 16, 4));
    if (length <= 1) continue;
    const std::string name = lower_case(word_at(at, 16));
    if (name == "xy" && positions == 1) {
      positions = length;
      continue;
    }
    const auto* found = std::ranges::find(kNames, name, &std::pair<std::string_view, Axis>::first);
    const bool is_known = found != kNames.end() && positions == 1;
    const Axis axis = is_known ? found->second : kX;
    const bool is_in_page = axis == kY || axis == kX;
    if (!is_known || (is_in_page ? k != kX - axis : !stack.add_axis(axis, length))) {
      if (file.images.size() == 1) return std::nullopt;
      return unknown_axes(preface, request, "FluoView",
                          fmt::format("its dimension {} is {:?}", k + 1, name));
    }
    const double step = std::abs(reader.real(at + 28));
    const std::string unit = word_at(at + 36, 64);
    if (axis == kT) stack.geometry.time_step = seconds_in(step, unit);
    if (kSpatialAxes.has(axis)) spacings[axis - kZ] = length_in(step, unit);
  }
  stack.calibrate(spacings);
  choose_position(file.images, positions, request, stack);
  return stack;
}

}  // namespace voxmill::io::tiff
