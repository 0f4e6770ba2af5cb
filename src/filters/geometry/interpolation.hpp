// What the filters that read between voxels share.
//
// Voxel k lies at position k. A position is inside an axis of n voxels if -0.5 <= position < n -
// 0.5, as in ITK; there the taps that pass the ends follow `border_of`, and elsewhere the result is
// cval.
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

  /// The axes along which it is `kind`.
  Axes axes_with(Interpolation kind) const;
  /// Whether results are sums of weighted samples, and not samples of the image.
  bool blends() const;

  /// `nearest` along the axes left alone. Where one is `label`, the rest are that or `nearest`.
  std::array<Interpolation, kAxisCount> along{};
  /// float32 or float64 if it blends, and else the image's type.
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

/// `image` with the spatial shape and the geometry of `like`. Refuses a spatial axis that `image`
/// lacks, and two images of which only one is calibrated.
ImageInfo on_grid_of(std::string_view step, const ImageInfo& image, const ImageInfo& like);

/// From the indices (x, y, z, 1) of `grid` to positions in `image`, through the world, where
/// `moved` takes the grid's points to the image's, in the image's unit. Points are projected along
/// the axes that `image` lacks.
Affine index_map(const ImageInfo& image, const ImageInfo& grid, const Affine& moved = kIdentity);

/// From the world of `image` to its indices, likewise.
Affine world_to_index(const ImageInfo& image);

/// The image described by `grid`, which has the t and c of `image`, whose voxel at (x, y, z) is
/// `image` at the position `map` * (x, y, z, 1). `how` sets its type. There is no anti-aliasing.
Image gather(std::string_view step, const Image& image, ImageInfo grid, const Affine& map,
             const Interpolator& how, double cval);

/// Where the voxels of a result read, in general. See `pattern::Gather`.
struct Reading {
  Affine map{};
  /// On the result's grid. One unit of channel j adds `pushes[j]` to the position (x, y, z).
  std::optional<Image> field;
  std::vector<std::array<double, 3>> pushes;
  Border mode = Border::constant;
  double cval = 0;
  bool grid_mode = true;
  /// If false, the image holds the coefficients of the spline already.
  bool prefilter = true;
};

/// The result also has the t of the field.
Image gather(std::string_view step, const Image& image, ImageInfo grid, const Reading& reading,
             const Interpolator& how);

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
