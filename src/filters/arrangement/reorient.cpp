#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/letters.hpp"
#include "filters/declare.hpp"
#include "voxmill/filters/arrangement.hpp"
#include "voxmill/filters/slice.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill {
namespace {

const Declaration kFlip("flip", "Geometry",
                        "Reverses the order of the voxels along some axes.\n"
                        "The geometry follows, so each voxel stays where it was in the world.",
                        &flip, {input("image", "What to flip.")},
                        {option("axes", &FlipOptions::axes, "The axes to reverse.").required()});

const Declaration kReorient(
    "reorient", "Geometry",
    "Flips and swaps the spatial axes to face given sides of the patient.\n"
    "No voxel moves in the world and none is interpolated, so an oblique scan stays oblique.",
    &reorient, {input("image", "A calibrated image.")},
    {option("to", &ReorientOptions::to,
            "Where x, y and z increase towards, as in nibabel: L or R, P or A, and I or S.")});

/// For x, y and z, an axis of the world.
using Facing = std::array<int, 3>;

// The axes of the world that the grid's come nearest to, all three taken together.
Facing facing_of(const Geometry& geometry) {
  Facing facing{0, 1, 2};
  Facing best = facing;
  double best_sum = 0;
  do {
    double sum = 0;
    for (const Axis axis : {kX, kY, kZ}) {
      const int column = column_of(axis);
      sum += std::abs(geometry.affine[facing[column]][column]) / geometry.spacing(axis);
    }
    if (sum > best_sum + 1e-9) std::tie(best, best_sum) = std::pair(facing, sum);
  } while (std::next_permutation(facing.begin(), facing.end()));
  return best;
}

}  // namespace

Image flip(const Image& image, const FlipOptions& options) {
  kFlip.check(options);
  const Axes axes = options.axes.value_or(Axes{});
  if ((axes & image.axes()) != axes) {
    refuse(kFlip.name(), "axes", fmt::format("\"{}\"", axes.letters()),
           fmt::format("among the image's, \"{}\"", image.axes().letters()));
  }
  std::vector<Subscript> ranges;
  for (const Axis axis : image.axes().list())
    ranges.emplace_back(Range{.step = axes.has(axis) ? -1 : 1});
  return slice(image, ranges);
}

Image reorient(const Image& image, const ReorientOptions& options) {
  // The world's axes increase towards L, P and S.
  constexpr std::string_view kSides = "LRPASI";
  const ImageInfo& old = image.info();
  if (!old.geometry.calibrated())
    throw ValueError("reorient: the image has no calibration, so it faces nowhere; set its affine");
  const Facing facing = facing_of(old.geometry);
  const std::size_t count = options.to.size();
  const auto refuse_letters = [&](std::string_view requirement) {
    refuse(kReorient.name(), "to", fmt::format("{:?}", options.to), requirement);
  };
  constexpr std::string_view kLetters = "one each of L or R, P or A, and I or S, such as RAS";
  if (count != 3 && (count != 2 || old.axes.has(kZ))) refuse_letters(kLetters);

  ImageInfo info = old;
  graph::View view;
  Axes taken;
  for (int column = 0; column < static_cast<int>(count); ++column) {
    const std::size_t side = kSides.find(upper_case(options.to)[column]);
    if (side == std::string_view::npos) refuse_letters(kLetters);
    const auto source = static_cast<int>(std::ranges::find(facing, side / 2) - facing.begin());
    if (source >= static_cast<int>(count)) refuse_letters("two sides within the picture's plane");
    const auto [axis, from] =
        std::array{static_cast<Axis>(kX - column), static_cast<Axis>(kX - source)};
    if (taken.has(from)) refuse_letters(kLetters);
    taken.set(from, true);

    const bool reverses = (old.geometry.affine[side / 2][source] < 0) != (side % 2 == 1);
    view.from[axis] = from;
    view.step[axis] = reverses ? -1 : 1;
    view.start[axis] = reverses ? std::max<std::int64_t>(old.shape[from] - 1, 0) : 0;
    info.shape[axis] = old.shape[from];
    info.axes.set(axis, old.axes.has(axis) || old.axes.has(from));
    for (int row = 0; row < 3; ++row) {
      const double step = old.geometry.affine[row][source];
      info.geometry.affine[row][column] = reverses ? 0 - step : step;
      info.geometry.affine[row][3] += step * static_cast<double>(view.start[axis]);
    }
  }
  return graph::viewed(std::move(info), image, view);
}

}  // namespace voxmill
