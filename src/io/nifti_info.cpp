// What a header says of an image's type, shape and axes.
#include <fmt/format.h>

#include <algorithm>

#include "io/format.hpp"
#include "io/geometry_text.hpp"
#include "io/nifti_header.hpp"

namespace voxmill::io {
namespace {

namespace fs = std::filesystem;

// In the order of `PixelType`.
constexpr std::array<int, 11> kDatatypes{DT_UINT8, DT_UINT8,   DT_INT8,   DT_UINT16,
                                         DT_INT16, DT_UINT32,  DT_INT32,  DT_UINT64,
                                         DT_INT64, DT_FLOAT32, DT_FLOAT64};

// After the axes, of whose letters it has none.
constexpr std::string_view kLabelsNote = " labels";

// The axes of dimensions 1 to 5.
constexpr std::array<Axis, 5> kDimensions{kX, kY, kZ, kT, kC};

Shape shape_of(const nifti_2_header& header, const fs::path& path) {
  const std::int64_t rank = header.dim[0];
  if (rank < 1 || rank > 7) {
    bad_file(path, fmt::format("is damaged: it claims {} dimensions", rank));
  }
  Shape shape = kOneSample;
  for (int i = 1; i <= rank; ++i) {
    const std::int64_t length = header.dim[i];
    // Some writers put 0 for a dimension that they do not use.
    if (length == 0 && i > 2) continue;
    if (length < 1) {
      bad_file(path, fmt::format("is damaged: dimension {} has length {}", i, length));
    }
    if (i <= 5) {
      shape[kDimensions[i - 1]] = length;
    } else if (length > 1) {
      bad_file(path, fmt::format("uses dimension {}, but an image has only x, y, z, t and c", i));
    }
  }
  return shape;
}

/// The axes of a file that does not name them. Writers pad dimensions with ones, at the least to
/// reach the fifth.
Axes usual_axes(const Shape& shape, std::int64_t rank) {
  Axes axes{kX};
  axes.set(kY, rank >= 2);
  axes.set(kZ, rank >= 3 && (rank < 5 || shape[kZ] > 1 || shape[kC] == 1));
  axes.set(kT, shape[kT] > 1);
  axes.set(kC, shape[kC] > 1);
  return axes;
}

/// What follows our tag in the description; empty without it.
std::string_view note_of(const nifti_2_header& header) {
  std::string_view text(header.descrip, sizeof header.descrip);
  text = text.substr(0, text.find('\0'));
  return text.starts_with(kNiftiAxesNote) ? text.substr(kNiftiAxesNote.size()) : "";
}

Axes axes_of(const nifti_2_header& header, const Shape& shape) {
  const Axes usual = usual_axes(shape, header.dim[0]);
  if (!std::string_view(header.descrip, sizeof header.descrip).starts_with(kNiftiAxesNote))
    return usual;
  return noted_axes(note_of(header), shape).value_or(usual);
}

void read_type(const nifti_2_header& header, const fs::path& path, ImageInfo& info) {
  const int code = header.datatype;
  if (is_nifti_colour(header)) {
    if (info.shape[kC] > 1) bad_file(path, "holds vectors of colours, but an image has one c axis");
    info.type = PixelType::uint8;
    info.shape[kC] = code == DT_RGB24 ? 3 : 4;
    return;
  }
  const auto* found = std::find(kDatatypes.begin() + 1, kDatatypes.end(), code);
  if (found == kDatatypes.end()) {
    bad_file(path, fmt::format("has pixels of type {} (code {}), which Voxmill does not have",
                               nifti_datatype_string(code), code));
  }
  info.type = static_cast<PixelType>(found - kDatatypes.begin());
}

}  // namespace

ImageInfo nifti_info(const nifti_2_header& fields, const fs::path& path) {
  ImageInfo info;
  info.shape = shape_of(fields, path);
  read_type(fields, path, info);
  info.axes = axes_of(fields, info.shape);
  info.geometry = nifti_geometry(fields);
  if (!info.axes.has(kT)) info.geometry.time_step = 0;
  info.labels = is_nifti_labels(fields) || note_of(fields).ends_with(kLabelsNote);
  info.name = path.string();
  return info;
}

NiftiHeader nifti_header_of(const ImageInfo& info) {
  NiftiHeader header;
  nifti_2_header& fields = header.fields;
  const std::int64_t channels = info.shape[kC];
  const bool is_colour =
      info.type == PixelType::uint8 && !info.labels && (channels == 3 || channels == 4);
  fields.dim[0] = 1;
  for (int i = 1; i < 8; ++i) {
    const bool is_used = i <= (is_colour ? 4 : 5) && info.axes.has(kDimensions[i - 1]);
    fields.dim[i] = is_used ? info.shape[kDimensions[i - 1]] : 1;
    if (is_used) fields.dim[0] = i;
  }
  // ITK takes the fifth dimension for channels only under the intent "vector".
  const bool is_layered = info.labels && fields.dim[0] == 5;
  if (is_layered || info.axes != usual_axes(info.shape, fields.dim[0])) {
    fmt::format_to(fields.descrip, "{}{}{}", kNiftiAxesNote, info.axes.letters(),
                   is_layered ? kLabelsNote : "");
  }

  fields.datatype = kDatatypes[static_cast<int>(info.type)];
  if (is_colour) fields.datatype = channels == 3 ? DT_RGB24 : DT_RGBA32;
  fields.bitpix = 8 * (is_colour ? channels : size_of(info.type));
  fields.scl_slope = 1;
  if (fields.dim[0] == 5) fields.intent_code = NIFTI_INTENT_VECTOR;
  if (info.labels && !is_layered) fields.intent_code = NIFTI_INTENT_LABEL;
  set_nifti_geometry(fields, info.geometry);
  restore_nifti_header(info, header);
  return header;
}

}  // namespace voxmill::io
