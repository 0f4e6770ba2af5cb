// Geometry as a linear WCS. World axis n is X, Y, Z or TIME as pixel axis n is x, y, z or t. A
// picture that lies somewhere in space has the spatial axes that it lacks after its own.
#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "io/fits/wcs.hpp"
#include "io/units.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::io::fits {
namespace {

/// The system that is used where another is the primary one.
constexpr std::string_view kSecond = "V";
/// WCSNAME, by `Frame`.
constexpr std::array<std::string_view, 5> kFrames{"LPS", "LPS aligned", "LPS Talairach", "LPS MNI",
                                                  "LPS template"};

struct Linear {
  const Cards& cards;
  std::string_view system;

  std::string text(std::string_view root, int i) const {
    return cards.value(fmt::format("{}{}{}", root, i, system));
  }
  double number(std::string_view root, int i, double otherwise) const {
    return cards.number(fmt::format("{}{}{}", root, i, system), otherwise);
  }
  bool has(std::string_view matrix) const {
    const std::string pattern = fmt::format("{}#_#{}", matrix, system);
    return std::ranges::any_of(
        cards.all, [&](const Card& card) { return is_one_of(card.keyword(), pattern); });
  }
  /// How far world axis i moves for a step along pixel axis j.
  double step(int i, int j) const {
    const double own = i == j ? 1 : 0;
    if (has("PC")) return number("CDELT", i, 1) * number(fmt::format("PC{}_", i), j, own);
    if (has("CD")) return number(fmt::format("CD{}_", i), j, 0);
    const double angle = number("CROTA", 2, 0) * std::numbers::pi / 180;
    if (i > 2 || j > 2) return number("CDELT", j, 1) * own;
    return number("CDELT", j, 1) * (i == j ? std::cos(angle) : (i - j) * std::sin(angle));
  }
  /// None unless the axis is a position; wavelengths have units of length too.
  Unit unit(int i) const {
    const std::string type = text("CTYPE", i);
    if (is_one_of(type, "WAV* AWAV* LAMBDA* Wav* wav*") || type.find('-') == 4) return Unit::none;
    try {
      return parse_unit(text("CUNIT", i));
    } catch (const ValueError&) {
      return Unit::none;
    }
  }
  std::optional<Frame> frame() const {
    const auto* found = std::ranges::find(kFrames, cards.value(fmt::format("WCSNAME{}", system)));
    if (found == kFrames.end()) return std::nullopt;
    return static_cast<Frame>(found - kFrames.begin());
  }
};

FileAxes with_all_of_space(FileAxes axes) {
  for (const Axis axis : {kX, kY, kZ}) {
    if (number_of(axis, axes) == 0) axes.push_back(axis);
  }
  return axes;
}

Geometry place(const Linear& wcs, const FileAxes& axes) {
  const FileAxes all = with_all_of_space(axes);
  std::vector<Axis> placed;
  for (const Axis axis : {kX, kY, kZ}) {
    if (wcs.unit(number_of(axis, all)) != Unit::none) {
      placed.push_back(axis);
    } else if (number_of(axis, axes) > 0) {
      return {};
    }
  }
  // One axis alone is as a rule a spectrum.
  if (placed.empty() || (placed.size() == 1 && !wcs.frame())) return {};
  Geometry geometry{.unit = wcs.unit(number_of(placed[0], all)),
                    .frame = wcs.frame().value_or(Frame::scanner)};
  for (const Axis world : placed) {
    const int i = number_of(world, all);
    const double ratio = unit_ratio(wcs.unit(i), geometry.unit);
    auto& row = geometry.affine[column_of(world)];
    row[3] = ratio * wcs.number("CRVAL", i, 0);
    for (const Axis axis : placed) {
      const int j = number_of(axis, all);
      row[column_of(axis)] = ratio * wcs.step(i, j);
      row[3] += row[column_of(axis)] * (1 - wcs.number("CRPIX", j, 0));
    }
  }
  Geometry shifted = geometry;
  shifted.affine[0][3] = std::nextafter(shifted.affine[0][3], INFINITY);
  const bool is_invertible = std::isfinite(grid_distance(geometry, shifted, kOneSample));
  return is_invertible ? geometry : Geometry{};
}

bool is_same(const Geometry& a, const Geometry& b, const Shape& shape) {
  if (a.unit != b.unit || a.frame != b.frame) return false;
  if (std::abs(a.time_step - b.time_step) > 1e-12 * a.time_step) return false;
  return !a.calibrated() || grid_distance(a, b, shape) < 1e-9;
}

/// Whether the axes that the image lacks are more than the defaults that reading gives them.
bool needs_all_of_space(const Geometry& geometry, const FileAxes& axes) {
  return geometry.calibrated() && std::ranges::any_of(kSpatialAxes.list(), [&](Axis axis) {
           const int k = column_of(axis);
           const Affine& a = geometry.affine;
           return number_of(axis, axes) == 0 &&
                  (a[k] != kIdentity[k] || a[(k + 1) % 3][k] != 0 || a[(k + 2) % 3][k] != 0);
         });
}

void add_system(Cards& cards, std::string_view system, const Geometry& geometry, FileAxes axes) {
  if (needs_all_of_space(geometry, axes)) axes = with_all_of_space(axes);
  const auto is_placed = [&](Axis axis) { return geometry.calibrated() && kSpatialAxes.has(axis); };
  const auto entry = [&](Axis world, Axis axis) {
    return geometry.affine[column_of(world)][column_of(axis)];
  };
  bool is_diagonal = true;
  for (const Axis world : axes) {
    for (const Axis axis : axes) {
      is_diagonal &=
          world == axis || !is_placed(world) || !is_placed(axis) || entry(world, axis) == 0;
    }
  }
  cards.add(fmt::format("WCSAXES{}", system), std::ssize(axes));
  cards.add_text(fmt::format("WCSNAME{}", system), kFrames[static_cast<int>(geometry.frame)]);
  for (const Axis world : axes) {
    const int i = number_of(world, axes);
    const auto name = [&](std::string_view root) { return fmt::format("{}{}{}", root, i, system); };
    const bool is_time = world == kT && geometry.time_step > 0;
    if (is_time || is_placed(world)) {
      cards.add_text(name("CTYPE"), is_time ? "TIME" : std::string(1, "XYZ"[column_of(world)]));
      cards.add_text(name("CUNIT"), is_time ? "s" : name_of(geometry.unit));
    }
    cards.set(name("CRPIX"), 1);
    cards.set(name("CRVAL"), is_placed(world) ? geometry.affine[column_of(world)][3] : 0);
    const double step = is_placed(world) && is_diagonal ? entry(world, world) : 1;
    cards.set(name("CDELT"), is_time ? geometry.time_step : step);
    for (const Axis axis : axes) {
      if (is_diagonal || !is_placed(world) || !is_placed(axis)) continue;
      cards.set(fmt::format("PC{}_{}{}", i, number_of(axis, axes), system), entry(world, axis));
    }
  }
}

}  // namespace

