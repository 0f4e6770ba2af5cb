// Frangi et al., MICCAI 1998, and Sato et al., Medical Image Analysis 1998.
#include <fmt/format.h>

#include <cmath>

#include "filters/features/eigenvalues.hpp"
#include "filters/features/hessian.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/filters/features.hpp"

namespace voxmill {

template <>
struct Converter<Scales> {
  static void describe(Parameter& parameter) {
    Converter<Lengths>::describe(parameter);
    parameter.takes = "one or more lengths, such as 1,2,4 or 0.5mm,1mm";
  }
  static Scales from_argument(const Argument& given) {
    return Converter<Lengths>::from_argument(given).values;
  }
  static Argument to_argument(const Scales& scales) {
    return Converter<Lengths>::to_argument(scales.values);
  }
};

namespace {

using expr::Value;
using Options = VesselnessOptions;

const Declaration kVesselness(
    "vesselness", kDerivativesTopic,
    "Brings out tubes, or lines in a picture, of several widths.\n"
    "Frangi's measure runs from 0 to 1; Sato's is in the image's values.",
    &vesselness, {input("image", "What to search.")},
    with_common_options<Options>(
        {option("sigmas", &Options::sigmas,
                "The scales; each finds tubes of a radius of about 1.4 sigma.")
             .at_least(0),
         option("method", &Options::method, "Whose measure to take."),
         option("black_ridges", &Options::black_ridges, "Finds dark tubes instead of bright ones."),
         option("alpha", &Options::alpha, "Frangi's; a greater one lets less of a plate through.")
             .between(1e-6, 1e6),
         option("beta", &Options::beta, "Frangi's; a greater one lets more of a blob through.")
             .between(1e-6, 1e6),
         option("gamma", &Options::gamma,
                "Frangi's; structure much weaker than this is dropped. If not given, half of the "
                "Hessian's largest norm.")
             .at_least(1e-30)}));

/// The Hessian at one scale, as inputs of a map.
struct Scale {
  Scale(const Scope& scope, const ScaleSpace& space, const AxisValues& sigma, bool is_dark) {
    AxisValues step{};
    for (const Axis axis : scope.axes()) step[axis] = 1 / sigma[axis];
    inputs = space.hessian(sigma, step);
    e = eigenvalues_of(values_of(inputs));
    if (is_dark) return;
    std::ranges::reverse(e);
    for (Value& value : e) value = -value;
  }

  Value read(const Image& image) {
    inputs.push_back(image);
    return values_of(inputs).back();
  }
  Image map(const Value& value) const { return graph::map(inputs[0].info(), inputs, value); }

  Value sato() const {
    return e.size() == 2 ? max(e[0], 0) : sqrt(max(e[0], 0)) * sqrt(max(e[1], 0));
  }

  /// Those of Frangi's factors that depend on shape alone.
  Value tubeness(const Options& options) const {
    const auto rate = [&](double width) {
      return expr::parameter(e[0].type(), -0.5 / width / width);
    };
    const Value& across = e[e.size() - 2];
    // In a tube the last is also the least in size.
    const Value is_other = across + e.back() <= 0;
    const Value along = select(is_other, 0, e.back() / across);
    if (e.size() == 2) return select(is_other, 0, expr::exp(along * along * rate(options.beta)));
    const Value roundness = across / e[0];
    return select(is_other, 0,
                  -expr::expm1(roundness * roundness * rate(options.alpha)) *
                      expr::exp(along * along * roundness * rate(options.beta)));
  }

  /// The square of the norm times `factor`.
  Value energy(const Value& factor) const {
    std::vector<Value> scaled = e;
    for (Value& value : scaled) value = value * factor;
    return sum_of_squares(scaled);
  }

