// The bytes of a header and its extensions.
#include "io/nifti_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/grid.hpp"
#include "io/format.hpp"

namespace voxmill::io {
namespace {

namespace fs = std::filesystem;

// After the header, the first of four bytes says whether extensions follow.
using Extender = std::array<char, 4>;
// An extension begins with its size, which counts these bytes too, and its code.
using ExtensionHead = std::array<std::int32_t, 2>;
constexpr std::int64_t kMostExtensionBytes = 16 << 20;

template <class T>
bool read_into(Stream& stream, T& value) {
  return stream.read(std::as_writable_bytes(std::span(&value, 1))) == sizeof value;
}

template <class T>
void append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// The fields have the same names in both versions, and differ in width.
template <class To, class From>
To convert_header(const From& from) {
  To to{};
  to.sizeof_hdr = sizeof to;
  to.datatype = from.datatype;
  to.bitpix = from.bitpix;
  to.intent_code = from.intent_code;
  to.intent_p1 = from.intent_p1;
  to.intent_p2 = from.intent_p2;
  to.intent_p3 = from.intent_p3;
  to.scl_slope = from.scl_slope;
  to.scl_inter = from.scl_inter;
  to.cal_min = from.cal_min;
  to.cal_max = from.cal_max;
  to.dim_info = from.dim_info;
  to.slice_code = static_cast<unsigned char>(from.slice_code);
  to.slice_start = from.slice_start;
  to.slice_end = from.slice_end;
  to.slice_duration = from.slice_duration;
  to.toffset = from.toffset;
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
  std::memcpy(to.aux_file, from.aux_file, sizeof to.aux_file);
  std::memcpy(to.intent_name, from.intent_name, sizeof to.intent_name);
  return to;
}

/// Analyze has other things where NIfTI has the rest. SPM keeps its scaling in the same place.
nifti_2_header analyze_fields(const nifti_2_header& all) {
  nifti_2_header fields{};
  fields.datatype = all.datatype;
  fields.scl_slope = all.scl_slope;
  fields.scl_inter = all.scl_inter;
  std::memcpy(fields.dim, all.dim, sizeof all.dim);
  std::memcpy(fields.pixdim, all.pixdim, sizeof all.pixdim);
  return fields;
}

/// Those within `room` bytes. The pixels do not depend on them, so a damaged one only ends the
/// list.
std::vector<NiftiExtension> load_extensions(Stream& stream, ByteOrder order, std::int64_t room) {
  std::vector<NiftiExtension> all;
  Extender extender{};
  if (!read_into(stream, extender) || extender[0] == 0) return all;
  ExtensionHead head{};
  while (room >= 16 && read_into(stream, head)) {
    if (order == ByteOrder::big) nifti_swap_4bytes(head.size(), head.data());
    if (head[0] < 16 || head[0] > room) break;
    std::string content(head[0] - sizeof head, '\0');
    if (stream.read(std::as_writable_bytes(std::span(content))) < std::ssize(content)) break;
    all.push_back({head[1], std::move(content)});
    room -= head[0];
  }
  return all;
}

/// `size` is the header's first field, which has been read.
template <class Fields>
NiftiHeader load(std::int32_t size, Stream& stream, NiftiFiles files, const fs::path& path) {
  constexpr int kVersion = std::is_same_v<Fields, nifti_1_header> ? 1 : 2;
  Fields fields{};
  const auto rest = std::as_writable_bytes(std::span(&fields, 1)).subspan(sizeof size);
  if (stream.read(rest) < std::ssize(rest)) {
    bad_file(path, "is truncated: it ends within its header");
  }
  NiftiHeader header{.byte_order = size == sizeof fields ? ByteOrder::little : ByteOrder::big,
                     .is_analyze = NIFTI_VERSION(fields) != kVersion};
  if (header.is_analyze && kVersion == 2) bad_file(path, "lacks NIfTI's signature");
  if (header.byte_order == ByteOrder::big) swap_nifti_header(&fields, kVersion);
  header.fields = convert_header<nifti_2_header>(fields);
  if (header.is_analyze) header.fields = analyze_fields(header.fields);

  const auto offset = static_cast<double>(fields.vox_offset);
  if (!(offset >= 0 && offset < 0x1p53)) {
    bad_file(path, fmt::format("is damaged: its pixels are said to begin at byte {}", offset));
  }
  header.fields.vox_offset = static_cast<std::int64_t>(offset);
  std::int64_t room = kMostExtensionBytes;
  if (files == NiftiFiles::one) {
    constexpr std::int64_t kEarliest = sizeof fields + sizeof(Extender);
    if (header.fields.vox_offset < kEarliest) header.fields.vox_offset = kEarliest;
    room = std::min<std::int64_t>(room, header.fields.vox_offset - kEarliest);
  }
  if (!header.is_analyze) header.extensions = load_extensions(stream, header.byte_order, room);
  return header;
}

template <class Fields>
std::string store(const NiftiHeader& header, NiftiFiles files) {
  constexpr int kVersion = std::is_same_v<Fields, nifti_1_header> ? 1 : 2;
  const bool is_swapped = header.byte_order == ByteOrder::big;
  std::string rest;
  append(rest, Extender{header.extensions.empty() ? '\0' : '\1'});
  for (const NiftiExtension& extension : header.extensions) {
    const std::int64_t size = 16 * divide_up(sizeof(ExtensionHead) + extension.content.size(), 16);
    ExtensionHead head{static_cast<std::int32_t>(size), extension.code};
    if (is_swapped) nifti_swap_4bytes(head.size(), head.data());
    append(rest, head);
    rest += extension.content;
    rest.append(size - sizeof head - extension.content.size(), '\0');
  }

  auto fields = convert_header<Fields>(header.fields);
  fields.vox_offset = files == NiftiFiles::one ? sizeof fields + rest.size() : 0;
  std::memcpy(fields.magic, kVersion == 1 ? "n+1" : "n+2\0\r\n\032\n", sizeof fields.magic);
  if (files == NiftiFiles::pair) fields.magic[1] = 'i';
  if (is_swapped) swap_nifti_header(&fields, kVersion);
  std::string bytes;
  append(bytes, fields);
  return bytes + rest;
}

}  // namespace

NiftiHeader load_nifti_header(Stream& stream, NiftiFiles files, const fs::path& path) {
  std::int32_t size = 0;
  if (stream.read(std::as_writable_bytes(std::span(&size, 1))) == 0) bad_file(path, "is empty");
  for (const std::uint32_t claimed : {std::uint32_t(size), __builtin_bswap32(size)}) {
    if (claimed == sizeof(nifti_1_header)) return load<nifti_1_header>(size, stream, files, path);
    if (claimed == sizeof(nifti_2_header)) return load<nifti_2_header>(size, stream, files, path);
  }
  bad_file(path, "is not a NIfTI file");
}

std::string store_nifti_header(const NiftiHeader& header, NiftiFiles files) {
  for (int i = 1; i < 8; ++i) {
    if (header.fields.dim[i] > INT16_MAX) return store<nifti_2_header>(header, files);
  }
  return store<nifti_1_header>(header, files);
}

}  // namespace voxmill::io
