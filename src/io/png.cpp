// PNG files, through libpng.
//
// A PNG's resolution describes a screen or a printer, and programs disagree on the unit of its
// scale chunk, so neither is a calibration. Voxmill keeps geometry in a private chunk, whose name
// tells an editor to drop it when it changes the pixels.
#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <vector>

#include "core/file.hpp"
#include "core/job.hpp"
#include "io/format.hpp"
#include "io/geometry_text.hpp"
#include "io/options.hpp"
#include "io/sequence.hpp"

namespace voxmill::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kGeometryChunk = "vxGM";
constexpr std::string_view kAnimationChunk = "acTL";

// Warnings concern chunks that Voxmill does not use, such as colour profiles.
void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

/// Owns libpng's state. Its callbacks throw, where a C program would jump.
template <void (*destroy)(png_structpp, png_infopp)>
struct State {
  explicit State(png_structp created) : png(created), chunks(png_create_info_struct(png)) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  ~State() { destroy(&png, &chunks); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  png_structp png;
  png_infop chunks;
};

void destroy_reader(png_structpp png, png_infopp chunks) {
  png_destroy_read_struct(png, chunks, nullptr);
}

class Reader : State<destroy_reader> {
 public:
  explicit Reader(const os::InputFile& file)
      : State(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, ignore_warning)),
        file_(file) {
    png_set_read_fn(png, this, read_bytes);
    // Sends every chunk that the pixels do not depend on to `read_chunk`, still compressed.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_read_user_chunk_fn(png, this, read_chunk);
    png_read_info(png, chunks);

    const std::int64_t rows = png_get_image_height(png, chunks);
    const std::int64_t columns = png_get_image_width(png, chunks);
    const std::int64_t row_bytes = png_get_rowbytes(png, chunks);
    if (row_bytes > file.size() * kMostExpansion / rows) {
      bad_file(file.path(),
               fmt::format("is truncated or damaged: {} bytes cannot hold {}x{} pixels",
                           file.size(), rows, columns));
    }
    if (png_get_color_type(png, chunks) == PNG_COLOR_TYPE_PALETTE) png_set_palette_to_rgb(png);
    if (png_get_bit_depth(png, chunks) < 8) png_set_expand_gray_1_2_4_to_8(png);
    png_set_swap(png);
    passes_ = png_set_interlace_handling(png);
    png_read_update_info(png, chunks);

    info_.type = png_get_bit_depth(png, chunks) == 16 ? PixelType::uint16 : PixelType::uint8;
    info_.shape = {1, 1, rows, columns, png_get_channels(png, chunks)};
    info_.axes = info_.shape[kC] > 1 ? Axes{kY, kX, kC} : Axes{kY, kX};
    info_.name = file.path().string();
  }

  const ImageInfo& info() const { return info_; }

  void decode(runtime::Store& store) {
    passes_ > 1 ? decode_interlaced(store) : decode_rows(store);
    png_read_end(png, nullptr);
  }

 private:
  void decode_rows(runtime::Store& store) {
    const std::int64_t row = info_.shape[kX] * info_.shape[kC];
    StoreFiller output(store, info_.type, info_.shape, {.least_window = row});
    while (output.left() > 0) {
      png_read_row(png, reinterpret_cast<png_bytep>(output.room().data()), nullptr);
      output.advance(row * size_of(info_.type));
    }
  }

  /// Each pass adds to rows all over the image, which must therefore be in memory.
  void decode_interlaced(runtime::Store& store) {
    const std::optional<Buffer> in_place = store.memory();
    const Buffer pixels = in_place ? *in_place : allocate_host(info_.type, info_.shape);
    for (int pass = 0; pass < passes_; ++pass) {
      for (std::int64_t y = 0; y < info_.shape[kY]; ++y) {
        stop_if_cancelled();
        png_read_row(png, pixels.data<png_byte>({0, 0, y, 0, 0}), nullptr);
      }
    }
    if (!in_place) store.write({{}, pixels.shape}, pixels);
  }

  static void fail(png_structp png, png_const_charp message) {
    const auto& reader = *static_cast<Reader*>(png_get_error_ptr(png));
    bad_file(reader.file_.path(), fmt::format("is not a valid PNG file: {}", message));
  }

  static void read_bytes(png_structp png, png_bytep bytes, std::size_t count) {
    auto& reader = *static_cast<Reader*>(png_get_io_ptr(png));
    reader.file_.read(reader.position_, std::as_writable_bytes(std::span(bytes, count)));
    reader.position_ += count;
  }

  static int read_chunk(png_structp png, png_unknown_chunkp chunk) {
    auto& reader = *static_cast<Reader*>(png_get_user_chunk_ptr(png));
    const std::string_view name(reinterpret_cast<const char*>(chunk->name), 4);
    if (name == kAnimationChunk) {
      bad_file(reader.file_.path(), "is an animation, of which only one frame could be read");
    }
    if (name == kGeometryChunk) {
      const std::string text(chunk->data, chunk->data + chunk->size);
      reader.info_.geometry = geometry_from_text(text, reader.file_.path());
    }
    // A capital marks a chunk that must not be skipped, and libpng refuses those that are left.
    return name[0] >= 'a' ? 1 : 0;
  }

