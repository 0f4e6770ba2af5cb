#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "filters/distance/distance.hpp"
#include "filters/labels/frames.hpp"
#include "filters/labels/hausdorff.hpp"
#include "filters/measure/measure.hpp"
#include "filters/objects/objects.hpp"
#include "runtime/walk.hpp"
#include "voxmill/filters/arithmetic.hpp"
#include "voxmill/filters/labels.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill {
namespace {

using expr::Value;
using Images = std::array<Image, 2>;

const Declaration kOverlap(
    "overlap", kObjectsTopic,
    "Compares two segmentations: a table of Dice, Jaccard and Hausdorff distance.\n"
    "There is a row for each label, time point and channel. If either image is bool, both are "
    "masks. Where one is empty the three are 0, 0 and infinity, and where both are, 1, 1 and 0.",
    static_cast<Columns (*)(const Image&, const Image&, const OverlapOptions&)>(&overlap),
    {input("image", "A mask, or labels."), input("reference", "What to compare it with.")},
    {option("hausdorff", &OverlapOptions::hausdorff,
            "Whether to find that distance, which takes most of the time."),
     option("units", &OverlapOptions::units, "Of that distance; the image's unit if not given."),
     option("axes", &OverlapOptions::axes,
            "The axes to compare over, besides y and x; the spatial ones if not given.")});

// The images on their common grid, in one type. What is computed is kept, as it is read many times.
Images aligned(const Images& given, const ImageInfo& grid) {
  const bool has_mask =
      given[0].dtype() == PixelType::boolean || given[1].dtype() == PixelType::boolean;
  const PixelType type = has_mask ? PixelType::boolean : maximum(given[0], given[1]).dtype();
  Images images = given;
  std::vector<Output> kept;
  for (Image& image : images) {
    const bool is_computed =
        std::ranges::any_of(runtime::walk({&image, 1}).vertices, [](const runtime::Vertex& vertex) {
          return !vertex.is_leaf() && vertex.view() == nullptr;
        });
    const Value value = convert(expr::input(0, image.dtype()), type);
    const bool is_aligned = image.dtype() == type && image.axes() == grid.axes &&
                            image.info().shape == grid.shape &&
                            image.geometry().calibrated() == grid.geometry.calibrated();
    if (is_computed || !is_aligned) image = graph::map(grid, {image}, value);
    if (is_computed) kept.push_back({image});
  }
  if (!kept.empty()) compute_into(kept);
  return images;
}

Box box_of(const Columns& table, std::int64_t row) {
  Box box{{}, kOneSample};
  for (const Column& column : table.columns) {
    const std::string& name = column.name;
    const bool is_start = name.size() == 1 || name.starts_with("bbox_start");
    if (!is_start && !name.starts_with("bbox_stop")) continue;
    (is_start ? box.start : box.shape)[kAxisLetters.find(name.back())] =
        column.as<std::int64_t>()[row];
  }
  for (const Axis axis : kAllAxes)
    box.shape[axis] = std::max<std::int64_t>(box.shape[axis] - box.start[axis], 1);
  return box;
}

std::vector<LabelPair> pairs_in(const Images& images, const Shape& frames,
                                const OverlapOptions& options) {
  const PixelType type = images[0].dtype();
  const Value first = expr::input(0, type);
  const Image both = graph::map(images[0].info(), {images[0], images[1]},
                                select(first == expr::input(1, type), first, 0));
  std::map<std::pair<std::int64_t, long double>, LabelPair> pairs;
  if (type == PixelType::boolean) {
    for (std::int64_t frame = 0; frame < sample_count(frames); ++frame)
      pairs[{frame, 1}] = {.label = 1, .frame = frame};
  }
  for (const int side : {0, 1, 2}) {
    MeasureOptions wanted{.columns = {"count"}, .axes = options.axes};
    if (options.hausdorff && side < 2) wanted.columns.emplace_back("bbox");
    const Columns table = measure_for(kOverlap.name(), side < 2 ? images[side] : both, wanted);
    const Numbers labels = numbers_of(table["label"]);
    const std::vector<std::int64_t> starts = frame_starts(table, frames);
    const auto counts = table["count"].as<std::int64_t>();
    for (std::int64_t row = 0, frame = 0; row < table.rows(); ++row) {
      while (row == starts[frame + 1]) ++frame;
      if (std::isnan(labels[row]))
        refuse(kOverlap.name(), "a label", "nan", "a number, so that it can equal another");
      LabelPair& pair = pairs[{frame, labels[row]}];
      pair.label = labels[row];
      pair.frame = frame;
      (side < 2 ? pair.counts[side] : pair.shared) = counts[row];
      if (!options.hausdorff || side == 2) continue;
      const Box box = box_of(table, row);
      pair.box = pair.counts[1 - side] > 0 ? bounds(pair.box, box) : box;
    }
  }
  std::vector<LabelPair> sorted;
  sorted.reserve(pairs.size());
  for (const auto& [key, pair] : pairs) sorted.push_back(pair);
  return sorted;
}

void require_distances(const ImageInfo& grid, Axes over, std::optional<Units> units) {
  const auto reject = [](std::string_view name, std::string_view value, std::string_view allowed) {
    refuse(kOverlap.name(), name, value, fmt::format("{}, unless hausdorff is false", allowed));
  };
  if ((over & kSpatialAxes) != over) reject("axes", '"' + over.letters() + '"', "spatial");
  if ((grid.axes & over).empty()) reject("the image", "without z, y and x", "spatial");
  // Refuses a sheared grid before any work.
  distance_for(kOverlap.name(), graph::map(grid, {}, expr::constant(PixelType::boolean, 1)),
               {.units = units, .axes = grid.axes & over, .dtype = PixelType::float64});
}

double ratio(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 1 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

Columns overlap(const Image& image, const Image& reference, const OverlapOptions& options) {
  kOverlap.check(options);
  const Axes over = options.axes.value_or(kSpatialAxes) | Axes{kY, kX};
  const Images given{image, reference};
  const ImageInfo grid = graph::common_grid(kOverlap.name(), given);
  if (options.hausdorff) require_distances(grid, over, options.units);
  const Images images = aligned(given, grid);
  const Shape frames = frames_of(images[0].info(), options.axes);
  const std::vector<LabelPair> pairs = pairs_in(images, frames, options);

  Columns table;
  const auto add = [&](std::string_view name, PixelType type,
                       const std::function<long double(const LabelPair&)>& value) {
    const Buffer values = allocate_host(type, {1, 1, 1, std::ssize(pairs), 1});
    with_sample(type, [&]<class T>(T /*zero*/) {
      for (T* next = values.data<T>(); const LabelPair& pair : pairs)
        *next++ = static_cast<T>(value(pair));
    });
    table.columns.push_back({std::string(name), values});
  };
  const PixelType type = images[0].dtype();
  add("label", type == PixelType::boolean ? PixelType::uint8 : type, &LabelPair::label);
  for (const Axis axis : {kT, kZ, kC}) {
    if (over.has(axis) || !images[0].axes().has(axis)) continue;
    add(kAxisLetters.substr(axis, 1), PixelType::int64, [&](const LabelPair& pair) -> std::int64_t {
      return pair.frame / dense_strides(frames)[axis] % frames[axis];
    });
  }
  add("count", PixelType::int64, [](const LabelPair& pair) { return pair.counts[0]; });
  add("reference_count", PixelType::int64, [](const LabelPair& pair) { return pair.counts[1]; });
  add("shared_count", PixelType::int64, &LabelPair::shared);
  add("dice", PixelType::float64, [](const LabelPair& pair) {
    return ratio(2 * pair.shared, pair.counts[0] + pair.counts[1]);
  });
  add("jaccard", PixelType::float64, [](const LabelPair& pair) {
    return ratio(pair.shared, pair.counts[0] + pair.counts[1] - pair.shared);
  });
  if (!options.hausdorff) return table;
  const std::vector<double> distances = hausdorff_distances(images, pairs, options.units);
  add("hausdorff", PixelType::float64,
      [&](const LabelPair& pair) { return distances[&pair - pairs.data()]; });
  return table;
}

}  // namespace voxmill
