#include "filters/array_argument.hpp"

#include <fmt/format.h>

namespace voxmill {

Shape ArrayArgument::shape(std::size_t count) const {
  const std::vector<Axis>& axes = scope.axes();
  if (lengths.size() != axes.size()) {
    reject(fmt::format("of rank {} to work along {}; axes names others", axes.size(),
                       scope.letters()));
  }
  Shape result = kOneSample;
  double places = 1;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    result[axes[k]] = lengths[k];
    places *= std::max(static_cast<double>(lengths[k]), 0.0);
  }
  if (places < 1 || places > kLargestFootprint)
    reject(fmt::format("of 1 to {} values", kLargestFootprint));
  if (places != static_cast<double>(count))
    reject(fmt::format("of a shape that holds its {} values", count));
  return result;
}

void ArrayArgument::reject(std::string_view requirement) const {
  refuse(scope.step(), name, fmt::format("an array of {}", fmt::join(lengths, "x")), requirement);
}

}  // namespace voxmill