Geometry geometry_in(const Cards& cards, const FileAxes& axes) {
  const Linear wcs{cards, Linear{cards, kSecond}.frame() ? kSecond : ""};
  Geometry geometry = place(wcs, axes);
  if (const int i = number_of(kT, axes); wcs.text("CTYPE", i) == "TIME") {
    const std::string unit = wcs.text("CUNIT", i);
    geometry.time_step = seconds_in(wcs.step(i, i), unit.empty() ? "s" : unit);
  }
  return geometry;
}

void erase_own_geometry(Cards& cards) {
  for (const std::string_view system : {std::string_view(), kSecond}) {
    if (Linear{cards, system}.frame()) erase_system(cards, system);
  }
}

void put_geometry(Cards& cards, const ImageInfo& info, const FileAxes& axes) {
  Geometry geometry = info.geometry;
  if (!info.axes.has(kT)) geometry.time_step = 0;
  const Geometry said = geometry_in(cards, axes);
  if (is_same(geometry, said, info.shape)) return;
  // The user has overruled it.
  if (said.calibrated()) erase_system(cards, "");
  if (!geometry.calibrated() && geometry.time_step == 0) return;
  const std::string_view system = has_system(cards, "") ? kSecond : "";
  erase_system(cards, system);
  add_system(cards, system, geometry, axes);
}

}  // namespace voxmill::io::fits
