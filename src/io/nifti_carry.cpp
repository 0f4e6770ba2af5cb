// What a NIfTI file says beyond an image, on its way through filters to another NIfTI file.
#include <algorithm>
#include <charconv>
#include <cstring>

#include "graph/header.hpp"
#include "io/nifti_header.hpp"

namespace voxmill::io {
namespace {

constexpr std::string_view kFormat = "NIfTI";

// `Header::text` is, in hexadecimal, the image's type and then the header of a pair.
std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

class HexStream final : public Stream {
 public:
  explicit HexStream(std::string_view text) : text_(text) {}

  std::int64_t read(std::span<std::byte> bytes) override {
    const std::size_t count = std::min(bytes.size(), text_.size() / 2);
    for (std::byte& byte : bytes.first(count)) {
      std::uint8_t value = 0;
      std::from_chars(text_.data(), text_.data() + 2, value, 16);
      byte = std::byte{value};
      text_.remove_prefix(2);
    }
    return static_cast<std::int64_t>(count);
  }

 private:
  std::string_view text_;
};

/// Copies of a scanner's DICOM header name the patient. dcmstack files its own under code 0.
bool may_name_patient(const NiftiExtension& extension) {
  return extension.code == NIFTI_ECODE_DICOM || extension.code == NIFTI_ECODE_IGNORE;
}

/// Empty if it is our own note. What follows the text's end is left over from other texts.
std::string_view description_of(const nifti_2_header& fields) {
  const std::string_view all(fields.descrip, sizeof fields.descrip);
  return all.starts_with(kNiftiAxesNote) ? "" : all.substr(0, all.find('\0'));
}

bool says_more(const nifti_2_header& fields, const Shape& shape) {
  const int intent = fields.intent_code;
  const bool is_plain = intent == NIFTI_INTENT_NONE || intent == NIFTI_INTENT_VECTOR ||
                        intent == NIFTI_INTENT_LABEL || is_ras_field(fields);
  return !is_plain || !description_of(fields).empty() || fields.intent_name[0] != '\0' ||
         fields.aux_file[0] != '\0' || fields.cal_min != fields.cal_max || fields.dim_info != 0 ||
         fields.slice_code != 0 || fields.slice_duration != 0 || fields.toffset != 0 ||
         XYZT_TO_TIME(fields.xyzt_units) >= NIFTI_UNITS_HZ || forms_disagree(fields, shape);
}

/// Programs disagree on which of two forms counts. With both as they were, the new file lies on the
/// old one in each of them.
void restore_forms(const nifti_2_header& old, nifti_2_header& fields) {
  fields.qform_code = old.qform_code;
  fields.quatern_b = old.quatern_b;
  fields.quatern_c = old.quatern_c;
  fields.quatern_d = old.quatern_d;
  fields.qoffset_x = old.qoffset_x;
  fields.qoffset_y = old.qoffset_y;
  fields.qoffset_z = old.qoffset_z;
  for (int i = 0; i < 4; ++i) fields.pixdim[i] = old.pixdim[i];
}

void restore_slices(const nifti_2_header& old, nifti_2_header& fields) {
  fields.dim_info = old.dim_info;
  fields.slice_code = old.slice_code;
  fields.slice_start = old.slice_start;
  fields.slice_end = old.slice_end;
}

/// The times share one unit, which may also be that of a spectrum.
void restore_times(const nifti_2_header& old, nifti_2_header& fields) {
  fields.xyzt_units = XYZT_TO_SPACE(fields.xyzt_units) | XYZT_TO_TIME(old.xyzt_units);
  if (old.pixdim[4] > 0) fields.pixdim[4] = old.pixdim[4];
  fields.slice_duration = old.slice_duration;
  fields.toffset = old.toffset;
}

void restore_meaning(const nifti_2_header& old, nifti_2_header& fields) {
  fields.cal_min = old.cal_min;
  fields.cal_max = old.cal_max;
  std::memcpy(fields.aux_file, old.aux_file, sizeof old.aux_file);
  // Its vectors have been turned to LPS, and colours have no intent.
  if (is_ras_field(old) || is_nifti_colour(fields)) return;
  // ITK reads a fifth dimension only under an intent that has one.
  if (old.intent_code != NIFTI_INTENT_NONE) fields.intent_code = old.intent_code;
  fields.intent_p1 = old.intent_p1;
  fields.intent_p2 = old.intent_p2;
  fields.intent_p3 = old.intent_p3;
  std::memcpy(fields.intent_name, old.intent_name, sizeof old.intent_name);
}

}  // namespace

std::shared_ptr<const Header> carry_nifti_header(const NiftiHeader& header, const ImageInfo& info) {
  if (header.extensions.empty() && !says_more(header.fields, info.shape)) return nullptr;
  NiftiHeader kept = header;
  std::erase_if(kept.extensions, may_name_patient);
  const std::string bytes =
      static_cast<char>(info.type) + store_nifti_header(kept, NiftiFiles::pair);
  return std::make_shared<Header>(Header{std::string(kFormat), to_hex(bytes), info.shape,
                                         info.geometry, tracks_of(info.shape)});
}

void restore_nifti_header(const ImageInfo& info, NiftiHeader& header) {
  if (!info.header || info.header->format != kFormat) return;
  HexStream stream(info.header->text);
  PixelType type{};
  stream.read(std::as_writable_bytes(std::span(&type, 1)));
  const NiftiHeader old = load_nifti_header(stream, NiftiFiles::pair, info.name);
  nifti_2_header& fields = header.fields;

  if (fields.descrip[0] == '\0')
    description_of(old.fields).copy(fields.descrip, sizeof fields.descrip);

  const Geometry& before = info.header->geometry;
  const Geometry& now = info.geometry;
  const auto has_length = [&](Axis axis) { return info.shape[axis] == info.header->shape[axis]; };
  const auto is_unmoved = [&](Axis axis) {
    const Track& track = info.header->tracks[axis];
    return has_length(axis) && track.length == info.shape[axis] && track.start == 0 &&
           track.step == 1;
  };
  if (now.affine != before.affine || now.unit != before.unit || now.frame != before.frame ||
      !std::ranges::all_of(kSpatialAxes.list(), has_length)) {
    return;
  }
  if (forms_disagree(old.fields, info.shape)) restore_forms(old.fields, fields);
  if (!std::ranges::all_of(Axes("tzyx").list(), is_unmoved) || now.time_step != before.time_step)
    return;
  restore_slices(old.fields, fields);
  restore_times(old.fields, fields);

  if (!is_unmoved(kC) || info.header->is_renumbered || info.type != type ||
      info.labels != is_nifti_labels(old.fields))
    return;
  restore_meaning(old.fields, fields);
  header.extensions = old.extensions;
}

}  // namespace voxmill::io
