#include <fmt/format.h>

#include <cmath>

#include "filters/denoising/differences.hpp"
#include "filters/denoising/falloff.hpp"
#include "voxmill/filters/denoising.hpp"

namespace voxmill {
namespace {

using namespace denoising;
using expr::Value;
using Options = TotalVariationOptions;

const Declaration kTotalVariation(
    "total_variation", kTopic,
    "Flattens noise and keeps edges, by lowering the total variation.\n"
    "It takes a fixed number of Chambolle's steps, as scikit-image does with eps=0.",
    &total_variation, {input("image", "What to smooth.")},
    {option("weight", &Options::weight, "How much to smooth, in the image's own values.")
         .required()
         .at_least(0),
     option("steps", &Options::steps, "How many steps to take; the first changes nothing.")
         .between(1, kMostSteps),
     option("axes", &Options::axes, kAxesHelp), option("units", &Options::units, kUnitsHelp),
     option("dtype", &Options::dtype, kDtypeHelp)});

/// The estimate is the image less `weight` times the divergence of a *dual* field, which has a
/// component for each axis and a length of at most 1.
class Chambolle {
 public:
  Chambolle(const Scope& scope, const Options& options, PixelType work)
      : axes_(scope.axes()),
        spacing_(scope, options.units),
        weight_(options.weight.value_or(0)),
        work_(work) {}

  /// So high that the square of a slope up to it overflows, and nothing flows across. It stands in
  /// for NaN and for any value that is as large.
  Value wall() const {
    const int most = work_ == PixelType::float32 ? 126 : 1022;
    return expr::parameter(work_, std::min(std::ldexp(weight_, most - 26), std::ldexp(1, most)));
  }

  /// Input 0 is the estimate, and input 1 the component along `axis`, unless it is still 0.
  Value dual(Axis axis, PixelType estimate, bool is_first) const {
    Value squares = expr::constant(work_, 0);
    Value own = squares;
    for (const Axis each : axes_) {
      const Value along_each = slope(each, estimate);
      squares = fma(along_each, along_each, squares);
      if (each == axis) own = along_each;
    }
    const Value before = is_first ? expr::constant(work_, 0) : expr::input(1, work_);
    return (before - own) / (sqrt(squares) + 1);
  }

  /// Input 0 is the image, and the components follow.
  Value estimate(PixelType image) const {
    Value change = expr::constant(work_, 0);
    for (int number = 1; const Axis axis : axes_) {
      const Value before =
          select(expr::index(axis) > 0, expr::input(number, work_, along(axis, -1)), 0);
      change = fma(before - expr::input(number, work_),
                   expr::parameter(work_, weight_ * spacing_.weights[axis]), change);
      ++number;
    }
    return convert(expr::input(0, image), work_) + change;
  }

 private:
  Value slope(Axis axis, PixelType type) const {
    const Value rise =
        convert(expr::input(0, type, along(axis, 1)), work_) - convert(expr::input(0, type), work_);
    const double rate = spacing_.weights[axis] / (2 * spacing_.squares * weight_);
    return rise * expr::parameter(work_, rate);
  }

  std::vector<Axis> axes_;
  Spacing spacing_;
  double weight_;
  PixelType work_;
};

}  // namespace

Image total_variation(const Image& image, const Options& options) {
  kTotalVariation.check(options);
  const Scope scope(kTotalVariation.name(), image, options.axes);
  const Precision types(image.dtype(), options.dtype, false);
  // Past these the slopes per weight, or the weight itself, overflow.
  const double most = types.work == PixelType::float32 ? 1e33 : 1e280;
  if (const double weight = options.weight.value_or(0);
      weight > most || (weight > 0 && weight < 1 / most)) {
    refuse(kTotalVariation.name(), "weight", fmt::to_string(weight),
           fmt::format("0, or from {:g} to {:g} in {}", 1 / most, most, name_of(types.work)));
  }
  const Chambolle chambolle(scope, options, types.work);
  ImageInfo info = image.info();
  info.labels = false;

  const Value sample = convert(expr::input(0, image.dtype()), types.work);
  const Value wall = chambolle.wall();
  const bool is_walled = is_float(image.dtype()) && options.weight > 0;
  Image smooth =
      is_walled ? graph::map(info, {image}, select(abs(sample) < wall, sample, wall)) : image;
  std::vector<Image> fields(1 + scope.axes().size(), smooth);
  for (int step = 1; step < options.steps && options.weight > 0; ++step) {
    for (std::size_t k = 1; k < fields.size(); ++k) {
      fields[k] = graph::map(info, {smooth, fields[k]},
                             chambolle.dual(scope.axes()[k - 1], smooth.dtype(), step == 1));
    }
    smooth = graph::map(info, fields, chambolle.estimate(fields[0].dtype()));
  }
  Value result = expr::input(1, smooth.dtype());
  if (is_walled) result = select(abs(sample) < wall, result, sample);
  return graph::map(info, {image, smooth}, convert(result, types.result));
}

}  // namespace voxmill
