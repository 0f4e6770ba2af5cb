#pragma once

#include <filesystem>
#include <optional>

#include "voxmill/graph/image.hpp"

namespace voxmill {

struct PreviewOptions {
  /// A mask or labels on the image's grid, drawn in colour.
  std::optional<Image> overlay;
  /// The values drawn black and white. The defaults leave out the extreme 0.5% at each end.
  std::optional<double> low;
  std::optional<double> high;
  /// Pixels along the image's longest side.
  int size = 512;
};

/// Draws an axial, a coronal and a sagittal slice, or a 2-D image whole, into a PNG file. Slices
/// are true to spacing and upright as a radiologist sees them, with the patient's left on the
/// right. They go through the middle of the image, or through the most of the overlay, at the first
/// time point. Three or four channels are drawn as colour; of any other number, the first is drawn.
void preview(const Image& image, const std::filesystem::path& path,
             const PreviewOptions& options = {});

}  // namespace voxmill
