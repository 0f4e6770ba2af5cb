#include <fmt/format.h>

#include <cmath>

#include "filters/selection.hpp"
#include "filters/windows.hpp"

namespace voxmill {
namespace {

constexpr std::int64_t kLargestWindow = std::int64_t{1} << 20;

const Declaration kMedian(
    "median", "Smoothing",
    "Takes the middle value of the window around each voxel, or the upper of two.\n"
    "The type is kept, and NaN sorts last. A window holds at most 1,048,576 voxels, or 1,024 if it "
    "is even or off centre.",
    &median, {input("image", "What to smooth.")}, with_common_options<WindowOptions>({}));

const Declaration kRank(
    "rank", "Smoothing",
    "Sorts the window around each voxel and takes the value at one place.\n"
    "Types, NaN and the limits of the window are as for median.",
    &rank, {input("image", "What to filter.")},
    with_common_options<RankOptions>({option("rank", &RankOptions::rank,
                                             "The place: 0 is the least value and -1 the greatest.")
                                          .required()}));

// Takes the middle if there is no `place`.
template <class Options>
Image ranked(const Declaration& step, const Image& image, const Options& options,
             std::optional<int> place) {
  step.check(options);
  const Scope scope(step.name(), image, options.axes);
  Reach reach = scope.window(options);
  const std::uint64_t outside =
      scope.border_key(options.mode, options.cval, expr::Order::ascending);
  // Along an axis of one voxel, the window repeats every value equally often.
  double repeats = 1;
  for (const Axis axis : scope.axes()) {
    if (image.info().shape[axis] != 1 || options.mode == Border::constant) continue;
    repeats *= static_cast<double>(reach.size(axis));
    reach.before[axis] = reach.after[axis] = 0;
  }
  const std::int64_t largest = reach.is_centred() ? kLargestWindow : kLargestUncentredWindow;
  std::int64_t count = 1;
  for (const Axis axis : scope.axes()) {
    count *= reach.size(axis);
    if (count <= largest) continue;
    refuse(step.name(), options.size ? "size" : "radius",
           to_text(options.size ? Converter<PerAxis<int>>::to_argument(*options.size)
                                : Converter<Lengths>::to_argument(options.radius)),
           fmt::format("small enough for a window of {} voxels{}", largest,
                       reach.is_centred() ? "" : ", as it is even or off centre"));
  }
  std::int64_t rank = count / 2;
  if (place) {
    const double total = static_cast<double>(count) * repeats;
    if (*place < -total || *place >= total) {
      refuse(step.name(), "rank", fmt::to_string(*place),
             fmt::format("from {} to {}", -total, total - 1));
    }
    rank = static_cast<std::int64_t>(std::floor(*place / repeats)) + (*place < 0 ? count : 0);
  }
  if (count == 1) return image;
  return on_keys(image, expr::Order::ascending, [&](const Image& keys) {
    if (!reach.is_centred()) return select_rank(keys, reach, rank, options.mode, outside);
    return graph::rank(keys, {keys.dtype(), reach.before, rank, options.mode, outside});
  });
}

}  // namespace

Image median(const Image& image, const WindowOptions& options) {
  return ranked(kMedian, image, options, std::nullopt);
}

Image rank(const Image& image, const RankOptions& options) {
  return ranked(kRank, image, options, options.rank);
}

}  // namespace voxmill
