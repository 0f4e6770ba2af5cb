// What the filters that read between voxels share.
//
// Voxel k lies at position k. As in ITK, an axis of n voxels holds -0.5 <= position < n - 0.5.
// There the taps that pass the ends follow `border_of`, and elsewhere the result is cval.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "filters/windows.hpp"
#include "voxmill/filters/transforms.hpp"

namespace voxmill {

/// How one call of a step interpolates, and in which types.
struct Interpolator {
  /// Applies the rules for defaults, types, masks and labels. A mask is blended only into a float
  /// `dtype`.
  Interpolator(const Scope& scope, const ImageInfo& image,
               const std::optional<PerAxis<Interpolation>>& given, std::optional<PixelType> dtype);

  /// Whether results are sums of weighted samples, and not samples of the image.
  bool blends() const;
  /// Whether some axis is `label`.
  bool votes() const;

  /// `nearest` along the axes left alone. Where one is `label`, the rest are that or `nearest`.
  std::array<Interpolation, kAxisCount> along{};
  /// float32 or float64 if it blends, the image's type if it votes, and else the result's.
  PixelType work;
  PixelType result;
  /// Whether the result is marked as labels.
  bool labels = false;
};

/// The odd, symmetric kernel that turns samples into the coefficients of a cubic B-spline, cut
/// where the rest is below the precision of the float type `work`.
std::vector<double> spline_prefilter(PixelType work);

/// `image` as `work`, after `spline_prefilter` along `axes`.
Image spline_coefficients(const Image& image, Axes axes, PixelType work,
                          Border border = Border::mirror);

/// Refuses a `cval` that a result which is not blended cannot hold.
void check_cval(std::string_view step, const Interpolator& how, double cval);

/// `image` as `type`. Labels that become floats are no longer marked.
Image converted(const Image& image, PixelType type);

/// The options that every such filter has, after its `own`.
template <class Options>
std::vector<Field> with_interpolation_options(std::vector<Field> own) {
  own.push_back(option("interpolation", &Options::interpolation,
                       "How to read between voxels; if not given, linear, or nearest for masks and "
                       "labels, which are never blended."));
  if constexpr (requires { &Options::mode; }) {
    own.push_back(option("mode", &Options::mode, "What lies outside the image."));
  }
  own.push_back(option("cval", &Options::cval, "The value outside the image."));
  own.push_back(option("dtype", &Options::dtype,
                       "The result's type; if not given, float32, or float64 from float64, or the "
                       "image's where nothing is blended."));
  return own;
}

}  // namespace voxmill