  std::vector<Image> inputs;
  /// The eigenvalues from the greatest down, with the sign that makes all but the last positive in
  /// a tube.
  std::vector<Value> e;
};

/// `energy` is the square of the norm over gamma.
Value frangi(const Value& tubeness, const Value& energy) {
  return tubeness * (0 - expr::expm1(energy * -0.5));
}

Image number(PixelType type, double value) {
  return graph::map({}, {}, expr::parameter(type, value));
}

/// The largest finite size that `value` has over the axes of `scope`, in `image`.
Image largest(const Scope& scope, const Image& image, const Value& value) {
  const PixelType bits = integer_type(size_of(value.type()), true);
  const Value key = reinterpret(select(expr::is_finite(value), abs(value), 0), bits);
  const pattern::Fold fold{Axes(scope.letters()) | Axes{kY, kX}, {pattern::Fold::Kind::max}};
  return graph::map(
      graph::fold(image.info().shape, {image}, {&key, 1}, fold),
      [&](const Value& most) { return reinterpret(reinterpret(most, bits), value.type()); });
}

/// Frangi's measure where gamma is half of the largest norm. Until that is known, the two parts of
/// each scale's response wait as float32 in one word, since a pass has one result.
Image with_own_gamma(const Scope& scope, const ScaleSpace& space, std::vector<Scale> scales,
                     const Options& options) {
  using enum PixelType;
  const bool is_single = space.work() == float32;
  // Norms are relative to the largest sample, so that their squares stay in range.
  const Value sample = convert(expr::input(0, space.padded().dtype()), space.work());
  const Image unit = graph::map(largest(scope, space.padded(), sample), [&](const Value& most) {
    return 1 / max(most, is_single ? 0x1p-100 : 0x1p-900);
  });
  const auto half = [](const Value& part) {
    return convert(reinterpret(convert(part, float32), uint32), uint64);
  };
  const Value word = expr::input(0, uint64);
  const Value tubeness = reinterpret(reinterpret(word, uint32), float32);
  const Value energy = reinterpret(reinterpret(word >> 32, uint32), float32);

  // An image without structure must not have its roundings brought out.
  Image most = number(float32, std::pow(256 * space.rounding(), 2));
  std::vector<Image> words;
  for (Scale& scale : scales) {
    const Value both = half(scale.energy(scale.read(unit))) << 32 | half(scale.tubeness(options));
    words.push_back(space.without_margin(scale.map(both)));
    most = graph::map(unit.info(), {most, largest(scope, words.back(), energy)},
                      max(expr::input(0, float32), expr::input(1, float32)));
  }
  const Image rate = graph::map(most, [](const Value& square) { return 4 / square; });
  Image best = number(float32, 0);
  for (const Image& each : words) {
    best = graph::map(
        each.info(), {each, rate, best},
        max(frangi(tubeness, energy * expr::input(1, float32)), expr::input(2, float32)));
  }
  return best;
}

Image strongest(const ScaleSpace& space, std::vector<Scale> scales, const Options& options) {
  const Value per_gamma = expr::parameter(space.work(), 1 / options.gamma.value_or(1));
  // Starting from an image lets all scales share one kernel.
  Image best = number(space.work(), 0);
  for (Scale& scale : scales) {
    const Value response = options.method == Vesselness::sato
                               ? scale.sato()
                               : frangi(scale.tubeness(options), scale.energy(per_gamma));
    best = scale.map(max(response, scale.read(best)));
  }
  return space.without_margin(best);
}

std::vector<AxisValues> checked_sigmas(const Scope& scope, const Scales& sigmas) {
  if (sigmas.values.empty()) refuse(scope.step(), "sigmas", "empty", "one or more lengths");
  std::vector<AxisValues> voxels;
  for (const Length& sigma : sigmas.values) {
    if (sigma.value == 0) refuse(scope.step(), "one of sigmas", "0", "positive");
    voxels.push_back(scope.sigmas("sigmas", sigma));
  }
  return voxels;
}

}  // namespace

Image vesselness(const Image& image, const VesselnessOptions& options) {
  kVesselness.check(options);
  const Scope scope(kVesselness.name(), image, options.axes);
  check_matrix_axes(scope, 2);
  const std::vector<AxisValues> sigmas = checked_sigmas(scope, options.sigmas);
  double widest = 0;
  for (const AxisValues& sigma : sigmas) widest = std::max(widest, std::ranges::max(sigma));
  const Precision types(image.dtype(), options.dtype, true);
  const ScaleSpace space(scope, image, types.work, widest, options.mode, options.cval);
  std::vector<Scale> scales;
  scales.reserve(sigmas.size());
  for (const AxisValues& sigma : sigmas)
    scales.emplace_back(scope, space, sigma, options.black_ridges);
  const bool finds_gamma = options.method == Vesselness::frangi && !options.gamma &&
                           sample_count(image.info().shape) > 0;
  return graph::map(finds_gamma ? with_own_gamma(scope, space, std::move(scales), options)
                                : strongest(space, std::move(scales), options),
                    [&](const Value& value) { return convert(value, types.result); });
}

}  // namespace voxmill
