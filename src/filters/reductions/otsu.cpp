// Otsu's method: the split of a histogram with the largest variance between the two classes.
#include <bit>

#include "expr/maths/floats.hpp"
#include "filters/declare.hpp"
#include "filters/reductions/bins.hpp"
#include "voxmill/expr/order.hpp"
#include "voxmill/filters/statistics.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {
namespace {

using namespace reductions;

const Declaration kOtsu(
    "otsu", kTopic,
    "Gives Otsu's threshold, for each time point and channel; the foreground lies above it.\n"
    "Integers get a bin for each value. NaN and infinities are left out.",
    &otsu, {input("image", "What to find a threshold for.")},
    {option("bins", &OtsuOptions::bins, "How many bins floats get.").between(2, kMostBins),
     option("axes", &OtsuOptions::axes, kAxesHelp)});

/// Integers of 32 and 64 bits get 2 to this power bins.
constexpr int kWideBinBits = 18;

/// Running totals along x: in row 0 of the counts, in row 1 of the counts times their bins.
Image running_moments(const Image& counts) {
  ImageInfo info = counts.info();
  info.axes.set(kY, true);
  info.shape[kY] = 2;
  const Value count = expr::input(0, PixelType::int64);
  return graph::scan(graph::map(std::move(info), {counts},
                                select(expr::index(kY) == 0, count, count * expr::index(kX))));
}

/// For each group, the last bin of the lower class, as an int64. Ties go to the lowest bin.
Value best_split(Reducer& reducer, const Image& counts) {
  const Shape& shape = counts.info().shape;
  const Image moments = running_moments(counts);
  std::vector<Image> inputs;
  for (const std::int64_t row : {0, 1}) {
    graph::View view;
    view.start[kY] = row;
    inputs.push_back(graph::viewed(counts.info(), moments, view));
    inputs.push_back(column(inputs.back(), shape[kX] - 1));
  }
  const auto read = [](int input) { return expr::input(input, PixelType::int64); };
  const auto real = [](const Value& value) { return convert(value, PixelType::float64); };
  const Value lower = real(read(0));
  const Value upper = real(read(1) - read(0));
  const Value gap = real(read(2)) / lower - real(read(3) - read(2)) / upper;
  // scikit-image rounds this product to float32, which decides between all but equal splits.
  const Value weight = real(convert(lower * upper, PixelType::float32));
  const Value variance = select(upper == 0, 0, weight * (gap * gap));

  // The bits of a positive float sort as it does, and the lowest of them make room for the bin.
  const auto bins = static_cast<std::uint64_t>(shape[kX]);
  const Value mask = expr::parameter(PixelType::int64, std::bit_ceil(bins) - 1);
  const Value key = (reinterpret(variance, PixelType::int64) | mask) - expr::index(kX);
  const Image best =
      graph::fold(shape, inputs, std::array{select(lower == 0, -1, key)}, {.kinds = {Kind::max}});
  return ~reducer.read(best) & mask;
}

/// Every value of the type has a bin, which spares the pass for the extremes.
Value narrow_threshold(Reducer& reducer) {
  const PixelType type = reducer.sample().type();
  const int bits = type == PixelType::boolean ? 1 : 8 * size_of(type);
  const Value bin = best_split(reducer, reducer.histogram(to_key(reducer.sample()), 1 << bits));
  return from_key(reinterpret(bin, expr::key_type(type)), type);
}

/// Bins run from the least value on, and hold as small a power of two of values as reaches all.
Value wide_threshold(Reducer& reducer) {
  const PixelType type = reducer.sample().type();
  const Extremes extremes = finite_extremes(reducer);
  const Value origin = to_key(extremes.min);
  const Value excess = (to_key(extremes.max) - origin) >> kWideBinBits;
  const expr::Format format(PixelType::float64);
  const Value field =
      reinterpret(convert(excess, format.type), format.bits) >> format.fraction_bits;
  const Value shift = convert(field - (format.bias - 1), origin.type());  // Its bits; 0 for 0.

  const std::vector<Value> shared = reducer.share({origin, shift});
  const Value bin = (to_key(reducer.sample()) - shared[0]) >> shared[1];
  const Image counts = reducer.histogram(reinterpret(bin, PixelType::int32), 1 << kWideBinBits);
  const Value next = convert(best_split(reducer, counts) + 1, origin.type());
  return from_key(origin + (next << shift) - 1, type);
}

Value float_threshold(Reducer& reducer, int count) {
  const Extremes extremes = finite_extremes(reducer);
  const Bins bins(extremes.min, extremes.max, count, reducer.sample().type());
  const Value bin = best_split(reducer, bins.counts(reducer));
  const Value centre = bins.edge(bin) * 0.5 + bins.edge(bin + 1) * 0.5;
  return select(extremes.min < extremes.max, centre, extremes.min);
}

}  // namespace

Image otsu(const Image& image, const OtsuOptions& options) {
  kOtsu.check(options);
  Reducer reducer(kOtsu.name(), image, options.axes);
  if (is_float(image.dtype())) return reducer.result(float_threshold(reducer, options.bins));
  return reducer.result(size_of(image.dtype()) <= 2 ? narrow_threshold(reducer)
                                                    : wide_threshold(reducer));
}

}  // namespace voxmill
