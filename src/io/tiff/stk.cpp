// MetaMorph STK: the planes follow one directory, whose private tags have an entry for each.
#include <algorithm>
#include <cmath>
#include <set>

#include "io/tiff/stack.hpp"

namespace voxmill::io::tiff {
namespace {

constexpr int kSettingsTag = 33628;
constexpr int kPlanesTag = 33629;
constexpr int kWavelengthsTag = 33630;
// A distance as a fraction, then the day and millisecond of creation, and those of change.
constexpr int kPlaneBytes = 24;

enum Setting : std::uint8_t { kIsCalibrated = 3, kWidth, kHeight, kUnit };

/// The settings are pairs of a number and a value, or the value's offset.
void read_calibration(const Directory& tags, double depth, Stack& stack) {
  const Tag* tag = tags.find(kSettingsTag);
  if (tag == nullptr || tag->type != TIFF_LONG) return;
  Reader& reader = tags.reader();
  std::array<std::uint64_t, kUnit + 1> values{};
  for (std::uint64_t k = 0; k < tag->count; ++k) {
    const std::uint64_t setting = reader.whole(tag->offset + 8 * k, 4);
    if (setting < values.size()) values[setting] = reader.whole(tag->offset + 8 * k + 4, 4);
  }
  if (values[kIsCalibrated] == 0 ||
      std::min({values[kWidth], values[kHeight], values[kUnit]}) < 8) {
    return;
  }
  const std::string unit = reader.text(values[kUnit] + 4, reader.whole(values[kUnit], 4));
  stack.calibrate({length_in(depth, unit), length_in(reader.fraction(values[kHeight]), unit),
                   length_in(reader.fraction(values[kWidth]), unit)});
}

}  // namespace

std::optional<Stack> parse_stk(File& file, const Preface& preface, const Request& request) {
  const Tag* tag = preface.tags.find(kPlanesTag);
  if (tag == nullptr || (tag->count <= 1 && file.images.size() > 1)) return std::nullopt;
  Reader& reader = file.reader;
  if (tag->count == 0 || tag->count > kMostPages) {
    bad_file(file.path(), "is damaged: its number of planes is invalid");
  }
  const auto planes = static_cast<std::int64_t>(tag->count);
  const auto seconds_at = [&](std::int64_t plane) {
    const std::uint64_t at = tag->offset + plane * kPlaneBytes;
    return 86400.0 * reader.whole(at + 8, 4) + reader.whole(at + 12, 4) / 1e3;
  };
  // The last plane has none after it to be distant from.
  std::set<double> distances;
  for (std::int64_t k = 0; k < std::max<std::int64_t>(planes - 1, 1); ++k) {
    distances.insert(std::abs(reader.fraction(tag->offset + k * kPlaneBytes, true)));
  }
  std::set<double> wavelengths;
  for (std::int64_t k = 0; k < planes; ++k)
    wavelengths.insert(preface.tags.real(kWavelengthsTag, k));
  const double duration = seconds_at(planes - 1) - seconds_at(0);

  Axis axis = *distances.rbegin() == 0 && duration > 0 ? kT : kZ;
  if (std::ssize(wavelengths) == planes) {
    axis = kC;
  } else if (wavelengths.size() > 1) {
    unknown_axes(preface, request, "MetaMorph", "it mixes wavelengths with another axis");
  }
  Stack stack{.pages = file.images, .may_lack_directories = true};
  stack.add_axis(axis, planes);
  const bool is_even = *distances.rbegin() <= 1.01 * *distances.begin();
  read_calibration(preface.tags, is_even ? *distances.begin() : 0, stack);
  if (axis == kT)
    stack.geometry.time_step = seconds_in(std::round(duration * 1e3) / (planes - 1), "ms");
  return stack;
}

}  // namespace voxmill::io::tiff
