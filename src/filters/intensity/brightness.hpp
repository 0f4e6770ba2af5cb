// What the steps that change brightness share.
#pragma once

#include <optional>
#include <string_view>

#include "voxmill/expr/value.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill::intensity {

using expr::Value;

inline constexpr const char* kTopic = "Intensity";

/// The type of a result that runs from black to white.
struct Brightness {
  static constexpr const char* kHelp =
      "The result's type: floats run from 0 to 1, and integers to their greatest value. If not "
      "given, float32, or float64 from float64.";

  Brightness(std::string_view step, const Image& image, std::optional<PixelType> dtype);

  PixelType type;
  long double white = 1;
};

/// A float64 as two numbers of `type`, the second for what the first misses. Taking both from a
/// sample leaves small differences between bright values exact.
std::vector<Value> in_two_parts(const Value& number, PixelType type);

}  // namespace voxmill::intensity
