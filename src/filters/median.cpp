#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "filters/array_argument.hpp"

namespace voxmill {
namespace {

constexpr std::int64_t kLargestWindow = std::int64_t{1} << 22;

const Declaration kMedian(
    "median", "Smoothing",
    "Takes the middle value of the window around each voxel, or the upper of two.\n"
    "The type is kept, and NaN sorts last. The box around a window holds at most 4,194,304 voxels.",
    &median, {input("image", "What to smooth.")}, with_common_options<WindowOptions>({}));

const Declaration kRank(
    "rank", "Smoothing",
    "Sorts the window around each voxel and takes the value at one place.\n"
    "Types, NaN and the limits of the window are as for median.",
    &rank, {input("image", "What to filter.")},
    with_common_options<RankOptions>({option("rank", &RankOptions::rank,
                                             "The place: 0 is the least value and -1 the greatest.")
                                          .required()}));

template <class Options>
void check_size(const Scope& scope, const Reach& reach, const Options& options) {
  double voxels = 1;
  for (const Axis axis : scope.axes()) voxels *= static_cast<double>(reach.size(axis));
  if (voxels <= kLargestWindow) return;
  const std::string limit = fmt::format("small enough for a box of {} voxels", kLargestWindow);
  if (options.footprint.kind == Footprint::array)
    ArrayArgument{scope, "footprint", options.footprint.shape}.reject(limit);
  refuse(scope.step(), options.size ? "size" : "radius",
         to_text(options.size ? Converter<PerAxis<int>>::to_argument(*options.size)
                              : Converter<Lengths>::to_argument(options.radius)),
         limit);
}

// The pattern's box is centred, so it is larger than that of an even or shifted window.
void set_window(pattern::Rank& rank, const Offsets& window) {
  Offsets centred;
  for (const Axis axis : kAllAxes) {
    rank.radius[axis] = centred.before[axis] = centred.after[axis] =
        std::max(window.before[axis], window.after[axis]);
  }
  if (window.is_centred()) {
    rank.footprint = window.mask;
    return;
  }
  rank.footprint.resize(sample_count(centred.shape()));
  window.for_each([&](const Index& offset) { rank.footprint[centred.place_of(offset)] = 1; });
}

// Takes the middle if there is no `place`.
template <class Options>
Image ranked(const Declaration& step, const Image& image, const Options& options,
             std::optional<int> place) {
  step.check(options);
  const Scope scope(step.name(), image, options.axes);
  Offsets window = scope.window(options);
  pattern::Rank rank{
      .type = expr::key_type(image.dtype()),
      .border = options.mode,
      .outside = scope.border_key(options.mode, options.cval, expr::Order::ascending)};
  // Along an axis of one voxel, a box repeats every value equally often.
  double repeats = 1;
  for (const Axis axis : scope.axes()) {
    if (image.info().shape[axis] != 1 || options.mode == Border::constant || !window.is_box())
      continue;
    repeats *= static_cast<double>(window.size(axis));
    window.before[axis] = window.after[axis] = 0;
  }
  check_size(scope, window, options);
  const std::int64_t count = window.count();
  rank.rank = count / 2;
  if (place) {
    const double total = static_cast<double>(count) * repeats;
    if (*place < -total || *place >= total) {
      refuse(step.name(), "rank", fmt::to_string(*place),
             fmt::format("from {} to {}", -total, total - 1));
    }
    rank.rank = static_cast<std::int64_t>(std::floor(*place / repeats)) + (*place < 0 ? count : 0);
  }
  if (window.shape() == kOneSample) return image;
  set_window(rank, window);
  return on_keys(image, expr::Order::ascending,
                 [&](const Image& keys) { return graph::rank(keys, rank); });
}

}  // namespace

Image median(const Image& image, const WindowOptions& options) {
  return ranked(kMedian, image, options, std::nullopt);
}

Image rank(const Image& image, const RankOptions& options) {
  return ranked(kRank, image, options, options.rank);
}

}  // namespace voxmill
