#include <fmt/format.h>

#include <cmath>

#include "filters/derivatives.hpp"
#include "filters/objects/objects.hpp"
#include "filters/separable.hpp"
#include "voxmill/filters/statistics.hpp"

namespace voxmill {
namespace {

using expr::Offset;
using expr::Value;

const Declaration kCanny(
    "canny", "Features",
    "Gives the mask of thin edges, by Canny's method in 2-D or 3-D.\n"
    "The levels are lengths of the smoothed image's gradient. One that is not given is half or "
    "twice the other; with neither, high is a fifth of the greatest.",
    &canny, {input("image", "What to find edges in.")},
    with_common_options<CannyOptions>(
        {option("sigma", &CannyOptions::sigma, "The standard deviation of the smoothing.")
             .at_least(0),
         option("low", &CannyOptions::low, "Every voxel of an edge is at least this steep.")
             .at_least(0),
         option("high", &CannyOptions::high, "Every edge is somewhere at least this steep.")
             .at_least(0)}));

using Samples = std::function<Value(const Offset&)>;
using Line = std::function<Value(const Value& before, const Value& own, const Value& after)>;

Samples combined(Axis axis, Samples field, Line line) {
  return [axis, field = std::move(field), line = std::move(line)](const Offset& offset) {
    return line(field(along(axis, -1, offset)), field(offset), field(along(axis, 1, offset)));
  };
}

Samples field_of(int input, PixelType type) {
  return [=](const Offset& offset) { return expr::input(input, type, offset); };
}

/// Sobel's gradient of input 0, scaled so that a ramp gives its slope.
struct Gradient {
  Gradient(const std::vector<Axis>& axes, const AxisValues& step, PixelType type) {
    for (const Axis axis : axes) {
      Samples field = field_of(0, type);
      for (const Axis other : axes) {
        field =
            combined(other, field, [=](const Value& before, const Value& own, const Value& after) {
              return other == axis ? after - before : fma(own, 2, before + after);
            });
      }
      const double gain = 2 << 2 * (axes.size() - 1);
      directions.push_back(field({}));
      slopes.push_back(directions.back() * expr::parameter(type, 1 / (gain * step[axis])));
    }
  }

  std::vector<Value> slopes;
  /// Across the edge as if voxels were cubes. Thinning along the true normal would leave holes.
  std::vector<Value> directions;
};

/// Input 1 where the line along the gradient, or against it, leaves the box of the neighbours.
Value beside(const std::vector<Axis>& axes, const Gradient& gradient, bool is_ahead) {
  Value longest = abs(gradient.directions[0]);
  for (const Value& direction : gradient.directions) longest = max(longest, abs(direction));
  Samples field = field_of(1, longest.type());
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const Value share = abs(gradient.directions[k]) / longest;
    const Value rises = gradient.directions[k] > 0;
    field =
        combined(axes[k], field, [=](const Value& before, const Value& own, const Value& after) {
          const Value next = is_ahead ? select(rises, after, before) : select(rises, before, after);
          return fma(next, share, own * (1 - share));
        });
  }
  return field({});
}

}  // namespace

Image canny(const Image& image, const CannyOptions& options) {
  kCanny.check(options);
  const Scope scope(kCanny.name(), image, options.axes);
  if (options.low && options.high && *options.low > *options.high) {
    refuse(kCanny.name(), "low", fmt::to_string(*options.low),
           fmt::format("at most high, which is {}", *options.high));
  }
  const std::vector<Axis>& axes = scope.axes();
  const auto sigma = scope.sigmas("sigma", options.sigma);
  const PixelType work = Precision(image.dtype(), {}, true).work;
  const Image smooth =
      correlate_separable(image, gaussian_weights(sigma), work, options.mode, options.cval);
  const Gradient gradient(axes, scope.steps(options.units, units_of(options.sigma)), work);
  std::vector inputs{smooth,
                     graph::map(smooth.info(), {smooth}, sqrt(sum_of_squares(gradient.slopes)))};

  Value high = expr::parameter(work, options.high.value_or(2 * options.low.value_or(0)));
  if (!options.low && !options.high && sample_count(image.info().shape) > 0) {
    // An infinite step would hide all others.
    const Image finite = graph::map(
        inputs[1], [](const Value& length) { return select(length < HUGE_VAL, length, 0); });
    inputs.push_back(statistics(finite, {Axes(scope.letters())}).max);
    high = expr::input(2, work) * 0.2;
  }
  const Value low = options.low ? expr::parameter(work, *options.low) : high * 0.5;
  // Of two equal voxels the darker one is the edge.
  const Value length = expr::input(1, work);
  const Value is_edge = (length >= low) & (length > beside(axes, gradient, false)) &
                        (length >= beside(axes, gradient, true));
  const Image grades = graph::map(
      smooth.info(), inputs, select(is_edge, convert(length >= high, PixelType::uint8) + 2, 0));
  return marked_objects(scope, kAllNeighbours, grades,
                        graph::map(grades, [](const Value& grade) { return grade == 3; }));
}

}  // namespace voxmill
