// Sauvola's local threshold. The variance of a bright window is a small difference of large sums,
// so those are kept exact; where no type allows that, the variance is summed from differences
// between neighbours instead.
#include <fmt/format.h>

#include <bit>

#include "filters/reductions/bins.hpp"
#include "filters/separable.hpp"
#include "filters/windows.hpp"
#include "voxmill/filters/threshold.hpp"

namespace voxmill {
namespace {

using namespace reductions;

const Declaration kSauvola(
    "sauvola", "Segmentation",
    "Gives Sauvola's local threshold for each voxel.\nIt is m * (1 + k * (s / r - 1)), from the "
    "mean m and the deviation s of the box around the voxel.",
    &sauvola, {input("image", "What to find thresholds for.")},
    {option("radius", &SauvolaOptions::radius, "How far the window reaches to each side.")
         .at_least(0),
     option("k", &SauvolaOptions::k, "How far below the mean the threshold of a flat window lies.")
         .between(-1000, 1000),
     option("r", &SauvolaOptions::r,
            "The deviation at which the threshold is the mean; by default half the range of the "
            "finite values.")
         .at_least(0),
     option("mode", &SauvolaOptions::mode, "What lies past the edges, as in SciPy."),
     option("cval", &SauvolaOptions::cval, "The value past the edges when mode is constant."),
     option("axes", &SauvolaOptions::axes,
            "The axes to work along; the spatial ones if not given.")});

/// Differences between neighbours are spelled out one by one.
constexpr std::int64_t kLongestWideRadius = 250;

/// Some images, and the mean and the deviation in terms of them as inputs.
struct Moments {
  std::vector<Image> images;
  Value mean;
  Value deviation;
};

Image box_sums(const Image& image, const Index& radii, PixelType work, Border mode, double cval) {
  Weights weights;
  for (const Axis axis : pattern::kLineOrder) weights[axis].assign(2 * radii[axis] + 1, 1);
  return correlate_separable(image, std::move(weights), work, mode, cval);
}

Moments from_sums(const Image& image, const Index& radii, const SauvolaOptions& options) {
  double count = 1;
  for (const std::int64_t radius : radii) count *= 2 * static_cast<double>(radius) + 1;
  const bool floats_are_exact = size_of(image.dtype()) == 1 && count * 255 * 255 <= 0x1p24 &&
                                (options.mode != Border::constant || options.cval == 0);
  const PixelType work = floats_are_exact ? PixelType::float32 : PixelType::float64;
  std::vector<Image> sums;
  const auto summed = [&](const std::function<Value(const Value&)>& term, double outside) {
    const Image terms = graph::map(image, [&](const Value& x) { return term(convert(x, work)); });
    sums.push_back(box_sums(terms, radii, work, options.mode, outside));
    return expr::input(static_cast<int>(sums.size()) - 1, work);
  };
  const double outside = options.cval * options.cval;
  const Value n = expr::parameter(work, count);
  const Value sum = summed([](const Value& x) { return x; }, options.cval);
  const Value product = sum * sum;
  Value rest = -fma(sum, sum, -product);
  Value squares = 0;
  if (is_float(image.dtype())) {
    // Each half of the squares' digits has an exact sum wherever the samples are much alike.
    constexpr std::int64_t kHead = -(std::int64_t{1} << 29);
    const auto head = [](const Value& x) {
      return reinterpret(reinterpret(x * x, PixelType::int64) & kHead, PixelType::float64);
    };
    const auto outside_head = std::bit_cast<double>(std::bit_cast<std::int64_t>(outside) & kHead);
    squares = summed(head, outside_head);
    rest = fma(n, summed([&](const Value& x) { return x * x - head(x); }, outside - outside_head),
               rest);
  } else {
    squares = summed([](const Value& x) { return x * x; }, outside);
  }
  const Value share = expr::parameter(work, 1 / count);
  return {sums, sum * share, sqrt(max(fma(n, squares, -product) + rest, 0)) * share};
}

/// A box's variance is the mean of its lines' variances plus the variance of their means.
Moments from_differences(const Image& image, const Index& radii, const SauvolaOptions& options) {
  constexpr PixelType kWork = PixelType::float64;
  const Value first = expr::input(0, kWork);
  const Value second = expr::input(1, kWork);
  Image means = graph::map(image, [](const Value& x) { return convert(x, kWork); });
  std::optional<Image> variances;
  for (const Axis axis : pattern::kLineOrder) {
    const std::int64_t radius = radii[axis];
    if (radius == 0) continue;
    if (radius > kLongestWideRadius) {
      refuse(kSauvola.name(), "radius", fmt::format("{} voxels", radius),
             fmt::format("at most {} for {}", kLongestWideRadius, name_of(image.dtype())));
    }
    const Value count = expr::constant(kWork, 2 * radius + 1);
    const auto along_line = [&](const auto& result) {
      return graph::stencil(means, kWork, options.mode, options.cval, [&](const auto& at) {
        Value sum = expr::constant(kWork, 0);
        Value squares = sum;
        expr::Offset offset{};
        for (offset[axis] = static_cast<int>(-radius); offset[axis] <= radius; ++offset[axis]) {
          const Value difference = at(offset) - at({});
          sum = sum + difference;
          squares = fma(difference, difference, squares);
        }
        return result(at({}), sum / count, squares / count);
      });
    };
    const Image between = along_line([](const Value& /*own*/, const Value& shift,
                                        const Value& square) { return square - shift * shift; });
    Index line{};
    line[axis] = radius;
    variances = !variances
                    ? between
                    : graph::map(between.info(),
                                 {between, box_sums(*variances, line, kWork, options.mode, 0)},
                                 first + second / count);
    means = along_line(
        [](const Value& own, const Value& shift, const Value& /*square*/) { return own + shift; });
  }
  if (!variances) return {{means}, first, expr::constant(kWork, 0)};
  return {{means, *variances}, first, sqrt(max(second, 0))};
}

/// k / r for each time point and channel.
Image default_slopes(const Image& image, const SauvolaOptions& options, PixelType work) {
  Reducer reducer(kSauvola.name(), image, options.axes);
  const Extremes extremes = finite_extremes(reducer);
  const Value r = real(extremes.max) * 0.5 - real(extremes.min) * 0.5;
  const Value slope = expr::parameter(PixelType::float64, options.k) / r;
  return reducer.result(convert(select(r > 0, slope, 0), work));
}

}  // namespace

Image sauvola(const Image& image, const SauvolaOptions& options) {
  kSauvola.check(options);
  if (options.r == 0) refuse(kSauvola.name(), "r", "0", "more than 0");
  const Index radii = Scope(kSauvola.name(), image, options.axes).radii(options.radius);
  const PixelType type = exact_float(image.dtype());
  Moments moments =
      (type == PixelType::float32 ? from_sums : from_differences)(image, radii, options);

  const PixelType work = moments.mean.type();
  Value slope = expr::parameter(work, options.k / options.r.value_or(1));
  if (!options.r && sample_count(image.info().shape) > 0) {
    slope = expr::input(static_cast<int>(moments.images.size()), work);
    moments.images.push_back(default_slopes(image, options, work));
  }
  const Value factor = fma(moments.deviation, slope, expr::parameter(work, 1 - options.k));
  return graph::map(moments.images[0].info(), moments.images, convert(moments.mean * factor, type));
}

}  // namespace voxmill
