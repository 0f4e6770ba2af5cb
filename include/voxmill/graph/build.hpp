// How filters make images: each function adds one node to the lazy graph.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "voxmill/core/buffer.hpp"
#include "voxmill/expr/value.hpp"
#include "voxmill/graph/image.hpp"
#include "voxmill/graph/io.hpp"
#include "voxmill/graph/patterns.hpp"

namespace voxmill::graph {

/// A regular selection of samples. Axis `a` of the result runs along axis `from[a]` of the input,
/// from `start[a]` in steps of `step[a]`, which may be negative.
struct View {
  Index start{};
  Index step{1, 1, 1, 1, 1};
  std::array<Axis, kAxisCount> from = kAllAxes;
};

/// An image of samples that exist already and will not change.
Image stored(ImageInfo info, Buffer buffer);
Image sourced(ImageInfo info, std::shared_ptr<const Source> source);
/// `info` describes the result. No samples are copied.
Image viewed(ImageInfo info, const Image& image, const View& view);

/// The grid that users' images share, for a result of `step`. An image without t or c, or with no
/// spatial axes at all, broadcasts; one without calibration takes the others'. Refuses any other
/// difference in shape, and positions that differ by more than 1/1000 of a voxel.
ImageInfo common_grid(std::string_view step, std::span<const Image> images);

/// Applies `value`, in which `expr::input(k)` stands for `inputs[k]`, at every sample of `info`,
/// and gives the result its type. Inputs repeat along the axes where their length is 1.
Image map(ImageInfo info, const std::vector<Image>& inputs, const expr::Value& value);

/// The same for one input, which `function` receives. The result is not marked as labels.
Image map(const Image& image, const std::function<expr::Value(const expr::Value&)>& function);

/// Gives the sample at an offset from the current one.
using Neighbours = std::function<expr::Value(const expr::Offset&)>;

/// Applies `function` to the neighbours of each sample, converted to `type`.
Image stencil(const Image& image, PixelType type, Border border, double cval,
              const std::function<expr::Value(const Neighbours&)>& function);

/// `lines` has one term. The image is converted to its type on the way in.
Image lines(const Image& image, pattern::Lines lines);
/// The image has the type of `rank`.
Image rank(const Image& image, const pattern::Rank& rank);
/// The image is int64.
Image scan(const Image& image);

/// Applies an operator to `values`, which are evaluated over `domain`; inputs are as in `map`.
/// `info` describes the result, its type included.
Image operate(ImageInfo info, pattern::SharedOperator pattern, const Shape& domain,
              const std::vector<Image>& inputs, std::span<const expr::Value> values,
              const std::vector<Image>& tables = {});
/// The same for an operator that takes in one image, converted to `work`.
Image operate(ImageInfo info, pattern::SharedOperator pattern, const Image& image, PixelType work,
              const std::vector<Image>& tables = {});

/// Reduces `values`, one for each of `fold.kinds`, over samples of `shape`; inputs are as in `map`.
/// The result has the axes of `inputs[0]` that are not reduced, and x. It has no geometry.
Image fold(const Shape& shape, const std::vector<Image>& inputs,
           std::span<const expr::Value> values, pattern::Fold fold);
Image histogram(const Shape& shape, const std::vector<Image>& inputs, const expr::Value& bin,
                const pattern::Histogram& histogram);

}  // namespace voxmill::graph
