#include "voxmill/core/length.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "voxmill/core/error.hpp"
#include "voxmill/core/pixel_type.hpp"

namespace voxmill {

Unit parse_unit(std::string_view text) {
  // The micro sign and the Greek letter look alike, and keyboards give either.
  if (text == "\u00b5m" || text == "\u03bcm" || text == "micron") return Unit::um;
  constexpr auto kNames = names_of(Unit{});
  const auto* name = std::ranges::find(kNames, text);
  if (name == kNames.end()) {
    throw ValueError(fmt::format("unit is \"{}\", but must be nm, um, mm, cm or m", text));
  }
  return static_cast<Unit>(name - kNames.begin());
}

double unit_ratio(Unit from, Unit to) {
  constexpr std::array kNanometres{1.0, 1.0, 1e3, 1e6, 1e7, 1e9};
  return kNanometres[static_cast<int>(from)] / kNanometres[static_cast<int>(to)];
}

Length Length::parse(std::string_view text) {
  Length length;
  const char* const end = text.data() + text.size();
  auto [rest, fault] = std::from_chars(text.data(), end, length.value);
  if (fault != std::errc{}) {
    throw ValueError(fmt::format("\"{}\" is not a length such as 2 or 1.5mm", text));
  }
  while (rest != end && *rest == ' ') ++rest;
  length.unit = parse_unit({rest, end});
  return length;
}

std::string to_text(const Length& length) {
  return fmt::format("{}{}", length.value, name_of(length.unit));
}

}  // namespace voxmill
