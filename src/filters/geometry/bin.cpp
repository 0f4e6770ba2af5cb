#include <bit>
#include <cmath>

#include "filters/geometry/blocks.hpp"
#include "filters/geometry/regrid.hpp"

namespace voxmill {
namespace {

const Declaration kBin(
    "bin", "Geometry",
    "Makes one voxel of each block.\nVoxels at the far ends that fill no block are left out.", &bin,
    {input("image", "What to shrink.")},
    {option("factor", &BinOptions::factor, "The width of a block, in voxels.")
         .between(1, kLongestRadius),
     option("method", &BinOptions::method,
            "How a block becomes one value, but not argmax; if not given, the mean, or for masks "
            "and labels what is most common at its centre."),
     option("axes", &BinOptions::axes, "The axes to shrink; the spatial ones if not given."),
     option("dtype", &BinOptions::dtype, "The result's type; if not given, as for project.")});

// The errors of longer sums in float32 would show.
constexpr std::int64_t kLongestBlend = 64;

// In one pass. Weights that are powers of two keep sums of whole numbers exact.
Image means(const Image& image, Regrid grid, const Shape& block, std::optional<PixelType> dtype) {
  double total = 1;
  for (const Axis axis : pattern::kLineOrder) {
    if (block[axis] == 1) continue;
    const auto taps = static_cast<std::uint64_t>(block[axis]);
    const double weight = 1 / static_cast<double>(std::bit_ceil(taps));
    grid.samplings[axis].start = std::floor(grid.samplings[axis].start);
    grid.samplings[axis].smoothing.assign(taps, weight);
    total *= weight * static_cast<double>(taps);
  }
  const Precision types(image.dtype(), dtype, false);
  grid.info.labels = false;
  const Image sums = grid.sample(image, types.work, 0);
  if (total == 1) return converted(sums, types.result);
  return graph::map(sums, [&](const expr::Value& sum) {
    return convert(sum / expr::parameter(types.work, total), types.result);
  });
}

}  // namespace

Image bin(const Image& image, const BinOptions& options) {
  kBin.check(options);
  const ImageInfo& info = image.info();
  const Scope scope(kBin.name(), image, options.axes);
  const Projection method = options.method.value_or(Projection::mean);
  if (method == Projection::argmax)
    refuse(kBin.name(), "method", "argmax", "max, min, mean or sum");
  if (info.labels && options.method && method != Projection::max && method != Projection::min)
    refuse(kBin.name(), "method", name_of(method), "max, min or left out for labels");

  const auto factors = scope.by_axis("factor", options.factor);
  Regrid grid(info);
  Shape block = kOneSample;
  for (const Axis axis : scope.axes()) {
    block[axis] =
        std::max<std::int64_t>(std::min<std::int64_t>(factors[axis], info.shape[axis]), 1);
    const auto step = static_cast<double>(block[axis]);
    grid.place(axis, info.shape[axis] / block[axis], (step - 1) / 2, step);
  }
  const Interpolator how(scope, info, Interpolation::linear, options.dtype);
  if (!options.method && how.votes()) return grid.vote(kBin.name(), image, how, 0);
  if (method == Projection::mean && std::ranges::max(block) <= kLongestBlend)
    return means(image, grid, block, options.dtype);
  return reduce_blocks(image, grid.info, block, method, options.dtype);
}

}  // namespace voxmill
