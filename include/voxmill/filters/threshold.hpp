#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "voxmill/filters/operand.hpp"

namespace voxmill {

/// A way to find a threshold from the image itself.
enum class AutoThreshold : std::uint8_t { otsu };

constexpr std::array<std::string_view, 1> names_of(AutoThreshold /*tag*/) { return {"otsu"}; }

using Level = std::variant<Operand, AutoThreshold>;

struct ThresholdOptions {
  std::optional<Level> above;
  std::optional<Level> below;
};

/// The mask of the voxels greater than `above` and less than `below`; at least one must be given.
/// Otsu's threshold is found for each time point and channel, and belongs to the lower class, so
/// `below` then includes it. NaN is never in the mask.
Image threshold(const Image& image, const ThresholdOptions& options);

}  // namespace voxmill
