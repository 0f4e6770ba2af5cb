#include "filters/features/hessian.hpp"

#include <cmath>

#include "filters/features/eigenvalues.hpp"
#include "filters/separable.hpp"
#include "voxmill/filters/features.hpp"
#include "voxmill/filters/resampling.hpp"

namespace voxmill {
namespace {

const Declaration kHessianEigenvalues(
    "hessian_eigenvalues", kDerivativesTopic,
    "Gives the eigenvalues of the second derivatives of a Gaussian, as channels, greatest first.",
    &hessian_eigenvalues, {input("image", "What to differentiate.")},
    with_common_options<SecondDerivativeOptions>(
        {option("sigma", &SecondDerivativeOptions::sigma, "The standard deviation.").at_least(0)}));

/// The variance at which short weights come closest to a Gaussian.
constexpr double kShortVariance = 0.5;
/// How far they reach.
constexpr int kMargin = 2;
/// Differences of a smoother image would show the roundings of float32.
constexpr double kWidestInFloat32 = 16;

// Differences magnify the step where a Gaussian is cut by its sigma, so a wide one is cut later.
std::vector<double> bell(double sigma) {
  const double sigmas = std::sqrt(16 + 2 * std::log(std::max(sigma / 4, 1.0)));
  return gaussian_weights(sigma, 0, 1, std::llround(sigmas * sigma));
}

double variance_of(const std::vector<double>& weights) {
  double variance = 0;
  for (std::int64_t k = -std::ssize(weights) / 2; const double weight : weights) {
    variance += weight * static_cast<double>(k * k);
    ++k;
  }
  return variance;
}

}  // namespace

ScaleSpace::ScaleSpace(const Scope& scope, const Image& image, PixelType work, double widest,
                       Border mode, double cval)
    : scope_(scope),
      info_(image.info()),
      work_(widest > kWidestInFloat32 ? PixelType::float64 : work),
      widest_(widest),
      mode_(mode),
      cval_(cval),
      padded_(image) {
  // The other borders continue the smoothed image as they do the image itself.
  if ((mode != Border::nearest && mode != Border::constant) || sample_count(info_.shape) == 0)
    return;
  for (const Axis axis : scope.axes()) margin_[axis] = kMargin;
  if (mode == Border::constant)
    padded_ = graph::map(image, [&](const expr::Value& x) { return convert(x, work_); });
  padded_ =
      pad(padded_,
          {.width = Margin(kMargin), .mode = mode, .cval = cval, .axes = Axes(scope.letters())});
}

double ScaleSpace::rounding() const {
  return std::max(widest_ * widest_, 1.0) * (work_ == PixelType::float32 ? 0x1p-24 : 0x1p-53);
}

std::vector<Image> ScaleSpace::hessian(const AxisValues& sigma, const AxisValues& step) const {
  Weights bells;
  AxisValues rest{};
  for (const Axis axis : scope_.axes()) {
    const double variance = sigma[axis] * sigma[axis];
    bells[axis] = bell(std::sqrt(std::max(variance - kShortVariance, 0.0)));
    // A narrow Gaussian loses variance by being sampled.
    rest[axis] = std::min(variance - variance_of(bells[axis]), kShortVariance + 0.1);
  }
  const Image smooth = correlate_separable(padded_, std::move(bells), work_, mode_, cval_);

  const std::vector<Axis>& axes = scope_.axes();
  std::vector<Image> triangle;
  for (auto row = axes.begin(); row != axes.end(); ++row) {
    for (auto column = row; column != axes.end(); ++column) {
      Weights weights;
      for (const Axis axis : axes) {
        const int order = (axis == *row ? 1 : 0) + (axis == *column ? 1 : 0);
        weights[axis] = narrow_weights(rest[axis], order, step[axis]);
      }
      triangle.push_back(correlate_separable(smooth, std::move(weights), work_,
                                             margin_ == Index{} ? mode_ : Border::nearest, 0));
    }
  }
  return triangle;
}

Image ScaleSpace::without_margin(const Image& image) const {
  ImageInfo info = info_;
  info.type = image.dtype();
  info.labels = false;
  return graph::viewed(std::move(info), image, {.start = margin_});
}

Image hessian_eigenvalues(const Image& image, const SecondDerivativeOptions& options) {
  kHessianEigenvalues.check(options);
  const Scope scope(kHessianEigenvalues.name(), image, options.axes);
  check_matrix_axes(scope, 1);
  const auto sigma = scope.sigmas("sigma", options.sigma);
  const auto step = scope.steps(options.units, units_of(options.sigma));
  const Precision types(image.dtype(), options.dtype, true);
  const ScaleSpace space(scope, image, types.work, std::ranges::max(sigma), options.mode,
                         options.cval);
  std::vector<Image> triangle = space.hessian(sigma, step);
  for (Image& entry : triangle) entry = space.without_margin(entry);
  return as_channels(triangle, eigenvalues_of(values_of(triangle)), types.result);
}

}  // namespace voxmill
