// Between NIfTI headers and what Voxmill knows of an image.
#pragma once

#include <nifti2_io.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/order.hpp"
#include "io/stream.hpp"
#include "voxmill/graph/image.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io {

struct NiftiExtension {
  std::int32_t code = 0;
  std::string content;
};

/// All that a file holds besides its pixels. NIfTI-1 and Analyze headers are widened to NIfTI-2.
struct NiftiHeader {
  nifti_2_header fields{};
  std::vector<NiftiExtension> extensions;
  ByteOrder byte_order = ByteOrder::little;
  bool is_analyze = false;
};

/// Whether the pixels follow the header, or have an .img file of their own.
enum class NiftiFiles : bool { one, pair };

NiftiHeader load_nifti_header(Stream& stream, NiftiFiles files, const std::filesystem::path& path);

/// NIfTI-1, or NIfTI-2 where an axis is too long for it.
std::string store_nifti_header(const NiftiHeader& header, NiftiFiles files);

/// The type is that of the stored samples.
ImageInfo nifti_info(const nifti_2_header& fields, const std::filesystem::path& path);

NiftiHeader nifti_header_of(const ImageInfo& info);

inline bool is_nifti_colour(const nifti_2_header& fields) {
  return fields.datatype == DT_RGB24 || fields.datatype == DT_RGBA32;
}

/// Colours are stored pixel by pixel; a vector's components one whole image after another.
inline Order nifti_order(const nifti_2_header& fields) {
  return is_nifti_colour(fields) ? kAllAxes : Order{kC, kT, kZ, kY, kX};
}

inline bool is_nifti_labels(const nifti_2_header& fields) {
  return fields.intent_code == NIFTI_INTENT_LABEL || fields.intent_code == NIFTI_INTENT_NEURONAME;
}

/// ITK and ANTs save their fields, in LPS, under the intent "vector".
inline bool is_ras_field(const nifti_2_header& fields) {
  return fields.intent_code == NIFTI_INTENT_DISPVECT && fields.dim[0] >= 5 && fields.dim[5] == 3;
}

/// Whether the sform and the qform both place the voxels, and in different places.
bool forms_disagree(const nifti_2_header& header, const Shape& shape);
Geometry nifti_geometry(const nifti_2_header& header);
void set_nifti_geometry(nifti_2_header& header, const Geometry& geometry);

/// What the image `info`, which was read with `header`, passes on to the files made from it. Null
/// if the header says no more than `info`.
std::shared_ptr<const Header> carry_nifti_header(const NiftiHeader& header, const ImageInfo& info);

/// Adds to `header` what `info` carries of its NIfTI file, as far as that is still true of it.
void restore_nifti_header(const ImageInfo& info, NiftiHeader& header);

/// NIfTI cannot tell an absent axis from one of length 1, so the description names unusual axes.
inline constexpr std::string_view kNiftiAxesNote = "Voxmill axes ";

}  // namespace voxmill::io
