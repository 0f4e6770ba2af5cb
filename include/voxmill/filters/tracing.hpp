// The tracer behind users' stencils, in C++ (stencil.hpp) and in Python. A voxel's value is an
// image with no axes and no pixels, so every per-voxel step applies to it, by its usual rules.
#pragma once

#include <array>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "voxmill/core/border.hpp"
#include "voxmill/filters/operand.hpp"

namespace voxmill {

struct StencilOptions {
  /// What lies past the edges.
  Border mode = Border::nearest;
  /// The value there if `mode` is `constant`. An image that is read there must be able to hold it.
  double cval = 0;
  /// The axes that offsets count along; the spatial ones if not given.
  std::optional<Axes> axes;
  /// For messages.
  std::string name = "stencil";
};

/// An image as seen from the voxel that is being computed.
class Neighbourhood {
 public:
  struct Setting;

  Neighbourhood(std::shared_ptr<const Setting> setting, int image, std::optional<int> channel = {})
      : setting_(std::move(setting)), image_(image), channel_(channel) {}

  /// The value at one offset for each of the stencil's axes; with none, the voxel's own.
  Image at(std::span<const std::int64_t> offsets) const;
  Image operator()(std::integral auto... offsets) const {
    return at(std::array<std::int64_t, sizeof...(offsets)>{static_cast<std::int64_t>(offsets)...});
  }

  /// One for each channel. The neighbourhood itself reads the channel that is being computed.
  std::vector<Neighbourhood> channels() const;
  /// The voxel's int64 position, and the image's length, along each of the stencil's axes.
  std::vector<Image> coordinates() const;
  std::vector<std::int64_t> shape() const;
  /// The distance between voxels along each of them; 1 along t, and without calibration.
  std::vector<double> spacing() const;

 private:
  std::shared_ptr<const Setting> setting_;
  int image_;
  std::optional<int> channel_;
};

/// What a stencil gives for one image: a value, or one for each channel.
using TracedPixel = std::variant<Operand, std::vector<Operand>>;

/// A stencil as plain data. It serves any images that have the same `key`, and holds none of them.
class TracedStencil {
 public:
  using Body = std::function<std::vector<TracedPixel>(std::span<const Neighbourhood>)>;
  struct Output;

  /// Calls `body` once. With `iterates`, each result is fitted to the image that it replaces.
  TracedStencil(const Body& body, std::span<const Image> images, const StencilOptions& options,
                bool iterates);

  /// All that a trace depends on: types, axes, shapes and spacings.
  static std::string key(std::span<const Image> images);

  std::vector<Image> apply(std::span<const Image> images) const;
  std::vector<Image> iterate(std::span<const Image> images, std::int64_t steps) const;

 private:
  std::string name_;
  std::vector<std::shared_ptr<const Output>> outputs_;
};

}  // namespace voxmill
