// The objects of a range of values that hold a seed.
#include <fmt/format.h>

#include <cmath>

#include "filters/objects/objects.hpp"
#include "filters/voxelwise/step.hpp"
#include "voxmill/filters/logic.hpp"

namespace voxmill {
namespace {

const Declaration kHysteresis(
    "hysteresis", kObjectsTopic,
    "Gives the mask of the voxels above a low level that are connected to one above a high level.",
    &hysteresis, {input("image", "What to threshold.")},
    with_object_options<HysteresisOptions>(
        {option("low", &HysteresisOptions::low, "The mask holds only values greater than this.")
             .required(),
         option("high", &HysteresisOptions::high, "Each object has a value greater than this.")
             .required()}));

const Declaration kRegionGrow(
    "region_grow", kObjectsTopic,
    "Gives the mask of the voxels in a range of values that are connected to a seed.", &region_grow,
    {input("image", "What to segment.")},
    with_object_options<RegionGrowOptions>(
        {option("seed", &RegionGrowOptions::seed, "The index of a voxel to grow from."),
         option("seeds", &RegionGrowOptions::seeds, "A mask of voxels to grow from instead."),
         option("low", &RegionGrowOptions::low, "The least value of the region."),
         option("high", &RegionGrowOptions::high, "The greatest value of the region."),
         option("tolerance", &RegionGrowOptions::tolerance,
                "In place of low and high, how far a value may be from that of the seed; 0 if "
                "none of the three is given.")
             .at_least(0)}));

void check_within(const Declaration& step, std::string_view name, const Image& image,
                  const Image& other) {
  const ImageInfo both = graph::common_grid(step.name(), std::array{image, other});
  if (both.shape == image.info().shape) return;
  refuse(step.name(), name, to_text(other.info().shape, other.axes()),
         "no larger than the image, which is " + to_text(image.info().shape, image.axes()));
}

void check_levels(const Declaration& step, const Image& image, const std::optional<Operand>& low,
                  const std::optional<Operand>& high) {
  const auto check = [&](std::string_view name, const std::optional<Operand>& level) {
    if (const auto* other = level ? std::get_if<Image>(&level->value) : nullptr)
      check_within(step, name, image, *other);
    const auto number = level ? voxelwise::number_of(*level) : std::nullopt;
    if (number && std::isnan(*number)) refuse(step.name(), name, "nan", "a number");
    return number;
  };
  const auto least = check("low", low);
  const auto most = check("high", high);
  if (!least || !most || *least <= *most) return;
  refuse(step.name(), "low", voxelwise::text_of(*low),
         "at most high, which is " + voxelwise::text_of(*high));
}

Index position_of(const Scope& scope, const Shape& shape, const PerAxis<int>& seed) {
  const std::string text = fmt::to_string(fmt::join(seed.values, ","));
  if (seed.values.size() != scope.axes().size())
    refuse(kRegionGrow.name(), "seed", text, fmt::format("{} indices", scope.axes().size()));
  Index position{};
  std::ranges::copy(scope.by_axis("seed", seed), position.begin());
  for (const Axis axis : scope.axes()) {
    if (position[axis] >= 0 && position[axis] < shape[axis]) continue;
    refuse(kRegionGrow.name(), "seed", text,
           fmt::format("from 0 to {} along {}", shape[axis] - 1, kAxisLetters[axis]));
  }
  return position;
}

Image only_at(const Scope& scope, const Image& image, const Index& position) {
  expr::Value is_there = expr::constant(PixelType::boolean, 1);
  for (const Axis axis : scope.axes())
    is_there = is_there & (expr::index(axis) == expr::parameter(PixelType::int64, position[axis]));
  return graph::map(image.info(), {}, is_there);
}

Image near_seed(const Scope& scope, const Image& image, const Index& position, double tolerance) {
  ImageInfo voxel = image.info();
  for (const Axis axis : scope.axes()) voxel.shape[axis] = 1;
  expr::Value own = expr::input(0, image.dtype());
  expr::Value seed = expr::input(1, image.dtype());
  PixelType type = PixelType::float64;
  if (!is_float(image.dtype())) {
    // Keys are unsigned and as far apart as their samples, so the difference is exact.
    type = PixelType::uint64;
    own = expr::to_key(own, expr::Order::ascending);
    seed = expr::to_key(seed, expr::Order::ascending);
    tolerance = std::floor(tolerance);
  }
  const expr::Value gap = convert(max(own, seed), type) - convert(min(own, seed), type);
  return graph::map(image.info(), {image, graph::viewed(voxel, image, {.start = position})},
                    (own == seed) | (gap <= expr::parameter(type, tolerance)));
}

}  // namespace

Image hysteresis(const Image& image, const HysteresisOptions& options) {
  kHysteresis.check(options);
  const Scope scope(kHysteresis.name(), image, options.axes);
  check_levels(kHysteresis, image, options.low, options.high);
  return marked_objects(scope, options.connectivity, image > options.low.value(),
                        image > options.high.value());
}

Image region_grow(const Image& image, const RegionGrowOptions& options) {
  kRegionGrow.check(options);
  const Scope scope(kRegionGrow.name(), image, options.axes);
  const auto& [seed, seeds, low, high, tolerance, connectivity, axes] = options;
  if (seed.has_value() == seeds.has_value()) throw ValueError("region_grow: give seed or seeds");
  if ((low || high) && tolerance)
    throw ValueError("region_grow: give tolerance, or low and high, not both");
  if (!low && !high && !seed) throw ValueError("region_grow: with seeds, give low, high or both");
  check_levels(kRegionGrow, image, low, high);
  if (seeds) check_within(kRegionGrow, "seeds", image, *seeds);

  const Index position = seed ? position_of(scope, image.info().shape, *seed) : Index{};
  const Image range = low && high ? (image >= *low) & (image <= *high)
                      : low       ? image >= *low
                      : high      ? image <= *high
                                  : near_seed(scope, image, position, tolerance.value_or(0));
  return marked_objects(scope, connectivity, range,
                        seeds ? *seeds != 0 : only_at(scope, image, position));
}

}  // namespace voxmill
