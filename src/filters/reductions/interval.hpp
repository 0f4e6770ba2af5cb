// Intervals as options.
#pragma once

#include "filters/converter.hpp"
#include "voxmill/filters/statistics.hpp"

namespace voxmill {

template <>
struct Converter<Interval> {
  static void describe(Parameter& parameter) {
    parameter.takes = "two numbers, the lower first";
    parameter.python_type = "Sequence[float]";
  }
  static Interval from_argument(const Argument& given) {
    const Argument::List ends = items_of(given);
    if (ends.size() != 2) reject(given);
    return {Converter<double>::from_argument(ends[0]), Converter<double>::from_argument(ends[1])};
  }
  static Argument to_argument(const Interval& range) {
    return {Argument::List{{range.low}, {range.high}}};
  }
};

}  // namespace voxmill
