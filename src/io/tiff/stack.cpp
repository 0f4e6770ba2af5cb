#include "io/tiff/stack.hpp"

#include <algorithm>
#include <cmath>

namespace voxmill::io::tiff {
namespace {

struct UnitName {
  std::string_view name;
  Length length;
};

// ImageJ escapes the micro sign, or wrote it in Latin-1. Inches are left out: they come from
// printing.
constexpr std::array<UnitName, 25> kLengths{
    {{"pm", {1e-3, Unit::nm}},      {"\u00c5", {0.1, Unit::nm}},   {"\u212b", {0.1, Unit::nm}},
     {"\\u00C5", {0.1, Unit::nm}},  {"angstrom", {0.1, Unit::nm}}, {"nm", {1, Unit::nm}},
     {"nanometer", {1, Unit::nm}},  {"um", {1, Unit::um}},         {"\u00b5m", {1, Unit::um}},
     {"\u03bcm", {1, Unit::um}},    {"\\u00B5m", {1, Unit::um}},   {"\\u03BCm", {1, Unit::um}},
     {"\xb5m", {1, Unit::um}},      {"micron", {1, Unit::um}},     {"micrometer", {1, Unit::um}},
     {"mm", {1, Unit::mm}},         {"cm", {1, Unit::cm}},         {"m", {1, Unit::m}},
     {"meter", {1, Unit::m}},       {"metre", {1, Unit::m}},       {"centimeter", {1, Unit::cm}},
     {"millimeter", {1, Unit::mm}}, {"millimetre", {1, Unit::mm}}, {"micrometre", {1, Unit::um}},
     {"nanometre", {1, Unit::nm}}}};

constexpr std::array<std::pair<std::string_view, double>, 14> kTimes{{{"ns", 1e-9},
                                                                      {"us", 1e-6},
                                                                      {"\u00b5s", 1e-6},
                                                                      {"\\u00B5s", 1e-6},
                                                                      {"ms", 1e-3},
                                                                      {"msec", 1e-3},
                                                                      {"millisecond", 1e-3},
                                                                      {"s", 1},
                                                                      {"sec", 1},
                                                                      {"second", 1},
                                                                      {"min", 60},
                                                                      {"minute", 60},
                                                                      {"h", 3600},
                                                                      {"hour", 3600}}};

/// Whether `text` is the name, its plural or its capitalised form.
bool spells(std::string_view text, std::string_view name) {
  if (name.size() < 4) return text == name;
  if (text.ends_with('s') && !name.ends_with('s')) text.remove_suffix(1);
  return text.size() == name.size() && (text[0] | 0x20) == (name[0] | 0x20) &&
         text.substr(1) == name.substr(1);
}

bool is_positive(double value) { return std::isnormal(value) && value > 0; }

}  // namespace

std::int64_t Stack::plane_at(const Index& position) const {
  return position[kT] * strides[kT] + position[kZ] * strides[kZ] + position[kC] * strides[kC];
}

bool Stack::add_axis(Axis axis, std::int64_t count) {
  if (count < 1 || count > INT32_MAX / plane_count() || strides[axis] != 0) return false;
  strides[axis] = plane_count();
  counts[axis] = count;
  return true;
}

void Stack::calibrate(const std::array<Length, 3>& spacings) {
  Affine affine = kIdentity;
  bool has_depth = true;
  const Unit unit = spacings.back().unit;
  for (const Axis axis : {kZ, kY, kX}) {
    const Length& given = spacings[axis - kZ];
    const double spacing = given.value * unit_ratio(given.unit, unit);
    if (given.unit != Unit::none && unit != Unit::none && is_positive(spacing)) {
      affine[column_of(axis)][column_of(axis)] = spacing;
    } else if (axis == kZ) {
      has_depth = false;
    } else {
      return;
    }
  }
  lacks_depth = !has_depth;
  geometry.affine = affine;
  geometry.unit = unit;
}

bool is_upright(const Geometry& geometry) {
  // As much as `check_losses` lets pass without a warning.
  constexpr double kRounding = 1e-4;
  for (const Axis axis : {kZ, kY, kX}) {
    for (int row = 0; row < 3; ++row) {
      const double cosine = geometry.affine[row][column_of(axis)] / geometry.spacing(axis);
      if (std::abs(cosine - (row == column_of(axis) ? 1 : 0)) > kRounding) return false;
    }
  }
  return true;
}

Length length_in(double value, std::string_view unit) {
  for (const auto& [name, length] : kLengths) {
    if (spells(unit, name)) return {value * length.value, length.unit};
  }
  return {};
}

double seconds_in(double value, std::string_view unit) {
  for (const auto& [name, seconds] : kTimes) {
    if (spells(unit, name) && is_positive(value * seconds)) return value * seconds;
  }
  return 0;
}

}  // namespace voxmill::io::tiff
