#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "voxmill/core/border.hpp"
#include "voxmill/core/length.hpp"
#include "voxmill/filters/operand.hpp"

namespace voxmill {

/// A way to find a threshold from the image itself: the function of that name, with its defaults.
enum class AutoThreshold : std::uint8_t { otsu, li, triangle, multi_otsu, sauvola };

constexpr std::array<std::string_view, 5> names_of(AutoThreshold /*tag*/) {
  return {"otsu", "li", "triangle", "multi_otsu", "sauvola"};
}

using Level = std::variant<Operand, AutoThreshold>;

struct ThresholdOptions {
  std::optional<Level> above;
  std::optional<Level> below;
};

/// The mask of the voxels greater than `above` and less than `below`; at least one must be given.
/// An automatic threshold is found for each time point and channel, and belongs to the lower class,
/// so `below` then includes it. Of the three classes of `multi_otsu`, `above` gives the brightest,
/// `below` the darkest and both the middle one. NaN is never in the mask.
Image threshold(const Image& image, const ThresholdOptions& options);

struct SauvolaOptions {
  Lengths radius = 7;
  double k = 0.2;
  /// The deviation at which the threshold is the mean; by default half the range of the finite
  /// values.
  std::optional<double> r;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<Axes> axes;
};

/// A threshold for each voxel, `m * (1 + k * (s / r - 1))`, from the mean and the deviation of the
/// box around it. It is float32, or float64 from float64 and integers of more than 16 bits.
Image sauvola(const Image& image, const SauvolaOptions& options = {});

}  // namespace voxmill
