#include "filters/array_argument.hpp"
#include "filters/objects/objects.hpp"

namespace voxmill {
namespace {

const Declaration kLabel(
    "label", kObjectsTopic,
    "Numbers the connected objects from 1 in raster order, as SciPy does.\n"
    "Any value but zero is foreground; in an image of labels, only equal values connect.",
    &label, {input("image", "A mask, or labels.")}, [] {
      std::vector fields = with_object_options<LabelOptions>({}, "; 1 if not given.");
      fields.push_back(option("structure", &LabelOptions::structure,
                              "The neighbours as a symmetric array of 3 along each axis, in place "
                              "of connectivity."));
      fields.push_back(option("dtype", &LabelOptions::dtype,
                              "An integer type; more objects than it holds is an error."));
      return fields;
    }());

// Leaves the neighbours that `structure` has.
void keep_neighbours(const Scope& scope, const Footprint& structure,
                     std::vector<expr::Offset>& all) {
  const std::vector<std::uint8_t>& mask = structure.mask;
  const ArrayArgument array{scope, "structure", structure.shape};
  array.shape(mask.size());
  if (structure.shape != std::vector<std::int64_t>(scope.axes().size(), 3))
    array.reject("3 along each axis");
  if (!std::equal(mask.begin(), mask.end(), mask.rbegin(), [](bool a, bool b) { return a == b; }))
    refuse(kLabel.name(), "structure", "not symmetric", "the same when turned about its centre");
  std::erase_if(all, [&](const expr::Offset& offset) {
    std::size_t place = 0;
    for (const Axis axis : scope.axes()) place = 3 * place + (1 + offset[axis]);
    return mask[place] == 0;
  });
}

}  // namespace

Image label(const Image& image, const LabelOptions& options) {
  kLabel.check(options);
  const Scope scope(kLabel.name(), image, options.axes);
  if (is_float(options.dtype) || options.dtype == PixelType::boolean)
    refuse(kLabel.name(), "dtype", name_of(options.dtype), "an integer type");
  if (options.structure && options.connectivity)
    throw ValueError("label: give connectivity or structure, not both");
  const Footprint structure = options.structure.value_or(Footprint::ball);
  pattern::Components components = components_of(
      scope, image.info().shape,
      options.connectivity.value_or(structure.kind == Footprint::ball ? 1 : kAllNeighbours));
  if (structure.kind == Footprint::array) keep_neighbours(scope, structure, components.neighbours);
  return answer_for(std::move(components), image, {}, options.dtype);
}

}  // namespace voxmill
