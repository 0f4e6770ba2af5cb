#include "filters/separable.hpp"
#include "filters/windows.hpp"

namespace voxmill {
namespace {

using expr::Value;

const Declaration kLaplace("laplace", "Derivatives", "Sums the second differences along each axis.",
                           &laplace, {input("image", "What to differentiate.")},
                           with_common_options<LaplaceOptions>({}));

const Declaration kGradientMagnitude(
    "gradient_magnitude", "Derivatives", "Gives the length of the gradient.", &gradient_magnitude,
    {input("image", "What to differentiate.")},
    with_common_options<GradientMagnitudeOptions>(
        {option("sigma", &GradientMagnitudeOptions::sigma,
                "Differentiates a Gaussian of this standard deviation; if not given, takes central "
                "differences.")
             .at_least(0)}));

expr::Offset along(Axis axis, int steps) {
  expr::Offset offset{};
  offset[axis] = steps;
  return offset;
}

Value length_of(const std::vector<Value>& components) {
  Value sum = components[0] * components[0];
  for (const Value& component : std::span(components).subspan(1))
    sum = fma(component, component, sum);
  return sqrt(sum);
}

Image gaussian_gradient_magnitude(const Image& image, const Scope& scope, const Lengths& lengths,
                                  const GradientMagnitudeOptions& options, const Precision& types) {
  const auto sigma = scope.voxels("sigma", lengths, kLongestRadius / 4.0);
  const auto step = scope.steps(options.units, units_of(lengths));
  Weights smooth;
  for (const Axis axis : scope.axes()) smooth[axis] = gaussian_weights(sigma[axis], 0, 1);

  std::vector<Image> derivatives;
  std::vector<Value> components;
  for (const Axis axis : scope.axes()) {
    scope.check_differentiable(axis, sigma[axis]);
    Weights weights = smooth;
    weights[axis] = gaussian_weights(sigma[axis], 1, step[axis]);
    components.push_back(expr::input(static_cast<int>(derivatives.size()), types.work));
    derivatives.push_back(
        correlate_separable(image, std::move(weights), types.work, options.mode, options.cval));
  }
  return graph::map(derivatives[0].info(), derivatives,
                    convert(length_of(components), types.result));
}

}  // namespace

Image laplace(const Image& image, const LaplaceOptions& options) {
  const Scope scope(kLaplace.name(), image, options.axes);
  const auto step = scope.steps(options.units, Units::physical);
  const Precision types(image.dtype(), options.dtype, true);
  return graph::stencil(
      image, types.work, options.mode, options.cval, [&](const graph::Neighbours& at) {
        std::optional<Value> sum;
        for (const Axis axis : scope.axes()) {
          const Value second = fma(at({}), -2, at(along(axis, -1)) + at(along(axis, 1)));
          const Value scale = expr::parameter(types.work, 1 / (step[axis] * step[axis]));
          sum = sum ? fma(second, scale, *sum) : second * scale;
        }
        return convert(sum.value(), types.result);
      });
}

Image gradient_magnitude(const Image& image, const GradientMagnitudeOptions& options) {
  kGradientMagnitude.check(options);
  const Scope scope(kGradientMagnitude.name(), image, options.axes);
  const Precision types(image.dtype(), options.dtype, true);
  const auto smooths = [](const Length& sigma) { return sigma.value > 0; };
  if (options.sigma && std::ranges::any_of(options.sigma->values, smooths)) {
    return gaussian_gradient_magnitude(image, scope, *options.sigma, options, types);
  }
  const auto step =
      scope.steps(options.units, options.sigma ? units_of(*options.sigma) : Units::physical);
  return graph::stencil(image, types.work, options.mode, options.cval,
                        [&](const graph::Neighbours& at) {
                          std::vector<Value> components;
                          for (const Axis axis : scope.axes()) {
                            components.push_back((at(along(axis, 1)) - at(along(axis, -1))) *
                                                 expr::parameter(types.work, 0.5 / step[axis]));
                          }
                          return convert(length_of(components), types.result);
                        });
}

}  // namespace voxmill
