#include "voxmill/core/columns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "voxmill/core/error.hpp"

namespace voxmill {

std::vector<double> Column::numbers() const {
  return with_sample(values.type, [this](auto zero) {
    const auto samples = as<decltype(zero)>();
    return std::vector<double>(samples.begin(), samples.end());
  });
}

const Column& Columns::operator[](std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &Column::name);
  if (found == columns.end()) throw ValueError(fmt::format("the table has no column \"{}\"", name));
  return *found;
}

}  // namespace voxmill
