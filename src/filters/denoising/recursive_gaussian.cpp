#include <cmath>
#include <complex>

#include "filters/denoising/falloff.hpp"
#include "filters/windows.hpp"
#include "voxmill/filters/denoising.hpp"
#include "voxmill/graph/operators/recursion.hpp"

namespace voxmill {
namespace {

using Complex = std::complex<double>;
using Options = RecursiveGaussianOptions;

const Declaration kRecursiveGaussian(
    "recursive_gaussian", denoising::kTopic,
    "Smooths with an approximate Gaussian, at the same cost for any sigma.\n"
    "It is Deriche's, as in ITK, and off by about 0.3% of the peak. It takes whole lines.",
    &recursive_gaussian, {input("image", "What to smooth.")},
    with_common_options<Options>({option("sigma", &Options::sigma,
                                         "The standard deviation; 0 leaves an axis alone.")
                                      .required()
                                      .at_least(0)}));

constexpr double kWidest = 10'000;
/// Rounding errors grow with sigma.
constexpr double kWidestInFloat32 = 64;

/// At a distance of d sigmas, the response is the real part of the sum of amplitude * exp(rate d).
struct Wave {
  Complex amplitude;
  Complex rate;
};
constexpr std::array<Wave, 2> kWaves{
    {{{1.3530, -1.8151}, {-1.3932, 0.6681}}, {{-0.3531, -0.0902}, {-1.3732, 2.0787}}}};

/// A pair of the state is a complex number, which each step multiplies by its wave's pole. Unlike
/// one recursion of the fourth order, that stays accurate in float32.
std::shared_ptr<pattern::Recursion> deriche(double sigma, PixelType work) {
  const auto held = [work](double value) {
    return work == PixelType::float32 ? static_cast<float>(value) : value;
  };
  auto recursion = std::make_shared<pattern::Recursion>();
  // This keeps the states no larger than the samples.
  recursion->gain = std::ldexp(1, -std::ilogb(2 + 2 * sigma));
  std::array<Complex, 2> poles;
  double total = 0;
  for (std::size_t k = 0; k < 2; ++k) {
    const Complex exact = std::exp(kWaves[k].rate / std::max(sigma, 0.02));
    poles[k] = {held(exact.real()), held(exact.imag())};
    total += (kWaves[k].amplitude * (1.0 + poles[k]) / (1.0 - poles[k])).real();
  }
  for (std::size_t k = 0; k < 2; ++k) {
    const auto put = [k](std::array<double, 4>& pairs, Complex value) {
      pairs[2 * k] = value.real();
      pairs[2 * k + 1] = value.imag();
    };
    const Complex pole = poles[k];
    const Complex weight = kWaves[k].amplitude / (total * recursion->gain);
    std::ranges::copy(std::array{pole.real(), -pole.imag(), pole.imag(), pole.real()},
                      &recursion->matrices[4 * k]);
    put(recursion->steady, recursion->gain / (1.0 - pole));
    put(recursion->forward, std::conj(weight));
    put(recursion->backward, std::conj(weight * pole));
  }
  return recursion;
}

/// How far outside a line the recursion starts: where the border is steady, or else forgotten.
std::int64_t lead_for(Border mode, double sigma, PixelType work) {
  if (mode == Border::nearest) return 0;
  if (mode == Border::constant) return 1;
  return 1 + std::llround(sigma * (work == PixelType::float32 ? 12 : 27));
}

}  // namespace

Image recursive_gaussian(const Image& image, const Options& options) {
  kRecursiveGaussian.check(options);
  const Scope scope(kRecursiveGaussian.name(), image, options.axes);
  const auto sigma = scope.voxels("sigma", options.sigma, kWidest);
  const Precision types(image.dtype(), options.dtype, false);
  ImageInfo info = image.info();
  info.labels = false;
  info.type = std::ranges::max(sigma) > kWidestInFloat32 ? PixelType::float64 : types.work;

  Image smooth = image;
  for (const Axis axis : pattern::kLineOrder) {
    if (sigma[axis] == 0 || (info.shape[axis] == 1 && options.mode != Border::constant)) continue;
    const auto recursion = deriche(sigma[axis], info.type);
    recursion->axis = axis;
    recursion->lead = lead_for(options.mode, sigma[axis], info.type);
    recursion->border = options.mode;
    recursion->outside = expr::sample_bits(info.type, options.cval);
    smooth = graph::operate(info, recursion, smooth, info.type);
  }
  return graph::map(smooth, [&](const expr::Value& value) { return convert(value, types.result); });
}

}  // namespace voxmill
