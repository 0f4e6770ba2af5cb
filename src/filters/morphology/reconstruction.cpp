#include "filters/morphology/reconstruction.hpp"

#include "filters/voxelwise/term.hpp"
#include "voxmill/filters/logic.hpp"
#include "voxmill/filters/reconstruction.hpp"
#include "voxmill/graph/operators/reconstruction.hpp"

namespace voxmill {
namespace {

using expr::Value;

const Declaration kReconstruct(
    "reconstruct", "Morphology",
    "Spreads a seed image under a mask image, or over it, until nothing changes.\n"
    "Of masks and labels, dilation keeps the objects that hold a seed.",
    &reconstruct,
    {input("seed", "The values that spread."), input("mask", "How far each voxel may change.")},
    with_object_options<ReconstructOptions>(
        {option("method", &ReconstructOptions::method,
                "Whether high values spread under the mask, or low ones over it.")},
        "; all neighbours if not given."));

}  // namespace

Image reconstructed_keys(const Scope& scope, int connectivity, const ImageInfo& info,
                         const std::vector<Image>& inputs, const Value& seed, const Value& limit) {
  auto reconstruction = std::make_shared<pattern::Reconstruction>();
  reconstruction->type = limit.type();
  for (const Axis axis : scope.axes()) reconstruction->frame[axis] = info.shape[axis];
  reconstruction->connectivity = std::min(connectivity, std::max<int>(std::ssize(scope.axes()), 1));
  ImageInfo keys = info;
  keys.type = limit.type();
  keys.labels = false;
  return graph::operate(keys, std::move(reconstruction), info.shape, inputs,
                        std::array{seed, limit});
}

Value passing_key(const Value& sample, expr::Order order) {
  const Value key = to_key(sample, order);
  return is_float(sample.type()) ? select(is_nan(sample), 0, key) : key;
}

Image reconstruct(const Image& seed, const Image& mask, const ReconstructOptions& options) {
  kReconstruct.check(options);
  ImageInfo info = graph::common_grid(kReconstruct.name(), std::array{mask, seed});
  const voxelwise::Term seeds(seed, 0);
  const voxelwise::Term limits(mask, 1);
  const Image whole_mask = graph::map(info, {mask}, expr::input(0, mask.dtype()));
  const Scope scope(kReconstruct.name(), whole_mask, options.axes);
  const int connectivity = options.connectivity.value_or(kAllNeighbours);
  const bool dilates = options.method == ReconstructionBy::dilation;

  if (has_labels(mask)) {
    if (!dilates) refuse(kReconstruct.name(), "method", "erosion", "dilation, as mask is labels");
    info.labels = true;
    const Value label = expr::input(0, mask.dtype());
    const Image kept =
        marked_objects(scope, connectivity, graph::map(info, {mask}, label), seed != 0);
    return graph::map(info, {mask, kept}, select(expr::input(1, PixelType::boolean), label, 0));
  }
  const PixelType type = voxelwise::common_type({seeds, limits});
  if (type == PixelType::boolean) {
    return dilates ? marked_objects(scope, connectivity, whole_mask, seed)
                   : marked_objects(scope, connectivity, whole_mask == 0, seed == 0) == 0;
  }
  const expr::Order order = dilates ? expr::Order::ascending : expr::Order::descending;
  Image keys =
      reconstructed_keys(scope, connectivity, info, {seed, mask},
                         passing_key(seeds.as(type), order), passing_key(limits.as(type), order));
  if (dilates && keys.dtype() == type) return keys;
  return graph::map(keys, [&](const Value& key) { return from_key(key, type, order); });
}

}  // namespace voxmill
