// Numbers of bytes as text.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/letters.hpp"
#include "voxmill/core/error.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill {

std::int64_t parse_bytes(std::string_view text) {
  double number = 0;
  const char* const end = text.data() + text.size();
  std::string unit(std::from_chars(text.data(), end, number).ptr, end);
  std::erase(unit, ' ');
  unit = lower_case(unit);
  if (unit.ends_with('b')) unit.pop_back();
  const bool is_binary = unit.size() == 2 && unit[1] == 'i';
  const std::size_t power = unit.empty() ? 0 : std::string_view(" kmgt").find(unit[0]);
  const double bytes = number * std::pow(is_binary ? 1024 : 1000, power);
  if (unit.size() > (is_binary ? 2 : 1) || power > 4 || !(bytes >= 1 && bytes < 0x1p62)) {
    throw ValueError(
        fmt::format("memory is {:?}, but must be a positive size such as 500MB or 2GiB", text));
  }
  return std::llround(bytes);
}

std::string bytes_text(std::int64_t bytes) {
  std::int64_t step = 1;
  while (bytes / step >= 1000) step *= 10;
  const std::int64_t rounded = (bytes + step - 1) / step * step;
  std::int64_t unit = 1;
  std::size_t power = 0;
  for (; rounded / unit >= 1000; unit *= 1000) ++power;
  constexpr std::array kUnits{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  return fmt::format("{:.3g} {}", static_cast<double>(rounded) / static_cast<double>(unit),
                     kUnits[power]);
}

}  // namespace voxmill
