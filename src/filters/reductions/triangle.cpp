// The triangle method of Zack, Rogers and Latt.
#include <algorithm>
#include <bit>
#include <limits>

#include "filters/declare.hpp"
#include "filters/reductions/bins.hpp"
#include "filters/reductions/spectrum.hpp"
#include "voxmill/filters/statistics.hpp"

namespace voxmill {
namespace {

using namespace reductions;

const Declaration kTriangle(
    "triangle", kTopic,
    "Gives the triangle threshold, for each time point and channel.\nIt suits a histogram with one "
    "peak and a long tail. Integers get a bin for each value. NaN and infinities are left out.",
    &triangle, {input("image", "What to find a threshold for.")},
    {option("bins", &TriangleOptions::bins, "How many bins floats get.").between(2, kMostBins),
     option("axes", &TriangleOptions::axes, kAxesHelp)});

int bits_of(std::int64_t number) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(number)));
}

}  // namespace

Image triangle(const Image& image, const TriangleOptions& options) {
  kTriangle.check(options);
  Reducer reducer(kTriangle.name(), image, options.axes);
  const Spectrum spectrum = spectrum_of(reducer, options.bins);
  const std::int64_t bins = spectrum.counts.info().shape[kX];
  const Value count = reducer.read(spectrum.counts);
  const Value bin = expr::index(kX);

  // A maximum brings its place along in its low bits, the lowest place if there is a tie.
  const int bits = bits_of(bins - 1);
  const Value shift = expr::parameter(PixelType::int64, bits);
  const Value mask = expr::parameter(PixelType::int64, (std::int64_t{1} << bits) - 1);
  const std::vector<Value> found = reducer.fold({{Kind::max, ((count << shift) | mask) - bin},
                                                 {Kind::min, select(count > 0, bin, mask)},
                                                 {Kind::max, select(count > 0, bin, 0)}},
                                                bins);
  const Value height = found[0] >> shift;
  const Value peak = ~found[0] & mask;
  const Value tail_is_high = peak - found[1] < found[2] - peak;
  const Value end = select(tail_is_high, found[2], found[1]);
  const Value direction = select(tail_is_high, expr::constant(PixelType::int64, -1), 1);

  const Value width = (peak - end) * direction;
  const Value steps = (bin - end) * direction;
  const int excess = std::max(bits_of(reducer.group_size()) + 2 * bits - 63, 0);
  const Value depth = (height * steps - width * count) >> expr::parameter(PixelType::int64, excess);
  const Value key =
      select((steps >= 0) & (steps < max(width, 1)), ((depth << shift) | mask) - steps,
             std::numeric_limits<std::int64_t>::min());
  const Value best = ~reducer.fold({{Kind::max, key}}, bins)[0] & mask;
  return reducer.result(spectrum.threshold(end + best * direction));
}

}  // namespace voxmill
