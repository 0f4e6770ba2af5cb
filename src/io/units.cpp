#include "io/units.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <utility>

#include "core/letters.hpp"

namespace voxmill::io {
namespace {

template <class Size>
struct Named {
  std::string_view word;
  std::string_view symbol;
  Size size;
};

// Our own units come first.
constexpr auto kLengths = std::to_array<Named<Length>>({
    {"nanometer", "nm", {1, Unit::nm}},
    {"micrometer", "um", {1, Unit::um}},
    {"millimeter", "mm", {1, Unit::mm}},
    {"centimeter", "cm", {1, Unit::cm}},
    {"meter", "m", {1, Unit::m}},
    {"attometer", "am", {1e-9, Unit::nm}},
    {"femtometer", "fm", {1e-6, Unit::nm}},
    {"picometer", "pm", {1e-3, Unit::nm}},
    {"angstrom", "\u00c5", {0.1, Unit::nm}},
    {"micron", "u", {1, Unit::um}},
    {"decimeter", "dm", {10, Unit::cm}},
    {"hectometer", "hm", {100, Unit::m}},
    {"kilometer", "km", {1e3, Unit::m}},
    {"megameter", "Mm", {1e6, Unit::m}},
    {"inch", "in", {25.4, Unit::mm}},
    {"foot", "ft", {304.8, Unit::mm}},
    {"yard", "yd", {914.4, Unit::mm}},
    {"mile", "mi", {1609.344, Unit::m}},
});

constexpr auto kSeconds = std::to_array<Named<double>>({
    {"femtosecond", "fs", 1e-15},
    {"picosecond", "ps", 1e-12},
    {"nanosecond", "ns", 1e-9},
    {"microsecond", "us", 1e-6},
    {"usec", "us", 1e-6},
    {"millisecond", "ms", 1e-3},
    {"msec", "ms", 1e-3},
    {"centisecond", "cs", 1e-2},
    {"decisecond", "ds", 0.1},
    {"second", "s", 1},
    {"sec", "s", 1},
    {"minute", "min", 60},
    {"hour", "h", 3600},
    {"day", "d", 86400},
});

// Unicode has two signs for micro and two for angstrom. ImageJ escapes them, or writes Latin-1.
constexpr auto kSigns = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\u00b5", "u"},
    {"\u03bc", "u"},
    {"\\u00B5", "u"},
    {"\\u03BC", "u"},
    {"\xb5", "u"},
    {"\u212b", "\u00c5"},
    {"\\u00C5", "\u00c5"},
});

/// A word may be in any case, British or plural. A symbol's case counts, unless all is in capitals.
template <class Size, std::size_t kCount>
Size size_named(std::string name, const std::array<Named<Size>, kCount>& table) {
  for (const auto& [sign, plain] : kSigns) {
    if (name.starts_with(sign)) name.replace(0, sign.size(), plain);
  }
  std::string word = lower_case(name);
  if (name.size() > 1 && name == upper_case(name)) name = word;
  if (word.ends_with('s')) word.pop_back();
  if (word.ends_with("metre")) word.replace(word.size() - 2, 2, "er");
  for (const Named<Size>& unit : table) {
    if (word == unit.word || name == unit.symbol) return unit.size;
  }
  return {};
}

}  // namespace

Length length_in(double value, std::string_view unit) {
  const Length one = size_named(std::string(unit), kLengths);
  return {value * one.value, one.unit};
}

double seconds_in(double value, std::string_view unit) {
  const double seconds = value * size_named(std::string(unit), kSeconds);
  return std::isnormal(seconds) && seconds > 0 ? seconds : 0;
}

std::string_view long_name(Unit unit) {
  return std::ranges::find(kLengths, unit, [](const auto& each) { return each.size.unit; })->word;
}

}  // namespace voxmill::io
