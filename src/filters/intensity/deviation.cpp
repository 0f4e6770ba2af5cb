#include "filters/intensity/deviation.hpp"

#include "filters/reductions/limbs.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/graph/operators/moments.hpp"

namespace voxmill::intensity {

Deviation deviation_of(std::string_view step, const Image& image, const std::optional<Axes>& axes) {
  using namespace reductions;
  const auto moments = std::make_shared<pattern::Moments>(image.info().shape[kY]);
  ImageInfo info{.type = PixelType::float64, .shape = image.info().shape, .axes = image.axes()};
  info.shape[kY] = 3 * moments->runs();
  const Image runs = graph::operate(info, moments, image, PixelType::float32);
  info.shape[kY] = moments->runs();
  const auto rows = [&](std::int64_t first) {
    return graph::viewed(info, runs, {.start = {0, 0, first, 0, 0}, .step = {1, 1, 3, 1, 1}});
  };
  Reducer reducer(step, rows(0), axes);
  const Value count = reducer.sample();
  const Value mean = reducer.see(rows(1));
  const Value squares = reducer.see(rows(2));

  std::vector<Tally> tallies = Extremes::tallies(select(count > 0, mean, expr::kNan));
  // The bits of a positive float sort as it does. An infinity among the values leaves NaN.
  tallies.push_back({Kind::max, reinterpret(abs(squares), PixelType::int64)});
  tallies.push_back({Kind::sum, convert(count, PixelType::int32)});
  const std::vector<Value> found = reducer.fold(tallies);
  const Extremes means(found, PixelType::float64);
  const Value centre = (means.min + means.max) * 0.5;
  const Value reach = (means.max - centre) * pattern::Moments::kRun;
  const Value most = reinterpret(found[2], PixelType::float64) + reach * (means.max - centre);

  // Both sums are about the centre, from which no run's mean lies far for the deviation it causes.
  const int headroom = FloatSum::headroom(reducer.group_size()) - 1;
  const Value first_scale = scale_below(reach, headroom, PixelType::float64);
  const Value second_scale = scale_below(most, headroom, PixelType::float64);
  const std::vector<Value> shared = reducer.share({centre, first_scale, second_scale});
  const Value distance = mean - shared[0];
  tallies.clear();
  const FloatSum first(count * distance * shared[1], 60, reducer.group_size(), tallies);
  const FloatSum second((squares + count * distance * distance) * shared[2], 60,
                        reducer.group_size(), tallies);
  const std::vector<Value> sums = reducer.fold(tallies);
  const Value shift = first.total(sums) / first_scale / real(found[3]);
  const Value variance = second.total(sums) / second_scale / real(found[3]) - shift * shift;
  const Value both = select(expr::index(kX) == 0, centre + shift, sqrt(max(variance, 0)));
  const Image table = reducer.table(select(is_finite(most), both, expr::kNan), 2);
  return {column(table, 0), column(table, 1)};
}

}  // namespace voxmill::intensity
