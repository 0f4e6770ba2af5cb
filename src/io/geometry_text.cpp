#include "io/geometry_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "io/format.hpp"

namespace voxmill::io {

std::optional<Axes> noted_axes(std::string_view letters, const Shape& shape) {
  Axes named;
  for (const Axis axis : kAllAxes) {
    named.set(axis, letters.find(kAxisLetters[axis]) != std::string_view::npos);
    if (!named.has(axis) && shape[axis] > 1) return std::nullopt;
  }
  return named;
}

std::string geometry_to_text(const Geometry& geometry) {
  const Affine& a = geometry.affine;
  return fmt::format("{} {} {} {} {}", name_of(geometry.unit), static_cast<int>(geometry.frame),
                     fmt::join(a[0], " "), fmt::join(a[1], " "), fmt::join(a[2], " "));
}

Geometry geometry_from_text(const std::string& text, const std::filesystem::path& path) {
  std::istringstream words(text);
  words.imbue(std::locale::classic());
  Geometry geometry;
  std::string unit;
  unsigned frame = 0;
  words >> unit >> frame;
  for (int i = 0; i < 12; ++i) words >> geometry.affine[i / 4][i % 4];
  const auto units = names_of(Unit{});
  const auto* found = std::ranges::find(units, unit);
  const double volume = geometry.spacing(kZ) * geometry.spacing(kY) * geometry.spacing(kX);
  if (!words || found == units.end() || frame > static_cast<unsigned>(Frame::other_template) ||
      !std::isnormal(volume)) {
    bad_file(path, "is damaged: its geometry is invalid");
  }
  geometry.unit = static_cast<Unit>(found - units.begin());
  geometry.frame = static_cast<Frame>(frame);
  return geometry;
}

}  // namespace voxmill::io
