#include "filters/distance/transform.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "filters/labels/keys.hpp"
#include "voxmill/graph/operators/nearest.hpp"

namespace voxmill::nearest {
namespace {

using expr::Value;
using pattern::Gap;
using pattern::Parabolas;

/// The costs of the nearest goals along the axes taken so far, in as few bytes as will do.
struct Costs {
  Image image;
  /// What 1 in the image costs; 0 before any axis is taken.
  std::int64_t scale = 0;
  /// The value that stands for no goal.
  std::int64_t far = 1;
  /// Whether the values are yet to be squared.
  bool are_steps = false;

  Value value() const { return expr::input(0, image.dtype()); }
  Value is_far() const { return value() == expr::parameter(image.dtype(), far); }
};

ImageInfo plain(const Image& image, PixelType type) {
  ImageInfo info = image.info();
  info.type = type;
  info.labels = false;
  return info;
}

/// Before any axis is taken, a voxel is a goal or has none.
Costs unless(const Image& image, const std::function<Value(const Value&)>& is_goal) {
  return {
      graph::map(image, [&](const Value& v) { return convert(!is_goal(v), PixelType::uint8); })};
}

std::shared_ptr<Gap> gap_for(const Image& image, const Metric& metric, Gap::Answer answer) {
  auto gap = std::make_shared<Gap>();
  gap->answer = answer;
  gap->length = image.info().shape[kX];
  gap->reach = metric.most == std::numeric_limits<std::int64_t>::max()
                   ? gap->length - 1
                   : pattern::steps_within(metric.most, metric.weights[kX], gap->length - 1);
  return gap;
}

Costs along_x(const Image& image, const Value& key, const Metric& metric, Gap::Answer answer) {
  const auto gap = gap_for(image, metric, answer);
  const auto far = static_cast<std::uint64_t>(gap->reach + 1);
  const auto bytes = static_cast<int>(std::bit_ceil((std::bit_width(far) + 7U) / 8));
  return {graph::operate(plain(image, integer_type(bytes, false)), gap, image.info().shape, {image},
                         {&key, 1}),
          metric.weights[kX], gap->reach + 1, true};
}

/// Takes one more axis. `tags` is null for `Parabolas::Answer::cost`.
Costs along(Axis axis, const Costs& costs, const Metric& metric, Parabolas::Answer answer,
            const Image* tags) {
  const std::int64_t scale = std::gcd(costs.scale, metric.weights[axis]);
  const auto parabolas = std::make_shared<Parabolas>();
  parabolas->answer = answer;
  parabolas->axis = axis;
  parabolas->length = costs.image.info().shape[axis];
  parabolas->weight = metric.weights[axis] / scale;
  parabolas->cap = metric.most / scale + 1;
  const bool is_narrow =
      parabolas->is_held_by(PixelType::int32) && (tags == nullptr || size_of(tags->dtype()) <= 4);
  const PixelType type = is_narrow ? PixelType::int32 : PixelType::int64;

  Value cost = convert(costs.value(), type);
  if (costs.are_steps) cost = cost * cost;
  if (const std::int64_t factor = costs.scale / scale; factor > 1)
    cost = cost * expr::parameter(type, factor);
  if (costs.are_steps || costs.scale != scale)
    cost = select(costs.is_far(), expr::parameter(type, parabolas->cap), cost);
  std::vector inputs{costs.image};
  std::vector values{cost};
  if (tags != nullptr) {
    inputs.push_back(*tags);
    const Value bits = label_key(expr::input(1, tags->dtype()));
    values.push_back(reinterpret(convert(bits, expr::key_type(type)), type));
  }
  return {
      graph::operate(plain(costs.image, type), parabolas, costs.image.info().shape, inputs, values),
      scale, parabolas->cap};
}

bool starts_along_x(const Metric& metric) { return !metric.axes.empty() && metric.axes[0] == kX; }

std::span<const Axis> other_axes(const Metric& metric) {
  return std::span(metric.axes).subspan(starts_along_x(metric) ? 1 : 0);
}

Costs first_costs(const Image& image, Goal goal, const Metric& metric) {
  const Value own = expr::input(0, image.dtype());
  if (!starts_along_x(metric)) {
    return unless(image, [&](const Value& value) {
      return goal == Goal::other ? expr::constant(PixelType::boolean, 0) : value == 0;
    });
  }
  if (goal == Goal::zero) return along_x(image, own == 0, metric, Gap::Answer::to_nonzero);
  Costs costs = along_x(image, label_key(own), metric, Gap::Answer::to_other);
  if (goal == Goal::other_from_nonzero) {
    costs.image = graph::map(costs.image.info(), {costs.image, image},
                             select(expr::input(1, image.dtype()) == 0, 0, costs.value()));
  }
  return costs;
}

}  // namespace

Image distances(const Image& image, Goal goal, const Metric& metric, PixelType type) {
  Costs costs = first_costs(image, goal, metric);
  for (const Axis axis : other_axes(metric)) {
    costs = goal == Goal::zero ? along(axis, costs, metric, Parabolas::Answer::cost, nullptr)
                               : along(axis, costs, metric, Parabolas::Answer::cost_within, &image);
  }
  Value length = convert(costs.value(), type);
  if (!costs.are_steps) length = sqrt(length);
  const double unit = metric.unit * std::sqrt(static_cast<double>(costs.scale));
  if (unit != 1) length = length * expr::parameter(type, unit);
  return graph::map(costs.image.info(), {costs.image}, select(costs.is_far(), HUGE_VAL, length));
}

Image nearest_labels(std::string_view step, const Image& labels, const Steps& radii, double limit) {
  // The steps are in radii. An axis that the ellipsoid cannot leave a voxel along is left alone.
  Steps steps{};
  for (const Axis axis : kAllAxes) {
    if (radii[axis] * radii[axis] * limit >= 1) steps[axis] = 1 / radii[axis];
  }
  Metric metric(step, labels.info().shape, steps, (limit - 1) / 8);
  metric.limit_to(limit);

  const PixelType type = labels.dtype();
  const Value own = expr::input(0, type);
  Costs costs = unless(labels, [](const Value& label) { return label != 0; });
  Image tags = labels;
  if (starts_along_x(metric)) {
    const Value bits = label_key(own);
    costs = along_x(labels, own != 0, metric, Gap::Answer::to_nonzero);
    tags = graph::operate(plain(labels, bits.type()), gap_for(labels, metric, Gap::Answer::nonzero),
                          labels.info().shape, {labels}, {&bits, 1});
  }
  for (const Axis axis : other_axes(metric)) {
    tags = graph::map(along(axis, costs, metric, Parabolas::Answer::tag, &tags).image,
                      [&](const Value& tag) { return reinterpret(tag, expr::key_type(type)); });
    costs = along(axis, costs, metric, Parabolas::Answer::cost, nullptr);
  }
  const Value bits = label_key(expr::input(0, tags.dtype()));
  return graph::map(labels.info(), {tags},
                    type == PixelType::boolean ? bits != 0 : reinterpret(bits, type));
}

}  // namespace voxmill::nearest
