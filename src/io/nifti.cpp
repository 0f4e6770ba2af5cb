// NIfTI-1 and NIfTI-2 files, alone or in pairs. For the header see nifti_header.hpp.
#include <fmt/format.h>

#include <cmath>

#include "core/folder.hpp"
#include "core/letters.hpp"
#include "io/format.hpp"
#include "io/gzip.hpp"
#include "io/nifti_header.hpp"
#include "io/options.hpp"
#include "io/samples.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::io {
namespace {

namespace fs = std::filesystem;

NiftiFiles files_of(const fs::path& path) {
  const bool is_alone = has_extension(path, ".nii") || has_extension(path, ".nii.gz");
  return is_alone ? NiftiFiles::one : NiftiFiles::pair;
}

/// The name of a pair's "hdr" or "img" file, in the case and the compression of `path`.
fs::path partner_name(const fs::path& path, std::string_view letters) {
  std::string name = path.string();
  auto* letter = name.data() + name.size() - (has_extension(path, ".gz") ? 6 : 3);
  for (const char wanted : letters) {
    *letter = *letter <= 'Z' ? wanted - 'a' + 'A' : wanted;
    ++letter;
  }
  return name;
}

/// Often only one file of a pair has been compressed or renamed.
fs::path find_partner(const fs::path& path, std::string_view letters, const ReadOptions& options) {
  fs::path alike = partner_name(path, letters);
  if (alike == path) return path;
  const fs::path bare = has_extension(path, ".gz") ? alike.stem() : alike.filename();

  std::vector<fs::path> names{alike.filename()};
  for (const std::string& extension : {std::string(letters), upper_case(std::string(letters))}) {
    for (const char* ending : {"", ".gz", ".GZ"}) {
      names.push_back(fs::path(bare).replace_extension(extension + ending));
    }
  }
  for (const fs::path& name : names) {
    std::error_code unreachable;
    if (fs::exists(path.parent_path() / name, unreachable)) {
      return os::Confinement(path.parent_path(), options.allow_outside).path_of(name);
    }
  }
  return alike;
}

Packing packing_if(bool is_packed) { return is_packed ? Packing::gzip : Packing::none; }

/// Applies slope and intercept, in float32 where that holds them and the samples exactly, and turns
/// displacements from RAS to LPS as ITK does.
Image values_of(const Image& samples, const NiftiHeader& header) {
  const nifti_2_header& fields = header.fields;
  ImageInfo info = samples.info();
  // Zero, and for some writers NaN, means that nothing is scaled.
  const bool has_slope =
      std::isfinite(fields.scl_slope) && fields.scl_slope != 0 && !is_nifti_colour(fields);
  const double slope = has_slope ? fields.scl_slope : 1;
  const double intercept = has_slope && std::isfinite(fields.scl_inter) ? fields.scl_inter : 0;
  const bool is_scaled = slope != 1 || intercept != 0;
  const bool is_turned = is_ras_field(fields);
  expr::Value value = expr::input(0, info.type);
  if (is_scaled || is_turned) {
    const auto is_single = [](double number) { return static_cast<float>(number) == number; };
    const bool is_narrow = size_of(info.type) <= 2 || info.type == PixelType::float32;
    info.type = is_narrow && is_single(slope) && is_single(intercept) ? PixelType::float32
                                                                      : PixelType::float64;
    value = expr::convert(value, info.type);
  }
  if (is_scaled) {
    value =
        expr::fma(value, expr::parameter(info.type, slope), expr::parameter(info.type, intercept));
  }
  if (is_turned) {
    const expr::Value channel = expr::index(kC);
    value = expr::select(channel < expr::constant(channel.type(), 2), -value, value);
  }
  if (!is_scaled && !is_turned) return samples;
  info.header = carry_nifti_header(header, info);
  return graph::map(std::move(info), {samples}, value);
}

Image open(const fs::path& path, const ReadOptions& options) {
  const NiftiFiles files = files_of(path);
  const bool is_pair = files == NiftiFiles::pair;
  auto file = std::make_shared<os::InputFile>(is_pair ? find_partner(path, "hdr", options) : path);
  Packing packing = packing_if(is_gzip(*file));
  const NiftiHeader header = load_nifti_header(*open_stream(*file, packing), files, file->path());
  check_byte_order(options, header.byte_order, path);
  ImageInfo info = nifti_info(header.fields, file->path());
  if (header.is_analyze && !options.affine && !options.like && !options.spacing) {
    const Geometry& sizes = info.geometry;
    bad_file(file->path(),
             fmt::format("is an Analyze 7.5 file, which does not tell left from right; give affine "
                         "or like, or spacing (it says {:g},{:g},{:g}) to lay its axes along LPS",
                         sizes.spacing(kZ), sizes.spacing(kY), sizes.spacing(kX)));
  }
  info.header = carry_nifti_header(header, info);
  if (is_pair) {
    file = std::make_shared<os::InputFile>(find_partner(path, "img", options));
    // Its first pixels may look like gzip's signature.
    packing = packing_if(has_extension(file->path(), ".gz") && is_gzip(*file));
  }
  const SampleLayout layout{nifti_order(header.fields), header.byte_order, packing};
  return values_of(read_samples(info, layout, {{file, 0, header.fields.vox_offset}}), header);
}

std::string gzipped(const std::string& bytes) {
  const Buffer packed = deflate_piece(std::as_bytes(std::span(bytes)), Framing::gzip);
  return {packed.data<char>(), static_cast<std::size_t>(packed.bytes())};
}

std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const fs::path& path,
                                         const WriteOptions& options) {
  const bool is_packed = has_extension(path, ".gz");
  choose_compression(options, path, {is_packed ? Compression::deflate : Compression::none});
  NiftiHeader header = nifti_header_of(info);
  header.byte_order = options.byte_order.value_or(ByteOrder::little);
  const SampleLayout layout{nifti_order(header.fields), header.byte_order, packing_if(is_packed)};
  const NiftiFiles files = files_of(path);
  std::string bytes = store_nifti_header(header, files);
  if (files == NiftiFiles::one)
    return write_samples(info, layout, path, {.lead = std::move(bytes)});
  if (is_packed) bytes = gzipped(bytes);
  return write_samples(info, layout, partner_name(path, "img"),
                       {.header = [bytes](std::int64_t /*stream_bytes*/) { return bytes; },
                        .header_path = partner_name(path, "hdr")});
}

const Registered kNifti({.name = "NIfTI",
                         .extensions = {".nii", ".nii.gz", ".hdr", ".img", ".hdr.gz", ".img.gz"},
                         .open = &open,
                         .create = &create_file,
                         .options = {"byte_order"}});

}  // namespace

}  // namespace voxmill::io
