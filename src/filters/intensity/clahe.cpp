// Contrast-limited adaptive histogram equalization, after Zuiderveld: one histogram holds the bins
// of all tiles, and each voxel blends the mappings of the tiles around it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "filters/intensity/brightness.hpp"
#include "filters/reductions/bins.hpp"
#include "filters/reductions/interval.hpp"
#include "filters/voxelwise/term.hpp"
#include "filters/windows.hpp"
#include "voxmill/filters/intensity.hpp"

namespace voxmill {
namespace {

using namespace reductions;
using intensity::Brightness;
using pattern::Blend;

const Declaration kClahe(
    "clahe", intensity::kTopic,
    "Equalizes the histogram locally, with a limit on the contrast (CLAHE).\nTiles are 3-D in a "
    "volume; with axes yx each slice is on its own.",
    &clahe, {input("image", "What to equalize.")},
    {option("kernel_size", &ClaheOptions::kernel_size,
            "About how long the tiles are; by default an eighth of each axis.")
         .at_least(0),
     option("clip_limit", &ClaheOptions::clip_limit,
            "The largest share of a tile's voxels that a bin keeps; 0 is no limit.")
         .between(0, 1),
     option("bins", &ClaheOptions::bins, "How many bins.").between(2, 1 << 16),
     option("range", &ClaheOptions::range,
            "What the bins cover; by default from the least to the greatest finite value."),
     option("axes", &ClaheOptions::axes,
            "The axes to cut into tiles, besides y and x; by default the spatial ones."),
     option("dtype", &ClaheOptions::dtype, Brightness::kHelp)});

Shape count_tiles(const Image& image, const ClaheOptions& options) {
  const Axes plane = image.axes() & Axes{kY, kX};
  const Scope scope(kClahe.name(), image, options.axes ? *options.axes | plane : options.axes);
  const auto sizes = scope.voxels("kernel_size", options.kernel_size.value_or(1), 1e15);
  Shape tiles = kOneSample;
  for (const Axis axis : scope.axes()) {
    const auto length = static_cast<double>(image.info().shape[axis]);
    if (sizes[axis] == 0) refuse(kClahe.name(), "kernel_size", "0", "more than 0");
    const double count = options.kernel_size ? std::round(length / sizes[axis]) : 8;
    tiles[axis] = static_cast<std::int64_t>(std::clamp(count, 1.0, length));
  }
  return tiles;
}

/// Which entry of a tile's table each sample has.
struct Entries {
  std::int64_t length = 0;
  /// int32 for each sample: where it is counted, negative for nowhere, and where it is looked up.
  Value counted = 0;
  Value consulted = 0;
  /// For each group, the bin of each entry along x.
  Image bins;
};

Entries entries_of(Reducer& reducer, const ClaheOptions& options) {
  const Value x = reducer.sample();
  const PixelType work = exact_float(x.type());
  const std::optional<Interval>& range = options.range;
  Value low = expr::parameter(PixelType::float64, range ? range->low : 0);
  Value high = expr::parameter(PixelType::float64, range ? range->high : 0);
  if (!range) {
    const Extremes extremes = finite_extremes(reducer);
    low = real(extremes.min);
    high = real(extremes.max);
  }
  // A little more, so that rounding drops no value on an edge into the bin below.
  const Value count = expr::parameter(PixelType::float64, options.bins * (1 + 0x1p-22));
  // Halves, so that no difference overflows.
  const Value width = high * 0.5 - low * 0.5;
  const std::vector<Value> terms{convert(low * -0.5, work),
                                 convert(select(width > 0, count / width, 0), work)};
  const auto bin_of = [&](const Value& value, const std::vector<Value>& line) {
    const Value bin =
        convert(floor(fma(convert(value, work), 0.5, line[0]) * line[1]), PixelType::int32);
    return min(max(bin, 0), expr::parameter(PixelType::int32, options.bins - 1));
  };

  // Where no two bytes can share a bin, each is an entry itself and needs no arithmetic.
  const voxelwise::Range all = voxelwise::range_of(x.type());
  if (size_of(x.type()) == 1 && options.bins >= 256 &&
      (!range || (range->low == all.low && range->high == all.high))) {
    const Value key = convert(to_key(x), PixelType::int32);
    const Value value = from_key(reinterpret(expr::index(kX), PixelType::uint8), x.type());
    return {256, key, key, reducer.table(bin_of(value, terms), 256)};
  }
  const Value bin = bin_of(x, range ? terms : reducer.share(terms));
  const Value own = convert(expr::index(kX), PixelType::int32);
  if (!is_float(x.type())) return {options.bins, bin, bin, reducer.table(own, options.bins)};
  // NaN has an entry past the bins.
  return {options.bins + 1, select(is_nan(x), -Blend::kMostEntries, bin),
          select(is_nan(x), expr::parameter(PixelType::int32, options.bins), bin),
          reducer.table(own, options.bins + 1)};
}

/// For each sample, where its tile's entries begin: a sum of one term for each axis.
Value tile_start(Reducer& reducer, const Shape& shape, const Shape& tiles, std::int64_t length) {
  // One table has a row for each axis.
  const auto by_row = [](const Index& numbers) {
    Value value = expr::parameter(PixelType::int64, numbers[kT]);
    for (const Axis axis : {kZ, kY, kX}) {
      value = select(expr::index(kY) == int{axis}, expr::parameter(PixelType::int64, numbers[axis]),
                     value);
    }
    return value;
  };
  const Value tile = (2 * expr::index(kX) + 1) * by_row(tiles) / (2 * by_row(shape));
  const Value term =
      tile * by_row(dense_strides(tiles)) * expr::parameter(PixelType::int64, length);
  const Image terms = graph::map({.shape = {1, 1, 4, std::ranges::max(shape), 1}, .axes = {kY, kX}},
                                 {}, convert(term, PixelType::int32));
  Value start = expr::constant(PixelType::int32, 0);
  for (const Axis axis : {kT, kZ, kY, kX}) {
    if (tiles[axis] == 1) continue;
    ImageInfo line{.type = PixelType::int32, .axes = {axis}};
    line.shape[axis] = shape[axis];
    graph::View view;
    view.start[kY] = axis;
    std::swap(view.start[axis], view.start[kX]);
    std::swap(view.from[axis], view.from[kX]);
    start = start + reducer.see(graph::viewed(std::move(line), terms, view));
  }
  return start;
}

/// Each tile's mapping, from a row of counts for each along y. What the limit cuts off is spread
/// evenly over the bins.
Image mappings(const Image& counts, const Image& bins, const ClaheOptions& options, double white) {
  const ImageInfo& info = counts.info();
  const auto total = [&](const Image& running) { return column(running, info.shape[kX] - 1); };
  const auto read = [](int input) { return expr::input(input, PixelType::int64); };
  const auto number = [](double value) { return expr::parameter(PixelType::float64, value); };
  const Image sizes = total(graph::scan(counts));
  const Value share = number(options.clip_limit > 0 ? options.clip_limit : 1);
  const Value limit = max(convert(floor(real(read(1)) * share), PixelType::int64), 1);
  const Image kept = graph::scan(graph::map(info, {counts, sizes}, min(read(0), limit)));

  const Value even = real(expr::input(3, PixelType::int32) + 1) / number(options.bins);
  const Value equalized = (real(read(0)) + real(read(2) - read(1)) * even) / real(read(2));
  const Value value = select(even > 1, std::nan(""), select(read(2) == 0, even, equalized));
  return graph::map(info, {kept, total(kept), sizes, bins},
                    convert(value * number(white), PixelType::float32));
}

}  // namespace

Image clahe(const Image& image, const ClaheOptions& options) {
  kClahe.check(options);
  if (const std::optional<Interval>& range = options.range;
      range && !(range->low < range->high && std::isfinite(range->high - range->low))) {
    refuse(kClahe.name(), "range", to_text(Converter<Interval>::to_argument(*range)),
           "two different finite numbers, the lower first");
  }
  const Brightness result(kClahe.name(), image, options.dtype);
  Reducer reducer(kClahe.name(), image, options.axes);
  const Shape& shape = image.info().shape;
  const Shape tiles = count_tiles(image, options);
  const Entries entries = entries_of(reducer, options);
  if (const std::int64_t most = Blend::kMostEntries / entries.length; sample_count(tiles) > most) {
    throw ValueError(
        fmt::format("clahe: kernel_size gives {} tiles, but with {} bins there may be at most {}",
                    sample_count(tiles), options.bins, most));
  }

  const Value start = tile_start(reducer, shape, tiles, entries.length);
  const Image all =
      reducer.histogram(start + entries.counted, sample_count(tiles) * entries.length);
  ImageInfo rows = all.info();
  rows.axes.set(kY, true);
  rows.shape[kY] = sample_count(tiles);
  rows.shape[kX] = entries.length;
  const Value place =
      expr::index(kY) * expr::parameter(PixelType::int64, entries.length) + expr::index(kX);
  const Image table = mappings(look_up(Look::entry, all, rows, {}, place), entries.bins, options,
                               static_cast<double>(result.white));

  const Image blended = reducer.operate(std::make_shared<Blend>(shape, tiles, rows.shape),
                                        PixelType::float32, entries.consulted, table);
  return graph::map(blended, [&](const Value& value) { return convert(value, result.type); });
}

}  // namespace voxmill
