#include "io/dicom/scan.hpp"

#include "core/copy.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::io::dicom {
namespace {

Scanned scan_file(const Member& member) {
  Scanned found;
  DataSet data;
  const Fields& fields = data.fields;
  bool is_opened = false;
  try {
    member.guard([&] {
      const os::Witness witness(found.identity);
      found.is_damaged = true;
      const auto file = std::make_shared<const os::InputFile>(member.path);
      is_opened = true;
      if (!looks_like_dicom(*file)) return;
      read_data_set(*file, data);
      if (!data.has_pixels()) {
        found.is_damaged = fields.has("BitsAllocated");
        throw Fault("has no pixel data: it is truncated, or is a DICOM file that is no image");
      }
      found.frames = frames_of(std::make_shared<const Instance>(member, file, data), data.fields);
    });
  } catch (const FileError&) {
    const bool is_dicom = data.is_marked || fields.has("SOPClassUID") || fields.has("Rows");
    if (is_dicom || !is_opened) found.fault = std::current_exception();
  }
  const auto text = [&](Key key) { return std::string(fields.text(key).substr(0, 256)); };
  found.series_number = fields.hint({"SeriesNumber"});
  found.modality = text("Modality");
  found.series_uid = text("SeriesInstanceUID");
  found.instance_uid = text("SOPInstanceUID");
  found.class_uid =
      fields.has("SOPClassUID") ? text("SOPClassUID") : text("MediaStorageSOPClassUID");
  found.description = text("SeriesDescription");
  return found;
}

}  // namespace

std::vector<Scanned> scan(std::span<const Member> members) {
  std::vector<Scanned> files(members.size());
  in_parallel(std::ssize(members), [&](std::int64_t k) { files[k] = scan_file(members[k]); });
  return files;
}

}  // namespace voxmill::io::dicom
