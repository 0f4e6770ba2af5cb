#include <algorithm>

#include "filters/declare.hpp"
#include "filters/reductions/ranks.hpp"
#include "filters/reductions/summary.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/expr/order.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {

template <>
struct Converter<Percents> {
  static void describe(Parameter& parameter) {
    parameter.takes = "a number or a list of them";
    parameter.python_type = "float | Sequence[float]";
  }
  static Percents from_argument(const Argument& given) {
    Percents q;
    for (const Argument& item : items_of(given))
      q.values.push_back(Converter<double>::from_argument(item));
    q.is_list = q.values.size() != 1 || std::holds_alternative<Argument::List>(given.value);
    return q;
  }
  static Argument to_argument(const Percents& q) {
    if (q.values.empty()) return {};
    if (!q.is_list) return {q.values[0]};
    Argument::List items;
    for (const double value : q.values) items.push_back({value});
    return {std::move(items)};
  }
};

namespace {

using namespace reductions;

const Declaration kPercentile(
    "percentile", kTopic,
    "Gives exact percentiles, for each time point and channel, as numpy.nanpercentile does.\n"
    "Several lie along x.",
    &percentile, {input("image", "What to measure.")},
    {option("q", &PercentileOptions::q, "Which percentiles.").between(0, 100).required(),
     option("mask", &PercentileOptions::mask, kMaskHelp),
     option("axes", &PercentileOptions::axes, kAxesHelp)});

constexpr std::size_t kMostPercentiles = 1 << 16;

/// Each of `numbers` in turn along x, `repeats` times.
Value along_x(Reducer& reducer, const std::vector<double>& numbers, int repeats) {
  const std::int64_t count = std::ssize(numbers);
  if (count <= 4) {
    // A few need no upload.
    Value value = expr::parameter(PixelType::float64, numbers[0]);
    for (std::int64_t k = 1; k < count; ++k) {
      value = select(expr::index(kX) >= k * repeats,
                     expr::parameter(PixelType::float64, numbers[k]), value);
    }
    return value;
  }
  Buffer row = allocate_host(PixelType::float64, {1, 1, 1, count * repeats, 1});
  for (std::int64_t k = 0; k < count * repeats; ++k) row.data<double>()[k] = numbers[k / repeats];
  return reducer.read(graph::stored({.type = row.type, .shape = row.shape, .axes = {kX}}, row));
}

/// NumPy's interpolation, rounded as there, but right where the difference overflows.
Value between(const Value& a, const Value& b, const Value& weight, PixelType type) {
  const Value gap = convert(is_float(a.type()) ? b - a : to_key(b) - to_key(a), type);
  const Value low = convert(a, type);
  const Value high = convert(b, type);
  const Value up = convert(weight, type);
  const Value down = convert(1 - weight, type);
  const Value mixed = select(weight >= 0.5, high - gap * down, low + gap * up);
  return select((a == b) | (weight == 0), low,
                select(is_finite(gap), mixed, low * down + high * up));
}

Image alternate(const Image& pairs, std::int64_t first) {
  ImageInfo info = pairs.info();
  info.shape[kX] /= 2;
  return graph::viewed(std::move(info), pairs,
                       {.start = {0, 0, 0, first, 0}, .step = {1, 1, 1, 2, 1}});
}

}  // namespace

Image reductions::percentiles_of(Reducer& reducer, const Percents& q) {
  const std::int64_t count = std::ssize(q.values);
  std::vector<double> sorted = q.values;
  std::ranges::sort(sorted);
  Value last = 0;
  const auto place = [&](int repeats) {
    return real(last) * (along_x(reducer, sorted, repeats) / 100);
  };
  const Image pairs = samples_at(reducer, 2 * count, [&](const Value& size) {
    last = size - 1;
    return min(convert(floor(place(2)), PixelType::int64) + (expr::index(kX) & 1), last);
  });

  const bool is_single = !q.is_list && pairs.dtype() == PixelType::float32;
  const Value exact = place(1);
  const Value mixed =
      between(reducer.read(alternate(pairs, 0)), reducer.read(alternate(pairs, 1)),
              exact - floor(exact), is_single ? PixelType::float32 : PixelType::float64);
  const Value value = select(last < 0, expr::kNan, mixed);
  if (!q.is_list) return reducer.result(value);
  if (sorted == q.values) return reducer.table(value, count);

  const Image ascending = reducer.table(value, count);
  std::vector<double> places;
  places.reserve(count);
  for (const double each : q.values)
    places.push_back(static_cast<double>(std::ranges::lower_bound(sorted, each) - sorted.begin()));
  return reducer.table(Look::entry, ascending, along_x(reducer, places, 1), count);
}

Image percentile(const Image& image, const PercentileOptions& options) {
  if (options.q.values.size() > kMostPercentiles) {
    refuse(kPercentile.name(), "q", std::to_string(options.q.values.size()) + " numbers",
           "at most " + std::to_string(kMostPercentiles));
  }
  kPercentile.check(options);
  Reducer reducer(kPercentile.name(), image, options.axes, options.mask);
  return percentiles_of(reducer, options.q);
}

}  // namespace voxmill
