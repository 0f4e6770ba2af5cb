#include "filters/labels/keys.hpp"
#include "filters/objects/objects.hpp"
#include "voxmill/filters/labels.hpp"

namespace voxmill {
namespace {

using expr::Value;

const Declaration kBoundaries(
    "boundaries", kObjectsTopic,
    "Gives the mask of the voxels that have a neighbour with another value.\n"
    "The image's edge is no boundary.",
    &boundaries, {input("image", "A mask, or labels.")},
    with_object_options<BoundariesOptions>(
        {option("mode", &BoundariesOptions::mode,
                "thick marks both sides; inner only objects; outer the background, and objects "
                "where they touch each other.")}));

// Whether `bits` is not zero for some neighbour.
Value for_any(const std::vector<expr::Offset>& offsets, const graph::Neighbours& at,
              const std::function<Value(const Value&)>& bits) {
  std::optional<Value> any;
  for (const expr::Offset& offset : offsets) any = any ? *any | bits(at(offset)) : bits(at(offset));
  return any ? convert(*any, PixelType::boolean) : expr::constant(PixelType::boolean, 0);
}

}  // namespace

Image boundaries(const Image& image, const BoundariesOptions& options) {
  kBoundaries.check(options);
  const Scope scope(kBoundaries.name(), image, options.axes);
  const auto neighbours = [&](int connectivity) {
    return neighbours_in(scope, image.info().shape, connectivity);
  };
  const Image keys = is_float(image.dtype()) ? graph::map(image, label_key) : image;
  return graph::stencil(keys, keys.dtype(), Border::nearest, 0, [&](const graph::Neighbours& at) {
    const Value own = at({});
    const Value is_object = convert(own, PixelType::boolean);
    Value differs = for_any(neighbours(options.connectivity), at,
                            [&](const Value& other) { return other ^ own; });
    if (options.mode == BoundaryMode::thick) return differs;
    if (options.mode == BoundaryMode::inner) return differs & is_object;
    if (image.dtype() == PixelType::boolean) return differs & !is_object;
    const Value touches = for_any(neighbours(kAllNeighbours), at, [&](const Value& other) {
      return min(label_key(other), label_key(other ^ own));
    });
    return differs & (touches | !is_object);
  });
}

}  // namespace voxmill
