// Lengths with units, and values that may differ from axis to axis.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace voxmill {

/// `none` marks a length in voxels, or an image without calibration.
enum class Unit : std::uint8_t { none, nm, um, mm, cm, m };

constexpr std::array<std::string_view, 6> names_of(Unit /*tag*/) {
  return {"", "nm", "um", "mm", "cm", "m"};
}

/// Reads a unit's name; "µm" and "micron" are "um". Refuses others.
Unit parse_unit(std::string_view text);

/// How many `to` make one `from`. Both are physical.
double unit_ratio(Unit from, Unit to);

/// A bare number is voxels; `0.8_mm` or "0.8mm" is physical.
struct Length {
  constexpr Length(double amount = 0, Unit in = Unit::none) : value(amount), unit(in) {}
  /// Reads "2", "1.5mm" or "400 nm". Refuses anything else.
  static Length parse(std::string_view text);

  double value;
  Unit unit;
};

std::string to_text(const Length& length);

/// One value for all the axes that a step works on, or one for each, in the order tzyx.
template <class T>
struct PerAxis {
  PerAxis() = default;
  template <class U>
  PerAxis(U value) requires std::is_convertible_v<U, T> : values{T(value)} {}
  PerAxis(std::initializer_list<T> list) : values(list) {}
  PerAxis(std::vector<T> list) : values(std::move(list)) {}

  std::vector<T> values;
};

using Lengths = PerAxis<Length>;

inline namespace literals {
constexpr Length operator""_nm(long double v) { return {static_cast<double>(v), Unit::nm}; }
constexpr Length operator""_um(long double v) { return {static_cast<double>(v), Unit::um}; }
constexpr Length operator""_mm(long double v) { return {static_cast<double>(v), Unit::mm}; }
constexpr Length operator""_nm(unsigned long long v) { return {static_cast<double>(v), Unit::nm}; }
constexpr Length operator""_um(unsigned long long v) { return {static_cast<double>(v), Unit::um}; }
constexpr Length operator""_mm(unsigned long long v) { return {static_cast<double>(v), Unit::mm}; }
}  // namespace literals

}  // namespace voxmill
