#include "voxmill/filters/registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "filters/declare.hpp"

namespace voxmill {
namespace {

std::vector<const Step*>& registry() {
  static std::vector<const Step*> all;
  return all;
}

// How many letters must be added, dropped or changed to turn one word into the other.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t k = 1; k < row.size(); ++k) {
      const std::size_t changed = diagonal + (letter == b[k - 1] ? 0 : 1);
      diagonal = std::exchange(row[k], std::min({changed, row[k] + 1, row[k - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

void add_step(const Step& step) { registry().push_back(&step); }

std::vector<const Step*> steps() {
  std::vector<const Step*> sorted = registry();
  std::ranges::sort(sorted, {}, [](const Step* step) { return std::tie(step->topic, step->name); });
  return sorted;
}

const Step& find_step(std::string_view name) {
  const auto found = std::ranges::find(registry(), name, &Step::name);
  if (found != registry().end()) return **found;
  const auto distance = [name](const Step* step) { return edit_distance(name, step->name); };
  const Step* nearest = std::ranges::min(steps(), {}, distance);
  const bool is_close = distance(nearest) <= 1 + name.size() / 4;
  throw ValueError(fmt::format("unknown step \"{}\"; {}", name,
                               is_close ? fmt::format("did you mean {}?", nearest->name)
                                        : "`voxmill help` lists the steps"));
}

std::string to_text(const Argument& argument) {
  return std::visit(
      []<class T>(const T& value) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "none";
        } else if constexpr (std::is_same_v<T, Image>) {
          return "an image";
        } else if constexpr (std::is_same_v<T, Argument::List>) {
          std::vector<std::string> items;
          items.reserve(value.size());
          for (const Argument& item : value) items.push_back(to_text(item));
          return items.empty() ? "empty" : fmt::to_string(fmt::join(items, ","));
        } else if constexpr (std::is_same_v<T, Argument::Named>) {
          std::vector<std::string> items;
          items.reserve(value.size());
          for (const auto& [name, item] : value) items.push_back(name + "=" + to_text(item));
          return fmt::to_string(fmt::join(items, ","));
        } else {
          return fmt::to_string(value);
        }
      },
      argument.value);
}

}  // namespace voxmill
