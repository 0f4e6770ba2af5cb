// The box around a label holds every voxel that matters, so the distances within it are exact.
#include "filters/labels/hausdorff.hpp"

#include <algorithm>
#include <bit>

#include "filters/distance/distance.hpp"
#include "voxmill/expr/maths.hpp"
#include "voxmill/filters/slice.hpp"
#include "voxmill/graph/build.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill {
namespace {

using expr::Value;

// So many small graphs share a job, and the wait for a device.
constexpr std::size_t kBatch = 32;

Image within(const Image& image, const Box& box) {
  std::vector<Subscript> subscripts;
  for (const Axis axis : image.axes().list())
    subscripts.emplace_back(Range{box.start[axis], box.end(axis)});
  return slice(image, subscripts);
}

// The bits of the float64 distance from the label in `to` to its furthest voxel in `from`.
Image furthest(const Image& from, const Image& to, long double label, std::optional<Units> units) {
  const Value is_label = expr::input(0, to.dtype()) == expr::parameter(to.dtype(), label);
  const Image outside = graph::map(to, [&](const Value& /*sample*/) { return !is_label; });
  const Image distances =
      distance_for("overlap", outside, {.units = units, .dtype = PixelType::float64});
  const Value bits =
      select(is_label, reinterpret(expr::input(1, PixelType::float64), PixelType::int64), 0);
  return graph::fold(from.info().shape, {from, distances}, {&bits, 1},
                     {.over = kSpatialAxes, .kinds = {pattern::Fold::Kind::max}});
}

}  // namespace

std::vector<double> hausdorff_distances(const std::array<Image, 2>& images,
                                        std::span<const LabelPair> pairs,
                                        std::optional<Units> units) {
  std::vector<double> distances(pairs.size());
  std::vector<Output> batch;
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < pairs.size(); ++row) {
    const LabelPair& pair = pairs[row];
    for (const int side : {0, 1}) {
      if (pair.counts[side] == pair.shared) continue;
      if (pair.counts[1 - side] == 0) {
        distances[row] = expr::kInfinity;
        continue;
      }
      batch.push_back({furthest(within(images[side], pair.box), within(images[1 - side], pair.box),
                                pair.label, units)});
      rows.push_back(row);
    }
    if (batch.empty() || (batch.size() < kBatch && row + 1 < pairs.size())) continue;
    compute_into(batch);
    for (std::size_t k = 0; k < batch.size(); ++k) {
      const auto found = std::bit_cast<double>(*read_pixels(batch[k].image).data<std::int64_t>());
      distances[rows[k]] = std::max(distances[rows[k]], found);
    }
    batch.clear();
    rows.clear();
  }
  return distances;
}

}  // namespace voxmill
