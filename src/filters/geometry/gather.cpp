#include "filters/geometry/gather.hpp"

#include <fmt/format.h>

#include <cmath>

#include "graph/header.hpp"
#include "voxmill/filters/slice.hpp"
#include "voxmill/graph/operators/gather.hpp"

namespace voxmill {
namespace {

using pattern::Gather;

// Where every position is a voxel's own, one tap gives what many would.
bool meets_voxels(const Gather& op, int k, bool prefilter) {
  if (op.source[Gather::axis(k)] == 1) return true;
  return (prefilter || op.along[k] != Interpolation::cubic) &&
         std::ranges::all_of(op.map[k], [](double entry) { return entry == std::round(entry); }) &&
         std::ranges::all_of(op.pushes, [k](const Gather::Vector& push) { return push[k] == 0; });
}

Gather describe(std::string_view step, const Shape& source, const Shape& result,
                const Reading& reading, const Interpolator& how) {
  Gather op;
  op.source = source;
  op.pushes = reading.pushes;
  op.mode = reading.mode;
  op.grid_mode = reading.grid_mode;
  for (int k = 0; k < 3; ++k) {
    for (int column = 0; column < 4; ++column) {
      const double entry = reading.map[k][column];
      if (!(std::abs(entry) <= 1e30)) {
        refuse(step, "a step or an offset", fmt::format("{} voxels", entry), "at most 1e30");
      }
      op.map[k][column] = column < 3 && result[Gather::axis(column)] == 1 ? 0 : entry;
    }
    op.along[k] = how.along[Gather::axis(k)];
    if (meets_voxels(op, k, reading.prefilter)) op.along[k] = Interpolation::nearest;
  }
  return op;
}

Image apply(Gather op, Image source, ImageInfo grid, const Reading& reading) {
  Axes splined;
  Border border = Border::mirror;
  for (int k = 0; k < 3; ++k) {
    if (op.along[k] != Interpolation::cubic || !reading.prefilter) continue;
    splined.set(Gather::axis(k), true);
    border = op.tap_border(k);
  }
  if (!splined.empty()) source = spline_coefficients(source, splined, op.type, border);
  if (!Gather::can_convert(source.dtype(), op.type)) source = converted(source, op.type);

  std::vector<Image> components;
  std::vector<expr::Value> values;
  for (int j = 0; j < std::ssize(op.pushes); ++j) {
    const Image& field = reading.field.value();
    components.push_back(field.axes().has(kC) ? select(field, {.c = j}) : field);
    values.push_back(convert(expr::input(j, field.dtype()), PixelType::float64));
  }
  if (values.empty()) values.push_back(expr::constant(PixelType::float64, 0));
  grid.type = op.type;
  const Shape domain = grid.shape;
  return graph::operate(std::move(grid), std::make_shared<Gather>(std::move(op)), domain,
                        components, values, {source});
}

Axes moved_axes(const Reading& reading) {
  Axes axes;
  for (const Axis axis : kSpatialAxes.list()) {
    axes.set(axis, reading.field || reading.map[column_of(axis)] != kIdentity[column_of(axis)]);
  }
  return axes;
}

}  // namespace

Image gather(std::string_view step, const Image& image, ImageInfo grid, const Reading& reading,
             const Interpolator& how) {
  const ImageInfo& info = image.info();
  if (reading.field && reading.field->axes().has(kT)) {
    const ImageInfo& field = reading.field->info();
    if (info.axes.has(kT) && field.shape[kT] != info.shape[kT]) {
      throw ValueError(fmt::format("{}: the image has {} time points, but the field has {}", step,
                                   info.shape[kT], field.shape[kT]));
    }
    grid.axes.set(kT, true);
    grid.shape[kT] = field.shape[kT];
    if (!info.axes.has(kT)) grid.geometry.time_step = field.geometry.time_step;
  }
  checked_bytes(PixelType::float64, grid.shape);
  grid.labels = how.labels;
  // A caller that can track the move has made a new header.
  if (grid.header == info.header) grid.header = displaced(info.header, moved_axes(reading));
  check_cval(step, how, reading.cval);
  if (sample_count(info.shape) == 0 || sample_count(grid.shape) == 0) {
    if (sample_count(grid.shape) > 0 && reading.mode != Border::constant)
      refuse(step, "mode", name_of(reading.mode), "constant for an empty image");
    return graph::map(std::move(grid), {}, expr::parameter(how.result, reading.cval));
  }

  Gather op = describe(step, info.shape, grid.shape, reading, how);
  if (op.votes() && is_float(info.type)) {
    // Labels are integers, and keys sort as floats do. Adding 0 makes -0 and +0 one label.
    const Image keys = graph::map(image, [](const expr::Value& v) { return expr::to_key(v + 0); });
    op.type = keys.dtype();
    op.outside = expr::key_of(info.type, reading.cval);
    const Image winners = apply(std::move(op), keys, grid, reading);
    const expr::Value value = expr::from_key(expr::input(0, keys.dtype()), info.type);
    return graph::map(std::move(grid), {winners}, convert(value, how.result));
  }
  op.type = how.work;
  op.outside = expr::sample_bits(op.type, reading.cval);
  return converted(apply(std::move(op), image, std::move(grid), reading), how.result);
}

}  // namespace voxmill
