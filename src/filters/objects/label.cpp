#include <fmt/format.h>

#include "filters/objects/objects.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill {
namespace {

const Declaration kLabel(
    "label", kObjectsTopic,
    "Numbers the connected objects from 1 in raster order, as SciPy does.\n"
    "Any value but zero is foreground; in an image of labels, only equal values connect.",
    &label, {input("image", "A mask, or labels.")}, [] {
      std::vector fields = with_object_options<LabelOptions>({}, "; 1 if not given.");
      fields.push_back(option("structure", &LabelOptions::structure,
                              "The neighbours as a symmetric mask of 3 along each axis, in place "
                              "of connectivity."));
      fields.push_back(option("dtype", &LabelOptions::dtype,
                              "An integer type; more objects than it holds is an error."));
      return fields;
    }());

// Leaves the neighbours that `structure` has.
void keep_neighbours(const Scope& scope, const Image& structure, std::vector<expr::Offset>& all) {
  const std::vector<Axis> own = structure.axes().list();
  if (structure.shape() != std::vector<std::int64_t>(scope.axes().size(), 3)) {
    refuse(kLabel.name(), "structure", to_text(structure.info().shape, structure.axes()),
           fmt::format("3 along each of {} axes", scope.axes().size()));
  }
  const Buffer mask = read_pixels(graph::map(
      structure, [](const expr::Value& sample) { return convert(sample, PixelType::boolean); }));
  const auto has = [&](const expr::Offset& offset, int sign) {
    Index at{};
    for (std::size_t k = 0; k < own.size(); ++k) at[own[k]] = 1 + sign * offset[scope.axes()[k]];
    return *mask.data<bool>(at);
  };
  for (const expr::Offset& offset : components_of(scope, {3, 3, 3, 3, 1}, 4).neighbours) {
    if (has(offset, 1) != has(offset, -1))
      refuse(kLabel.name(), "structure", "not symmetric", "the same when turned about its centre");
  }
  std::erase_if(all, [&](const expr::Offset& offset) { return !has(offset, 1); });
}

}  // namespace

Image label(const Image& image, const LabelOptions& options) {
  kLabel.check(options);
  const Scope scope(kLabel.name(), image, options.axes);
  if (is_float(options.dtype) || options.dtype == PixelType::boolean)
    refuse(kLabel.name(), "dtype", name_of(options.dtype), "an integer type");
  if (options.structure && options.connectivity)
    throw ValueError("label: give connectivity or structure, not both");
  pattern::Components components =
      components_of(scope, image.info().shape,
                    options.connectivity.value_or(options.structure ? kAllNeighbours : 1));
  if (options.structure) keep_neighbours(scope, *options.structure, components.neighbours);
  return answer_for(std::move(components), image, {}, options.dtype);
}

}  // namespace voxmill
