#include "io/nifti_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "io/format.hpp"

namespace voxmill::io {
namespace {

namespace fs = std::filesystem;

// In the order of `PixelType`.
constexpr std::array<int, 11> kDatatypes{DT_UINT8, DT_UINT8,   DT_INT8,   DT_UINT16,
                                         DT_INT16, DT_UINT32,  DT_INT32,  DT_UINT64,
                                         DT_INT64, DT_FLOAT32, DT_FLOAT64};

// The axes of dimensions 1 to 5.
constexpr std::array<Axis, 5> kDimensions{kX, kY, kZ, kT, kC};

// Between the header and the pixels of a single file, four bytes say whether extensions follow.
constexpr std::int64_t kExtenderBytes = 4;

// NIfTI cannot tell an absent axis from one of length 1, so the description names unusual axes.
constexpr std::string_view kAxesNote = "Voxmill axes ";

/// The fields that Voxmill uses have the same names in both versions, and differ in width.
template <class To, class From>
To convert_header(const From& from) {
  To to{};
  to.sizeof_hdr = sizeof to;
  to.datatype = from.datatype;
  to.bitpix = from.bitpix;
  to.intent_code = from.intent_code;
  to.scl_slope = from.scl_slope;
  to.scl_inter = from.scl_inter;
  to.xyzt_units = from.xyzt_units & 0x3f;
  to.qform_code = from.qform_code;
  to.sform_code = from.sform_code;
  to.quatern_b = from.quatern_b;
  to.quatern_c = from.quatern_c;
  to.quatern_d = from.quatern_d;
  to.qoffset_x = from.qoffset_x;
  to.qoffset_y = from.qoffset_y;
  to.qoffset_z = from.qoffset_z;
  for (int i = 0; i < 8; ++i) {
    to.dim[i] = from.dim[i];
    to.pixdim[i] = from.pixdim[i];
  }
  for (int i = 0; i < 4; ++i) {
    to.srow_x[i] = from.srow_x[i];
    to.srow_y[i] = from.srow_y[i];
    to.srow_z[i] = from.srow_z[i];
  }
  std::memcpy(to.descrip, from.descrip, sizeof to.descrip);
  return to;
}

/// Sets the fields of `layout` that are particular to a version, and returns the others.
template <class Header>
nifti_2_header load(std::span<const std::byte> bytes, const fs::path& path, NiftiLayout& layout) {
  Header header{};
  if (bytes.size() < sizeof header) bad_file(path, "is truncated: it ends within its header");
  std::memcpy(&header, bytes.data(), sizeof header);
  const int version = NIFTI_VERSION(header);
  if (version != (std::is_same_v<Header, nifti_1_header> ? 1 : 2)) {
    bad_file(path, "lacks NIfTI's signature; Analyze 7.5 files do not tell left from right");
  }
  layout.is_swapped = header.sizeof_hdr != sizeof header;
  if (layout.is_swapped) swap_nifti_header(&header, version);

  layout.is_pair = !NIFTI_ONEFILE(header);
  const auto offset = static_cast<double>(header.vox_offset);
  if (!(offset >= 0 && offset < 0x1p53)) {
    bad_file(path, fmt::format("is damaged: its pixels are said to begin at byte {}", offset));
  }
  const std::int64_t earliest = layout.is_pair ? 0 : sizeof header + kExtenderBytes;
  layout.offset = std::max(static_cast<std::int64_t>(offset), earliest);
  return convert_header<nifti_2_header>(header);
}

nifti_2_header load_either(std::span<const std::byte> bytes, const fs::path& path,
                           NiftiLayout& layout) {
  if (bytes.empty()) bad_file(path, "is empty");
  std::array<std::int32_t, 2> size{};
  std::memcpy(size.data(), bytes.data(), std::min(bytes.size(), sizeof size[0]));
  size[1] = size[0];
  nifti_swap_4bytes(1, &size[1]);
  for (const std::int32_t claimed : size) {
    if (claimed == sizeof(nifti_1_header)) return load<nifti_1_header>(bytes, path, layout);
    if (claimed == sizeof(nifti_2_header)) return load<nifti_2_header>(bytes, path, layout);
  }
  bad_file(path, "is not a NIfTI file");
}

Shape shape_of(const nifti_2_header& header, const fs::path& path) {
  const std::int64_t rank = header.dim[0];
  if (rank < 1 || rank > 7) {
    bad_file(path, fmt::format("is damaged: it claims {} dimensions", rank));
  }
  Shape shape = kOneSample;
  for (int i = 1; i <= rank; ++i) {
    const std::int64_t length = header.dim[i];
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

Axes axes_of(const nifti_2_header& header, const Shape& shape) {
  const Axes usual = usual_axes(shape, header.dim[0]);
  std::string_view note(header.descrip, sizeof header.descrip);
  note = note.substr(0, note.find('\0'));
  if (!note.starts_with(kAxesNote)) return usual;
  note.remove_prefix(kAxesNote.size());
  Axes named;
  for (const Axis axis : kAllAxes) {
    named.set(axis, note.find(kAxisLetters[axis]) != std::string_view::npos);
    // Another program has copied the header to an image of another shape.
    if (!named.has(axis) && shape[axis] > 1) return usual;
  }
  return named;
}

void read_type(const nifti_2_header& header, const fs::path& path, NiftiLayout& layout) {
  const int code = header.datatype;
  ImageInfo& info = layout.info;
  layout.is_colour = code == DT_RGB24 || code == DT_RGBA32;
  if (layout.is_colour) {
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
  // Zero, and for some writers NaN, means that nothing is scaled.
  if (std::isfinite(header.scl_slope) && header.scl_slope != 0) {
    layout.slope = header.scl_slope;
    layout.intercept = std::isfinite(header.scl_inter) ? header.scl_inter : 0;
  }
}

template <class Header>
std::vector<std::byte> store(const nifti_2_header& fields, const char* magic) {
  auto header = convert_header<Header>(fields);
  std::vector<std::byte> bytes(sizeof header + kExtenderBytes);
  header.vox_offset = bytes.size();
  std::memcpy(header.magic, magic, sizeof header.magic);
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

}  // namespace

NiftiLayout parse_nifti_header(std::span<const std::byte> bytes, const fs::path& path) {
  NiftiLayout layout;
  const nifti_2_header header = load_either(bytes, path, layout);
  ImageInfo& info = layout.info;
  info.shape = shape_of(header, path);
  read_type(header, path, layout);
  info.axes = axes_of(header, info.shape);
  info.geometry = nifti_geometry(header);
  if (!info.axes.has(kT)) info.geometry.time_step = 0;
  info.labels =
      header.intent_code == NIFTI_INTENT_LABEL || header.intent_code == NIFTI_INTENT_NEURONAME;
  info.name = path.string();
  return layout;
}

bool is_nifti_colour(const ImageInfo& info) {
  const std::int64_t channels = info.shape[kC];
  return info.type == PixelType::uint8 && !info.labels && (channels == 3 || channels == 4);
}

std::vector<std::byte> make_nifti_header(const ImageInfo& info) {
  nifti_2_header header{};
  const bool is_colour = is_nifti_colour(info);
  header.dim[0] = 1;
  for (int i = 1; i < 8; ++i) {
    const bool is_used = i <= (is_colour ? 4 : 5) && info.axes.has(kDimensions[i - 1]);
    header.dim[i] = is_used ? info.shape[kDimensions[i - 1]] : 1;
    if (is_used) header.dim[0] = i;
  }
  if (info.axes != usual_axes(info.shape, header.dim[0])) {
    fmt::format_to(header.descrip, "{}{}", kAxesNote, info.axes.letters());
  }

  header.datatype = kDatatypes[static_cast<int>(info.type)];
  if (is_colour) header.datatype = info.shape[kC] == 3 ? DT_RGB24 : DT_RGBA32;
  header.bitpix = 8 * (is_colour ? info.shape[kC] : size_of(info.type));
  header.scl_slope = 1;
  if (header.dim[0] == 5) header.intent_code = NIFTI_INTENT_VECTOR;
  if (info.labels) header.intent_code = NIFTI_INTENT_LABEL;
  set_nifti_geometry(header, info.geometry);

  return std::ranges::max(info.shape) <= INT16_MAX
             ? store<nifti_1_header>(header, "n+1")
             : store<nifti_2_header>(header, "n+2\0\r\n\032\n");
}

}  // namespace voxmill::io
