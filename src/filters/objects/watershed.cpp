// The flood's level at each voxel is a reconstruction, and the voxels then drain along its slopes.
#include "filters/objects/watershed.hpp"

#include "filters/morphology/reconstruction.hpp"
#include "graph/header.hpp"
#include "voxmill/filters/watershed.hpp"
#include "voxmill/graph/operators/drainage.hpp"

namespace voxmill {
namespace {

using expr::Value;

const Declaration kWatershed(
    "watershed", kObjectsTopic,
    "Floods an image from markers, and labels each voxel with the marker that reaches it.\n"
    "Low values flood first, a plateau is divided by distance, and what is not reached is 0.",
    &watershed, {input("image", "The heights, such as a gradient or a negated distance.")},
    with_object_options<WatershedOptions>(
        {option("markers", &WatershedOptions::markers,
                "Labels, or a bool mask whose objects are numbered; if not given, the regional "
                "minima.")
             .unnamed(),
         option("mask", &WatershedOptions::mask, "The flood stays where this is not zero.")}));

/// The largest value of an unsigned type.
Value top_of(PixelType type) { return ~expr::constant(type, 0); }

/// The mask of the plateaus that have no lower neighbour.
Image regional_minima(const Scope& scope, int connectivity, const Image& levels) {
  pattern::Components plateaus = components_of(scope, levels.info().shape, connectivity);
  plateaus.answer = pattern::Components::Answer::unmarked;
  const Value own = expr::input(0, levels.dtype());
  Value lowest = own;
  Value leaks = expr::constant(PixelType::boolean, 0);
  for (const expr::Offset& offset : neighbours_in(scope, levels.info().shape, connectivity)) {
    const Value level = expr::input(0, levels.dtype(), offset);
    lowest = min(lowest, level);
    leaks = leaks | ((level == own) & !expr::input(1, PixelType::boolean, offset));
  }
  // Neighbours that both have no lower one are at one level, so a mask holds their plateaus.
  const Image flat =
      graph::map(levels.info(), {levels}, (lowest == own) & (own != top_of(levels.dtype())));
  return answer_for(std::move(plateaus), flat, graph::map(levels.info(), {levels, flat}, leaks));
}

/// Both zeros have one key, and NaN has the least.
Value depth_of(const Value& sample) {
  return passing_key(is_float(sample.type()) ? select(sample == 0, 0, sample) : sample,
                     expr::Order::descending);
}

}  // namespace

Image numbered(const Scope& scope, int connectivity, const Image& image) {
  return answer_for(components_of(scope, image.info().shape, connectivity), image, {},
                    PixelType::int32);
}

Image basins_of(const Scope& scope, int connectivity, const Image& depths, bool wide,
                const std::optional<Image>& mask, const std::optional<Image>& markers) {
  auto drainage = std::make_shared<pattern::Drainage>();
  const PixelType type = drainage->type = wide ? PixelType::uint64 : PixelType::uint32;
  ImageInfo info = depths.info();
  for (const Axis axis : scope.axes()) drainage->frame[axis] = info.shape[axis];
  drainage->connectivity = std::min<int>(connectivity, std::ssize(scope.axes()));

  Value level = min(convert(~expr::input(0, depths.dtype()), type), top_of(type) - 1);
  if (mask) level = select(expr::input(1, PixelType::boolean), level, top_of(type));
  const Image levels = graph::map(info, {depths, mask.value_or(depths)}, level);
  const Image labels =
      markers ? *markers
              : numbered(scope, connectivity, regional_minima(scope, connectivity, levels));
  info.type = labels.dtype();
  info.labels = true;
  info.header = renumbered(info.header);
  return graph::operate(info, std::move(drainage), info.shape, {levels, labels},
                        std::array{expr::input(0, type), expr::input(1, info.type)});
}

Image watershed(const Image& image, const WatershedOptions& options) {
  kWatershed.check(options);
  const auto& [markers, given_mask, connectivity, axes] = options;
  ImageInfo info = graph::common_grid(
      kWatershed.name(), std::array{image, markers.value_or(image), given_mask.value_or(image)});
  info.labels = false;
  const PixelType type = image.dtype();
  const Image depths = graph::map(info, {image}, depth_of(expr::input(0, type)));
  const Scope scope(kWatershed.name(), depths, axes);
  const bool wide = size_of(type) > (is_float(type) ? 4 : 2);
  const auto mask = given_mask ? std::optional(foreground_of(*given_mask)) : std::nullopt;
  if (!markers) return basins_of(scope, connectivity, depths, wide, mask, {});

  const Value is_inside =
      mask ? expr::input(2, PixelType::boolean) : expr::constant(PixelType::boolean, 1);
  Image labels = *markers;
  if (labels.dtype() == PixelType::boolean) {
    const Value is_seed = expr::input(1, PixelType::boolean) & is_inside;
    labels = numbered(scope, connectivity,
                      graph::map(info, {image, labels, mask.value_or(image)}, is_seed));
  }
  const PixelType result = labels.dtype();
  const Value is_marked = convert(expr::input(1, result), PixelType::boolean);
  const Value limit = select(is_inside, expr::input(0, depths.dtype()), 0);
  const Image flood =
      reconstructed_keys(scope, connectivity, info, {depths, labels, mask.value_or(image)},
                         select(is_marked, limit, 0), limit);
  if (!is_float(result)) return basins_of(scope, connectivity, flood, wide, mask, labels);

  // Labels that are floats pass as their bits.
  const Value bits = reinterpret(expr::input(1, result), expr::key_type(result));
  const Image basins = basins_of(scope, connectivity, flood, wide, mask,
                                 graph::map(info, {image, labels}, select(is_marked, bits, 0)));
  return graph::map(basins.info(), {basins}, reinterpret(expr::input(0, basins.dtype()), result));
}

}  // namespace voxmill
