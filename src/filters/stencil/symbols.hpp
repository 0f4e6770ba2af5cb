// The values that a stencil's function starts from, and the program that its results come to.
#pragma once

#include <optional>
#include <vector>

#include "voxmill/expr/program.hpp"
#include "voxmill/filters/tracing.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill {

/// What the neighbourhoods of one trace share.
struct Neighbourhood::Setting {
  StencilOptions options;
  std::vector<ImageInfo> images;
  ImageInfo grid;
  std::vector<Axis> axes;
};

namespace tracing {

using Setting = Neighbourhood::Setting;

/// One of the stencil's images, or a channel of it.
struct Field {
  int image = 0;
  std::optional<int> channel;

  friend bool operator==(const Field&, const Field&) = default;
};

/// The source of a voxel's value. It has no pixels, so that asking for them is an error.
struct Symbol final : graph::Source {
  Buffer read(const Box& box) const override;

  std::shared_ptr<const Setting> setting;
  /// A position along this axis if it is set, else a sample of `field` at `offset`.
  std::optional<Axis> axis;
  Field field;
  expr::Offset offset{};
};

Image position(const std::shared_ptr<const Setting>& setting, Axis axis);

/// A value as one expression.
struct Formula {
  expr::Program program;
  /// What the program's inputs are: fields, or single values such as a mean that the function took
  /// from outside. The first image comes first, if it is read whole.
  std::vector<std::variant<Field, Image>> inputs;
};

Formula flatten(const Image& value, const Setting& setting);

}  // namespace tracing
}  // namespace voxmill
