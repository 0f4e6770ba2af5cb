// NIfTI-1 and NIfTI-2 files: where the pixels lie. For the header see nifti_header.hpp.
#include <fmt/format.h>

#include <bit>
#include <cctype>

#include "core/file.hpp"
#include "io/format.hpp"
#include "io/gzip.hpp"
#include "io/nifti_header.hpp"
#include "io/nifti_sink.hpp"
#include "io/sequence.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::io {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "gzip's and PNG's fields assume this");

bool names_pair(const fs::path& path) {
  return !has_extension(path, ".nii") && !has_extension(path, ".nii.gz");
}

/// The .hdr or the .img file of a pair, in the case that the given name has.
fs::path partner(const fs::path& path, std::string_view letters) {
  std::string name = path.string();
  auto* letter = name.data() + name.size() - (has_extension(path, ".gz") ? 6 : 3);
  for (const char wanted : letters) {
    *letter = std::isupper(*letter) != 0 ? std::toupper(wanted) : wanted;
    ++letter;
  }
  return name;
}

NiftiLayout read_header(const os::InputFile& file) {
  std::vector<std::byte> bytes(sizeof(nifti_2_header));
  if (is_gzip(file)) {
    bytes.resize(peek_gzip(file, bytes));
  } else {
    bytes.resize(std::min(file.size(), std::ssize(bytes)));
    file.read(0, bytes);
  }
  return parse_nifti_header(bytes, file.path());
}

void check_size(const os::InputFile& file, bool is_packed, const NiftiLayout& layout) {
  const ImageInfo& info = layout.info;
  double needed = size_of(info.type);  // No header can overflow a double.
  for (const std::int64_t length : info.shape) needed *= static_cast<double>(length);
  needed += static_cast<double>(layout.offset);
  if (needed <= static_cast<double>(file.size()) * (is_packed ? kMostExpansion : 1)) return;
  bad_file(file.path(),
           fmt::format("is truncated or damaged: {} {} pixels need {:.0f} bytes, but it has {}{}",
                       to_text(info.shape, info.axes), name_of(info.type), needed, file.size(),
                       is_packed ? ", which cannot inflate to as many" : ""));
}

class PlainSource final : public graph::Source {
 public:
  PlainSource(std::shared_ptr<const os::InputFile> file, NiftiLayout layout)
      : file_(std::move(file)), layout_(std::move(layout)) {}

  Buffer read(const Box& box) const override {
    const ImageInfo& info = layout_.info;
    Buffer pixels;
    file_->read_many([&](const ReadBytes& read) {
      pixels = read_raw(info.type, info.shape, box, [&](std::int64_t offset, auto bytes) {
        read(layout_.offset + offset, bytes);
      });
    });
    if (layout_.is_swapped) swap_bytes(bytes_of(pixels), info.type);
    return pixels;
  }

 private:
  std::shared_ptr<const os::InputFile> file_;
  NiftiLayout layout_;
};

Image stored_samples(const std::shared_ptr<const os::InputFile>& file, bool is_packed,
                     const NiftiLayout& layout) {
  if (!is_packed) return from_file(layout.info, std::make_shared<PlainSource>(file, layout));
  return decoded_once(layout.info, [=](runtime::Store& store) {
    StoreFiller output(store, layout.info.type, layout.info.shape,
                       {.is_swapped = layout.is_swapped});
    read_gzip(*file, layout.offset, output);
  });
}

Image samples_of(const std::shared_ptr<const os::InputFile>& file, bool is_packed,
                 const NiftiLayout& layout) {
  const Order order = nifti_order(layout.info.shape, layout.is_colour);
  if (order == kAllAxes) return stored_samples(file, is_packed, layout);
  NiftiLayout planar = layout;
  planar.info.shape = in_order(layout.info.shape, order);
  planar.info.axes = {kT, kZ, kY, kX, kC};
  return graph::viewed(layout.info, stored_samples(file, is_packed, planar),
                       {.from = inverse(order)});
}

/// Applies slope and intercept, in float32 where that holds them and the samples exactly.
Image scaled(const Image& samples, const NiftiLayout& layout) {
  if (layout.slope == 1 && layout.intercept == 0) return samples;
  const auto is_single = [](double number) { return static_cast<float>(number) == number; };
  const bool is_narrow = size_of(samples.dtype()) <= 2 || samples.dtype() == PixelType::float32;
  const PixelType type = is_narrow && is_single(layout.slope) && is_single(layout.intercept)
                             ? PixelType::float32
                             : PixelType::float64;
  return graph::map(
      samples.info(), {samples},
      expr::fma(expr::convert(expr::input(0, samples.dtype()), type),
                expr::parameter(type, layout.slope), expr::parameter(type, layout.intercept)));
}

Image open(const fs::path& path, const ReadOptions& /*options*/) {
  auto file = std::make_shared<os::InputFile>(names_pair(path) ? partner(path, "hdr") : path);
  const NiftiLayout layout = read_header(*file);
  if (layout.is_pair) {
    if (!names_pair(path)) bad_file(path, "is the header of a pair, so it must be named .hdr");
    file = std::make_shared<os::InputFile>(partner(path, "img"));
  }
  // The name tells for an .img file, whose first pixels may look like gzip's signature.
  const bool is_packed = layout.is_pair ? has_extension(path, ".gz") : is_gzip(*file);
  check_size(*file, is_packed, layout);
  return scaled(samples_of(file, is_packed, layout), layout);
}

std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const fs::path& path,
                                         const WriteOptions& options) {
  if (names_pair(path)) {
    throw ValueError(fmt::format("write: {} would be one of a pair of files; use .nii or .nii.gz",
                                 os::in_quotes(path)));
  }
  return nifti_sink(info, path, options);
}

const Registered kNifti(
    {"NIfTI", {".nii", ".nii.gz", ".hdr", ".img", ".hdr.gz", ".img.gz"}, &open, &create_file});

}  // namespace

}  // namespace voxmill::io
