// Li's minimum cross entropy threshold. The iteration takes a threshold to the logarithmic mean of
// its two classes' means, counted from the least value. That step never falls as the threshold
// rises, so the iteration ends at the nearest fixed point on its way, which one fold finds.
#include "filters/declare.hpp"
#include "filters/reductions/bins.hpp"
#include "filters/reductions/spectrum.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/expr/order.hpp"
#include "voxmill/filters/statistics.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {
namespace {

using namespace reductions;

const Declaration kLi(
    "li", kTopic,
    "Gives Li's minimum cross entropy threshold, for each time point and channel.\n"
    "NaN and infinities are left out.",
    &li, {input("image", "What to find a threshold for.")},
    {option("axes", &LiOptions::axes, kAxesHelp)});

constexpr int kLevels = 1 << 16;

/// The mean bins up to each bin along x, above it, and of all.
std::array<Value, 3> class_means(Reducer& reducer, const Image& counts) {
  // Running totals: in row 0 of the counts, in row 1 of the counts times their bins.
  ImageInfo info = counts.info();
  info.axes.set(kY, true);
  info.shape[kY] = 2;
  const Value own = expr::input(0, PixelType::int64);
  const Image both = graph::scan(graph::map(
      std::move(info), {counts}, select(expr::index(kY) == 0, own, own * expr::index(kX))));
  const auto running_and_total = [&](std::int64_t y) {
    const Image row = graph::viewed(counts.info(), both, {.start = {0, 0, y, 0, 0}});
    return std::array{reducer.read(row), reducer.read(column(row, row.info().shape[kX] - 1))};
  };
  const auto [count, whole_count] = running_and_total(0);
  const auto [moment, whole_moment] = running_and_total(1);
  return {real(moment) / real(count), real(whole_moment - moment) / real(whole_count - count),
          real(whole_moment) / real(whole_count)};
}

/// The threshold, in bins from `first`, which is the lowest that has a count.
Value fixed_point(Reducer& reducer, const Image& counts, const Value& first) {
  const std::array<Value, 3> means = class_means(reducer, counts);
  const Value bin = real(expr::index(kX)) - first;
  const Value mean = means[2] - first;
  const Value start = floor(mean);
  const Value low = means[0] - first;
  const Value high = means[1] - first;
  // A lower class of one value has no logarithm, and ends the iteration.
  const Value next =
      select(low > 0, (high - low) / log(high / low), select(bin == start, mean, bin));

  const Value bits = reinterpret(next, PixelType::int64);
  const Value ends_rise = (bin >= start) & (next < bin + 1);
  const Value ends_fall = (bin >= 0) & (bin <= start) & (next >= bin);
  const std::vector<Value> ends =
      reducer.fold({{Kind::min, select(ends_rise, bits, pattern::neutral(Kind::min))},
                    {Kind::max, select(ends_fall, bits, 0)}},
                   counts.info().shape[kX]);
  const Value risen = reinterpret(ends[0], PixelType::float64);
  return select(risen >= start + 1, risen, reinterpret(ends[1], PixelType::float64));
}

Value narrow_threshold(Reducer& reducer) {
  const PixelType type = reducer.sample().type();
  const std::int64_t bins = key_count(type);
  const Image counts = reducer.histogram(to_key(reducer.sample()), bins);
  const Value occupied = select(reducer.read(counts) > 0, expr::index(kX), kLevels);
  const Value first = reducer.fold({{Kind::min, occupied}}, bins)[0];
  return real(from_key(reinterpret(first, expr::key_type(type)), type)) +
         fixed_point(reducer, counts, real(first));
}

/// The least and the greatest value are levels themselves.
Value wide_threshold(Reducer& reducer) {
  const Value x = reducer.sample();
  const PixelType work = exact_float(x.type());
  const Extremes extremes = finite_extremes(reducer);
  // Halves, so that no difference overflows.
  const Value origin = real(extremes.min) * 0.5;
  const Value step =
      max((real(extremes.max) * 0.5 - origin) / (kLevels - 1),
          is_float(x.type()) ? (work == PixelType::float32 ? 0x1p-127 : 0x1p-1023) : 0.5);
  const std::vector<Value> shared =
      reducer.share({convert(-origin, work), convert(1 / step, work)});
  const Value place = fma(convert(x, work), 0.5, shared[0]) * shared[1];
  const Value level = select(is_finite(place), convert(place, PixelType::int32), -1);
  const Value steps = fixed_point(reducer, reducer.histogram(level, kLevels), real(0));
  return convert((origin + steps * step) * 2, work);
}

}  // namespace

Image li(const Image& image, const LiOptions& options) {
  Reducer reducer(kLi.name(), image, options.axes);
  return reducer.result(size_of(image.dtype()) <= 2 ? narrow_threshold(reducer)
                                                    : wide_threshold(reducer));
}

}  // namespace voxmill
