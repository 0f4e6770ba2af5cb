// What the neighbourhood filters share: their axes, lengths, types and common options.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "filters/declare.hpp"
#include "voxmill/expr/order.hpp"
#include "voxmill/filters/neighbourhood.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {

/// No window reaches further than this many voxels to either side.
inline constexpr std::int64_t kLongestRadius = 1'000'000;
/// The most places in the mask of a ball or an array.
inline constexpr std::int64_t kLargestFootprint = std::int64_t{1} << 24;

/// How many voxels a window takes before its own and after it, along each axis.
struct Reach {
  Index before{};
  Index after{};

  std::int64_t size(Axis axis) const { return before[axis] + 1 + after[axis]; }
  Shape shape() const { return {size(kT), size(kZ), size(kY), size(kX), 1}; }
  bool is_centred() const { return before == after; }
};

/// The voxels of a window, in the smallest box that holds them and the voxel's own.
struct Offsets : Reach {
  /// 1 or 0 for each place of that box, in raster order. Empty if the window fills it.
  std::vector<std::uint8_t> mask;

  bool is_box() const { return mask.empty(); }
  /// Never zero.
  std::int64_t count() const;
  /// Where an offset within the box lies in `mask`.
  std::int64_t place_of(const Index& offset) const;
  /// Visits the offsets of the window in raster order.
  void for_each(const std::function<void(const Index&)>& visit) const;
};

VOXMILL_CONVERTER(Footprint);

/// A step, its image and the axes that it works along.
class Scope {
 public:
  Scope(std::string_view step, const Image& image, std::optional<Axes> axes);

  std::string_view step() const { return step_; }
  const std::vector<Axis>& axes() const { return axes_; }
  /// The same as text, such as "zyx".
  std::string letters() const;

  /// The values by axis, with zero along the axes left alone.
  template <class T>
  std::array<T, kAxisCount> by_axis(std::string_view name, const PerAxis<T>& given) const {
    check_count(name, given.values.size());
    std::array<T, kAxisCount> values{};
    for (std::size_t k = 0; k < axes_.size(); ++k) {
      values[axes_[k]] = given.values[given.values.size() == 1 ? 0 : k];
    }
    return values;
  }

  /// Refuses more than `limit` voxels.
  std::array<double, kAxisCount> voxels(std::string_view name, const Lengths& lengths,
                                        double limit) const;
  /// The same for a Gaussian, whose window of 4 sigma may have the longest radius.
  std::array<double, kAxisCount> sigmas(std::string_view name, const Lengths& lengths) const {
    return voxels(name, lengths, kLongestRadius / 4.0);
  }
  /// The whole number of voxels that lie within `radius`.
  Index radii(const Lengths& radius) const;
  /// The window that `radius` or `size`, `footprint` and `origin` describe.
  template <class Options>
  Offsets window(const Options& options) const {
    return offsets(options.radius, options.footprint, options.size, options.origin);
  }
  Offsets offsets(const Lengths& radius, const Footprint& footprint,
                  const std::optional<PerAxis<int>>& size = {},
                  const PerAxis<int>& origin = 0) const;
  /// Refuses an origin that moves a window off its own voxel.
  Reach placed(const Index& sizes, const PerAxis<int>& origin) const;
  /// What one step along each axis counts as in a derivative.
  std::array<double, kAxisCount> steps(std::optional<Units> units, Units otherwise) const;
  /// Refuses a sigma so small that the Gaussian has one sample, and so no slope.
  void check_differentiable(Axis axis, double sigma) const;
  /// The order key of `cval` for a constant border; refuses one that the image cannot hold.
  std::uint64_t border_key(Border mode, double cval, expr::Order order) const;

 private:
  Index sizes(const Lengths& radius, const std::optional<PerAxis<int>>& size) const;
  Offsets ball_offsets(const Lengths& radius, const PerAxis<int>& origin) const;
  Offsets array_offsets(const Footprint& footprint, const PerAxis<int>& origin) const;
  void check_count(std::string_view name, std::size_t count) const;
  std::string image_name() const;

  std::string_view step_;
  const ImageInfo& info_;
  std::vector<Axis> axes_;
};

/// Refuses a `cval` that is no value of `type`. Floats take any.
void require_held(std::string_view step, PixelType type, double cval);

/// What derivatives of a Gaussian are per by default: physical units if any sigma has them.
Units units_of(const Lengths& sigma);

/// The type that a smoothing filter returns, and the one that it computes in.
struct Precision {
  Precision(PixelType input, std::optional<PixelType> dtype, bool differentiates);

  PixelType result;
  PixelType work;
};

/// Applies `function` to the keys of `image`, and turns the keys that it gives back into samples.
Image on_keys(const Image& image, expr::Order order,
              const std::function<Image(const Image&)>& function);

/// `own` followed by the options that every neighbourhood filter with these members has.
template <class Options>
std::vector<Field> with_common_options(std::vector<Field> own) {
  if constexpr (requires { &Options::footprint; }) {
    own.push_back(
        option("radius", &Options::radius, "How far the window reaches to each side.").at_least(0));
    own.push_back(option("footprint", &Options::footprint,
                         "The shape of the window. An array takes the place of radius."));
    own.push_back(option("size", &Options::size,
                         "A box's width in voxels, in place of radius; it may be even.")
                      .between(1, 2 * kLongestRadius + 1));
  }
  if constexpr (requires { &Options::origin; }) {
    own.push_back(option("origin", &Options::origin,
                         "Moves the window this many voxels towards lower indices, as in SciPy."));
  }
  if constexpr (requires { &Options::mode; }) {
    own.push_back(option("mode", &Options::mode,
                         std::is_same_v<decltype(Options::mode), Border>
                             ? "What lies past the edges, as in SciPy."
                             : "What lies past the edges, as in SciPy; if not given, nothing."));
    own.push_back(
        option("cval", &Options::cval, "The value past the edges when mode is constant."));
  }
  own.push_back(
      option("axes", &Options::axes, "The axes to work along; the spatial ones if not given."));
  if constexpr (requires { &Options::units; }) {
    own.push_back(option("units", &Options::units,
                         "What derivatives are per; if not given, voxels with a bare sigma and "
                         "else the image's unit."));
  }
  if constexpr (requires { &Options::dtype; }) {
    own.push_back(option("dtype", &Options::dtype,
                         "The result's type; if not given, float32, or float64 from float64."));
  }
  return own;
}

}  // namespace voxmill
