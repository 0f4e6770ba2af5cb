// Measuring objects.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "voxmill/core/columns.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill {

struct MeasureOptions {
  /// The image whose values are summarised. It shares the labels' grid.
  std::optional<Image> intensity;
  /// Names, or their first words, such as "centroid" or "mean". None means all.
  std::vector<std::string> columns;
  /// The axes that an object extends along, y and x among them; by default the spatial ones.
  std::optional<Axes> axes;
};

/// A row for each value of `labels` but zero, in each frame. It runs at once.
///
/// `label` always comes first, and then `t`, `z` and `c` where they tell frames apart; rows are
/// sorted by frame and label. The other columns are, for each axis where they end in x:
///
///   count, volume              Voxels, and their volume (in 2-D their area) in the image's unit.
///   centroid_x                 The mean index.
///   bbox_start_x, bbox_stop_x  The first index, and one more than the last.
///   world_x                    The centroid in world coordinates.
///   axis_major_length          Of the ellipsoid with the same second moments, in the image's unit,
///   axis_major_x               and its direction in the world. Likewise `middle` and `minor`.
///   surface_area, perimeter    Crofton's estimate in 3-D, and in 2-D, in the image's unit.
///   mean, std, min, max, sum   Of the intensity; with channels `mean_c0` and so on. A NaN makes
///                              them all NaN for its own object. `variance` comes if it is named.
///
/// Sums are exact until they are rounded, so all devices and budgets give the same bits.
Columns measure(const Image& labels, const MeasureOptions& options = {});
Columns measure(const Image& labels, const Image& intensity, MeasureOptions options = {});

}  // namespace voxmill
