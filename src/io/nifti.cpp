// NIfTI-1 and NIfTI-2 files: where the pixels lie. For the header see nifti_header.hpp.
#include <fmt/format.h>
#include <oneapi/tbb/parallel_for.h>

#include <bit>
#include <cctype>

#include "core/file.hpp"
#include "io/format.hpp"
#include "io/gzip.hpp"
#include "io/nifti_header.hpp"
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

/// Calls `function(start, part)` for parts of `bytes` that hold whole samples, on all cores.
template <class Function>
void for_parts(std::span<std::byte> bytes, const Function& function) {
  constexpr std::size_t kPart = 4 << 20;
  tbb::parallel_for(std::size_t{0}, bytes.size(), kPart, [&](std::size_t start) {
    function(start, bytes.subspan(start, std::min(kPart, bytes.size() - start)));
  });
}

Buffer read_samples(const os::InputFile& file, bool is_packed, const NiftiLayout& layout) {
  Buffer pixels = allocate_host(layout.info.type, layout.info.shape);
  const std::span<std::byte> bytes = bytes_of(pixels);
  if (is_packed) {
    read_gzip(file, layout.offset, bytes);
  } else {
    for_parts(bytes, [&](std::size_t start, auto part) { file.read(layout.offset + start, part); });
  }
  if (const int size = size_of(pixels.type); layout.is_swapped && size > 1) {
    for_parts(bytes, [&](std::size_t /*start*/, auto part) {
      nifti_swap_Nbytes(part.size() / size, size, part.data());
    });
  }
  if (!layout.is_colour && pixels.shape[kC] > 1) {
    Shape component = pixels.shape;
    component[kC] = 1;
    pixels.strides = dense_strides(component);
    pixels.strides[kC] = sample_count(component);
  }
  return pixels;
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

Image open(const fs::path& path) {
  auto file = std::make_shared<os::InputFile>(names_pair(path) ? partner(path, "hdr") : path);
  const NiftiLayout layout = read_header(*file);
  if (layout.is_pair) {
    if (!names_pair(path)) bad_file(path, "is the header of a pair, so it must be named .hdr");
    file = std::make_shared<os::InputFile>(partner(path, "img"));
  }
  // The name tells for an .img file, whose first pixels may look like gzip's signature.
  const bool is_packed = layout.is_pair ? has_extension(path, ".gz") : is_gzip(*file);
  check_size(*file, is_packed, layout);
  return scaled(
      decoded_once(layout.info,
                   [=](runtime::Store& store) {
                     store.write({{}, layout.info.shape}, read_samples(*file, is_packed, layout));
                   }),
      layout);
}

void save(os::OutputFile& file, const ImageInfo& info, const Buffer& pixels) {
  const std::vector<std::byte> header = make_nifti_header(info);
  std::vector<std::span<const std::byte>> parts{header};
  std::vector<Buffer> components;
  Box box{.shape = info.shape};
  if (!is_nifti_colour(info)) box.shape[kC] = 1;
  for (; box.start[kC] < info.shape[kC]; box.start[kC] += box.shape[kC]) {
    components.push_back(make_dense(pixels.crop(box)));
    parts.emplace_back(bytes_of(components.back()));
  }
  if (has_extension(file.path(), ".gz")) {
    write_gzip(file, parts);
  } else {
    for (const auto part : parts) file.append(part);
  }
}

class WholeSink final : public graph::Sink {
 public:
  WholeSink(const ImageInfo& info, const fs::path& path) : file_(path), info_(info) {}
  std::optional<Shape> chunk() const override { return info_.shape; }
  void write(const Box& /*box*/, const Buffer& pixels) override { save(file_, info_, pixels); }
  void finish() override { file_.commit(); }

 private:
  os::OutputFile file_;
  ImageInfo info_;
};

std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const fs::path& path,
                                         const WriteOptions& /*options*/) {
  if (names_pair(path)) {
    throw ValueError(fmt::format("write: {} would be one of a pair of files; use .nii or .nii.gz",
                                 os::in_quotes(path)));
  }
  return std::make_shared<WholeSink>(info, path);
}

const Registered kNifti(
    {"NIfTI", {".nii", ".nii.gz", ".hdr", ".img", ".hdr.gz", ".img.gz"}, &open, &create_file});

}  // namespace

}  // namespace voxmill::io
