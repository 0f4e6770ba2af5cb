// Between NIfTI headers and what Voxmill knows of an image.
#pragma once

#include <nifti2_io.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "io/order.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill::io {

struct NiftiLayout {
  /// The type is that of the stored samples.
  ImageInfo info;
  /// Whether the pixels are in an .img file rather than after the header.
  bool is_pair = false;
  bool is_swapped = false;
  std::int64_t offset = 0;
  bool is_colour = false;
  /// A value is the stored sample times `slope`, plus `intercept`.
  double slope = 1;
  double intercept = 0;
};

/// Reads a NIfTI-1 or NIfTI-2 header from the first bytes of a file.
NiftiLayout parse_nifti_header(std::span<const std::byte> bytes, const std::filesystem::path& path);

/// Whether the image is saved as RGB or RGBA.
bool is_nifti_colour(const ImageInfo& info);

/// Colours are stored pixel by pixel; a vector's components one whole image after another.
inline Order nifti_order(const Shape& shape, bool is_colour) {
  return is_colour || shape[kC] == 1 ? kAllAxes : Order{kC, kT, kZ, kY, kX};
}

/// All that comes before the pixels: NIfTI-1, or NIfTI-2 where an axis is too long for it.
std::vector<std::byte> make_nifti_header(const ImageInfo& info);

/// NIfTI-1 headers are widened to NIfTI-2, so that these two serve both.
Geometry nifti_geometry(const nifti_2_header& header);
void set_nifti_geometry(nifti_2_header& header, const Geometry& geometry);

}  // namespace voxmill::io
