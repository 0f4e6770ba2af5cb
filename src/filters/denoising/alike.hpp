// What `bilateral` and `non_local_means` share: a mean of the neighbours that are alike.
#pragma once

#include <variant>

#include "filters/windows.hpp"

namespace voxmill::denoising {

/// A neighbour weighs exp(-max(e, 0)). The terms of e are `costs` times the squares of its offsets,
/// the squared differences of the two patches over `divisor` * `width`^2, and -`allowance`.
struct Alike {
  /// The argument that `search` came from.
  std::string_view search_name;
  /// A voxel is always a neighbour of itself.
  Offsets search;
  Index patch{};
  std::array<double, kAxisCount> costs{};
  /// An image is float64, and broadcasts. At 0, nothing changes.
  std::variant<double, Image> width;
  double divisor = 1;
  double allowance = 0;
  /// How many channels share their weights.
  std::int64_t channels = 1;
  Border mode = Border::nearest;
  double cval = 0;
  std::optional<PixelType> dtype;
};

Image mean_of_alike(const Image& image, const Scope& scope, const Alike& alike);

inline constexpr const char* kJointHelp =
    "Whether the channels are one colour with one weight, rather than images of their own.";

}  // namespace voxmill::denoising