  const os::InputFile& file_;
  std::int64_t position_ = 0;
  ImageInfo info_;
  int passes_ = 1;
};

Image open(const fs::path& path, const ReadOptions& /*options*/) {
  const auto file = std::make_shared<os::InputFile>(path);
  return decoded_once(Reader(*file).info(),
                      [file](runtime::Store& store) { Reader(*file).decode(store); });
}

/// The same samples as one slice along y and x. Any slice of a volume is that in memory already.
ImageInfo as_picture(ImageInfo info) {
  const auto swap_axes = [&](Axis a, Axis b) {
    std::swap(info.shape[a], info.shape[b]);
    for (auto& row : info.geometry.affine) std::swap(row[column_of(a)], row[column_of(b)]);
  };
  if (info.shape[kZ] > 1 && info.shape[kX] == 1) swap_axes(kY, kX);
  if (info.shape[kZ] > 1 && info.shape[kY] == 1) swap_axes(kZ, kY);
  return info;
}

class Writer final : public graph::Sink, State<png_destroy_write_struct> {
 public:
  Writer(const ImageInfo& picture, const fs::path& path)
      : State(png_create_write_struct(PNG_LIBPNG_VER_STRING, this, fail, ignore_warning)),
        file_(path),
        row_bytes_(picture.shape[kX] * picture.shape[kC] * size_of(picture.type)),
        rows_left_(picture.shape[kY]) {
    png_set_write_fn(png, this, append, [](png_structp /*png*/) {});
    png_set_compression_level(png, 3);

    constexpr std::array kColourTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    const Shape& shape = picture.shape;
    const bool is_mask = picture.type == PixelType::boolean && shape[kC] == 1;
    png_set_IHDR(png, chunks, shape[kX], shape[kY], is_mask ? 1 : 8 * size_of(picture.type),
                 kColourTypes[shape[kC] - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, chunks);
    if (picture.geometry.calibrated()) {
      const std::string text = geometry_to_text(picture.geometry);
      png_write_chunk(png, reinterpret_cast<png_const_bytep>(kGeometryChunk.data()),
                      reinterpret_cast<png_const_bytep>(text.data()), text.size());
    }
    png_set_packing(png);
    png_set_swap(png);
  }

  bool is_sequential() const override { return true; }
  void write(const Box& /*box*/, const Buffer& pixels) override {
    each_run(pixels, [&](auto bytes) { gather_rows(bytes); });
  }
  void finish() override { file_.commit(); }

 private:
  void gather_rows(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const auto part = bytes.first(std::min(bytes.size(), row_bytes_ - row_.size()));
      row_.insert(row_.end(), part.begin(), part.end());
      bytes = bytes.subspan(part.size());
      if (row_.size() < row_bytes_) return;
      stop_if_cancelled();
      png_write_row(png, reinterpret_cast<png_const_bytep>(row_.data()));
      row_.clear();
      if (--rows_left_ == 0) png_write_end(png, nullptr);
    }
  }

  static void fail(png_structp png, png_const_charp message) {
    bad_file(static_cast<Writer*>(png_get_error_ptr(png))->file_.path(),
             fmt::format("cannot be encoded: {}", message));
  }

  static void append(png_structp png, png_bytep bytes, std::size_t count) {
    static_cast<Writer*>(png_get_io_ptr(png))->file_.append(std::as_bytes(std::span(bytes, count)));
  }

  os::OutputFile file_;
  std::size_t row_bytes_;
  std::int64_t rows_left_;
  std::vector<std::byte> row_;
};

std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const fs::path& path,
                                         const WriteOptions& options) {
  choose_compression(options, path, {Compression::deflate});
  if (size_of(info.type) > 2 || is_signed(info.type)) {
    throw TypeError(
        fmt::format("write: {} cannot hold {}, only bool, uint8 and uint16; use astype, write "
                    "NIfTI, or draw the image with preview",
                    os::in_quotes(path), name_of(info.type)));
  }
  const ImageInfo picture = as_picture(info);
  const Shape& shape = picture.shape;
  if (shape[kT] > 1 || shape[kZ] > 1 || shape[kC] > 4 || std::ranges::max(shape) > INT32_MAX) {
    throw ValueError(
        fmt::format("write: {} cannot hold {} ({}), only one slice of up to 4 channels; write "
                    "NIfTI, or draw the image with preview",
                    os::in_quotes(path), to_text(info.shape, info.axes), info.axes.letters()));
  }
  return std::make_shared<Writer>(picture, path);
}

const Registered kPng({"PNG", {".png"}, &open, &create_file});

}  // namespace

}  // namespace voxmill::io
