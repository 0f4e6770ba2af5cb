#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "filters/denoising/falloff.hpp"
#include "filters/denoising/gradient_scale.hpp"
#include "voxmill/filters/denoising.hpp"

namespace voxmill {
namespace {

using namespace denoising;
using expr::Offset;
using expr::Value;

const Declaration kDiffuse(
    "diffuse", kTopic,
    "Smooths within regions and not across edges, by anisotropic diffusion as in ITK.\n"
    "What counts as an edge follows from the gradients of the whole image.",
    &diffuse, {input("image", "What to smooth.")},
    {option("steps", &DiffuseOptions::steps, "How many steps to take.").between(0, kMostSteps),
     option("conductance", &DiffuseOptions::conductance,
            "How many times the typical gradient an edge must be.")
         .between(1e-6, 1e6),
     option("method", &DiffuseOptions::method,
            "Perona and Malik's gradient diffusion, or Whitaker's curvature diffusion."),
     option("time_step", &DiffuseOptions::time_step,
            "If not given, the least spacing over 2^(axes + 1).")
         .at_least(0),
     option("axes", &DiffuseOptions::axes, kAxesHelp),
     option("units", &DiffuseOptions::units, kUnitsHelp),
     option("dtype", &DiffuseOptions::dtype, kDtypeHelp)});

/// Per least spacing. Refuses one with which a lone voxel would pass its neighbours.
double time_step(const DiffuseOptions& options, const Spacing& spacing, int rank) {
  const double longest =
      options.method == Diffusion::gradient
          ? 0.5 / std::accumulate(spacing.weights.begin(), spacing.weights.end(), 0.0)
          : 0.5 / rank / std::sqrt(2 * spacing.squares);
  const double step =
      options.time_step ? *options.time_step / spacing.least : std::ldexp(0.5, -rank);
  if (step <= longest * (1 + 1e-5)) return step;
  refuse(kDiffuse.name(), "time_step", fmt::to_string(step * spacing.least),
         fmt::format("at most {:.6g} to be stable with this spacing", longest * spacing.least));
}

/// One step as a stencil. Input 0 is the field, and input 1 turns its differences into *slopes*:
/// the squared length of one is what `falloff` takes. A *face* lies between a voxel and the next.
struct Flow {
  Value at(const Offset& offset) const { return convert(expr::input(0, field, offset), work); }
  Value rise(Axis axis, const Offset& from) const { return at(along(axis, 1, from)) - at(from); }
  Value scale(Axis axis, double times = 1) const {
    return expr::input(1, work) * expr::parameter(work, spacing.weights[axis] * times);
  }
  Value slope(Axis axis, const Offset& from) const { return rise(axis, from) * scale(axis); }

  /// The squared length of the slope at a face.
  Value steepness(Axis axis, const Offset& from) const {
    Value squares = slope(axis, from) * slope(axis, from);
    for (const Axis other : axes) {
      if (other == axis) continue;
      const auto central = [&](const Offset& voxel) {
        return at(along(other, 1, voxel)) - at(along(other, -1, voxel));
      };
      const Value across = (central(from) + central(along(axis, 1, from))) * scale(other, 0.25);
      squares = fma(across, across, squares);
    }
    return squares;
  }

  Value by_gradient() const {
    Value next = at({});
    for (const Axis axis : axes) {
      const auto flux = [&](const Offset& from) {
        return rise(axis, from) * falloff(steepness(axis, from));
      };
      next = fma(flux({}) - flux(along(axis, -1)),
                 expr::parameter(work, step * spacing.weights[axis]), next);
    }
    return next;
  }

  Value by_curvature() const {
    Value speed = expr::constant(work, 0);
    for (const Axis axis : axes) {
      const auto normal = [&](const Offset& from) {
        const Value squares = steepness(axis, from);
        return slope(axis, from) * falloff(squares) / sqrt(squares + 1e-30);
      };
      speed = speed + (normal({}) - normal(along(axis, -1)));
    }
    // The gradient is taken upwind: towards the neighbours that the voxel moves to.
    const Value sign = select(speed > 0, expr::constant(work, 1), -1);
    Value squares = expr::constant(work, 0);
    for (const Axis axis : axes) {
      for (const Value& towards : {slope(axis, {}) * sign, slope(axis, along(axis, -1)) * -sign}) {
        const Value upwind = select(towards > 0, towards, 0);
        squares = fma(upwind, upwind, squares);
      }
    }
    const Value factor = expr::input(1, work);
    const Value rate = select(factor > 0, expr::parameter(work, step) / factor, 0);
    return fma(sqrt(squares) * speed, rate, at({}));
  }

  std::vector<Axis> axes;
  Spacing spacing;
  double step;
  PixelType field;
  PixelType work;
};

}  // namespace

Image diffuse(const Image& image, const DiffuseOptions& options) {
  kDiffuse.check(options);
  const Scope scope(kDiffuse.name(), image, options.axes);
  const Precision types(image.dtype(), options.dtype, false);
  const Spacing spacing(scope, options.units);
  const double step = time_step(options, spacing, static_cast<int>(scope.axes().size()));
  const auto as_result = [&](const Value& value) { return convert(value, types.result); };
  if (sample_count(image.info().shape) == 0) return graph::map(image, as_result);

  ImageInfo info = image.info();
  info.labels = false;
  const GradientScale gradient(image, scope, spacing, types.work);
  const double per_gradient = 1 / (options.conductance * std::sqrt(2 * falloff_depth(types.work)));
  Image field = image;
  std::optional<Value> next;
  for (int done = 0; done < options.steps; ++done) {
    if (done == 0 || (done == 1 && image.dtype() != types.work)) {
      const Flow flow{scope.axes(), spacing, step, field.dtype(), types.work};
      next = options.method == Diffusion::gradient ? flow.by_gradient() : flow.by_curvature();
    }
    field = graph::map(info, {field, gradient.into(per_gradient, field)}, next.value());
  }
  return graph::map(field, as_result);
}

}  // namespace voxmill
