#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "filters/denoising/falloff.hpp"
#include "filters/denoising/gradient_scale.hpp"
#include "filters/denoising/replay.hpp"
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

/// Two of Newton's steps from a guess in the bits come within 5e-6, and cost a GPU far less than a
/// root and a division.
Value inverse_root(const Value& x) {
  if (x.type() == PixelType::float64) return 1 / sqrt(x);
  Value root = reinterpret(0x5f375a86 - (reinterpret(x, PixelType::int32) >> 1), x.type());
  const Value half = x * -0.5;
  for (int step = 0; step < 2; ++step) root = root * fma(half * root, root, 1.5);
  return root;
}

/// One step as a stencil. Input 0 is the field, and input 1 turns its differences into *slopes*:
/// the squared length of one is what `falloff` takes.
class Flow {
 public:
  Flow(const Scope& scope, const Spacing& spacing, PixelType field, PixelType work)
      : axes_(scope.axes()), weights_(spacing.weights), field_(field), work_(work) {
    for (const double weight : weights_)
      scales_.push_back(expr::input(1, work) * expr::parameter(work, weight));
  }

  Value by_gradient(double step) const {
    Value next = at({});
    for (const Axis axis : axes_) {
      const auto flux = [](const Face& face) { return falloff(face.steepness) * face.rise; };
      next = fma(flux(face(axis, 0)) - flux(face(axis, -1)),
                 expr::parameter(work_, step * weights_[axis] / 2), next);
    }
    return next;
  }

  Value by_curvature(double step) const {
    const auto normal = [](const Face& face) {
      return face.slope * falloff(face.steepness) * inverse_root(face.steepness + 1e-30);
    };
    // The gradient is taken upwind: towards the neighbours that the voxel moves to.
    Value speed = expr::constant(work_, 0);
    std::vector<Value> outwards;
    for (const Axis axis : axes_) {
      const auto [before, after] = std::pair(face(axis, -1), face(axis, 0));
      speed = speed + (normal(after) - normal(before));
      outwards.insert(outwards.end(), {-before.slope, after.slope});
    }
    const Value sign = select(speed > 0, expr::constant(work_, 1), -1);
    Value squares = expr::constant(work_, 0);
    for (const Value& slope : outwards) {
      const Value towards = slope * sign;
      const Value doubled = abs(towards) + towards;
      squares = fma(doubled, doubled, squares);
    }
    // Both the weights and the slopes are doubled.
    const Value factor = expr::input(1, work_);
    const Value rate = select(factor > 0, expr::parameter(work_, step / 4) / factor, 0);
    return fma(sqrt(squares) * speed, rate, at({}));
  }

 private:
  /// Between a voxel and the next. The steepness includes the slopes along the other axes.
  struct Face {
    Value rise;
    Value slope;
    Value steepness;
  };

  Value at(const Offset& offset) const { return convert(expr::input(0, field_, offset), work_); }

  Face face(Axis axis, int first) const {
    const auto [low, high] = std::pair(along(axis, first), along(axis, first + 1));
    const Value rise = at(high) - at(low);
    const Value slope = rise * scales_[axis];
    Value steepness = slope * slope;
    for (const Axis other : axes_) {
      if (other == axis) continue;
      const auto central = [&](const Offset& voxel) {
        return at(along(other, 1, voxel)) - at(along(other, -1, voxel));
      };
      const Value across = (central(low) + central(high)) * (scales_[other] * 0.25);
      steepness = fma(across, across, steepness);
    }
    return {rise, slope, steepness};
  }

  std::vector<Axis> axes_;
  AxisValues weights_;
  PixelType field_;
  PixelType work_;
  std::vector<Value> scales_;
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
  Image before = image;
  for (int done = 0; done < options.steps; ++done) {
    if (done > 0 && before.dtype() == types.work) {
      Replay replay;
      replay.substitute(before, field);
      replay.substitute(gradient.unit(), gradient.unit());
      before = std::exchange(field, replay(field));
      continue;
    }
    const Flow flow(scope, spacing, field.dtype(), types.work);
    const Value next =
        options.method == Diffusion::gradient ? flow.by_gradient(step) : flow.by_curvature(step);
    before =
        std::exchange(field, graph::map(info, {field, gradient.into(per_gradient, field)}, next));
  }
  return graph::map(field, as_result);
}

}  // namespace voxmill
