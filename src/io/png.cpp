#include "io/png.hpp"

#include <fmt/format.h>
#include <png.h>

#include <charconv>
#include <cmath>

#include "core/job.hpp"
#include "io/format.hpp"
#include "io/geometry_text.hpp"
#include "io/picture.hpp"

namespace voxmill::io::png {
namespace {

constexpr std::string_view kAnimationChunk = "acTL";

/// Along x and y.
using Sides = std::array<double, 2>;

std::optional<Geometry> spaced(const Sides& sides, Unit unit) {
  if (!(sides[0] > 0 && sides[1] > 0 && std::isnormal(sides[0] * sides[1]))) return std::nullopt;
  Geometry geometry{.unit = unit};
  geometry.affine[0][0] = sides[0];
  geometry.affine[1][1] = sides[1];
  return geometry;
}

/// Screens and printers have fewer than 2540 pixels to the inch, and scanners multiples of 100.
std::optional<Geometry> from_resolution(std::string_view body) {
  if (body.size() != 9 || body[8] != PNG_RESOLUTION_METER) return std::nullopt;
  const auto* numbers = reinterpret_cast<png_const_bytep>(body.data());
  const double across = png_get_uint_32(numbers);
  const double down = png_get_uint_32(numbers + 4);
  const double to_the_inch = across * 0.0254;
  const bool is_scanned = to_the_inch < 1e4 && std::abs(std::remainder(to_the_inch, 100)) < 0.03;
  if (across <= 1e5 || is_scanned) return std::nullopt;
  return spaced({1e6 / across, 1e6 / down}, Unit::um);
}

/// The standard's unit is the metre. ITK writes millimetres and calls them metres, and 1 for want
/// of a spacing; its files are known by having no other optional chunk.
std::optional<Geometry> from_scale(std::string_view body, bool is_alone) {
  if (body.empty() || body[0] > PNG_SCALE_METER) return std::nullopt;
  Sides sides{};
  const char* const end = body.data() + body.size();
  const char* const middle = std::from_chars(body.data() + 1, end, sides[0]).ptr;
  if (middle != end) std::from_chars(middle + 1, end, sides[1]);
  if (sides == Sides{1, 1}) return std::nullopt;
  if (is_alone && sides[0] >= 1e-5) return spaced(sides, Unit::mm);
  return body[0] == PNG_SCALE_METER ? spaced({sides[0] * 1e3, sides[1] * 1e3}, Unit::mm)
                                    : std::nullopt;
}

/// libpng's callbacks throw, where a C program would jump.
struct State {
  explicit State(png_structp created) : png(created), chunks(png_create_info_struct(png)) {}
  ~State() { png_destroy_read_struct(&png, &chunks, nullptr); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  png_structp png;
  png_infop chunks;
};

class Reader : State {
 public:
  explicit Reader(const os::InputFile& file)
      : State(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, ignore_warning)),
        file_(file) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_read_fn(png, this, read_bytes);
    // Sends every chunk that the pixels do not depend on to `read_chunk`, still compressed.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_read_user_chunk_fn(png, this, read_chunk);
    png_read_info(png, chunks);

    // libpng has read the length and the name of the first IDAT chunk.
    rows_ = {position_ - 8, static_cast<std::int64_t>(png_get_rowbytes(png, chunks)),
             png_get_bit_depth(png, chunks)};
    info_.type = rows_.depth == 16 ? PixelType::uint16 : PixelType::uint8;
    info_.shape = {1, 1, png_get_image_height(png, chunks), png_get_image_width(png, chunks),
                   png_get_channels(png, chunks)};
    check_expansion(file, info_.shape, rows_.bytes);
    find_colours();
    info_.axes = info_.shape[kC] > 1 ? Axes{kY, kX, kC} : Axes{kY, kX};
    info_.name = file.path().string();
    if (!geometry_) geometry_ = from_resolution(resolution_);
    if (!geometry_) geometry_ = from_scale(scale_, optional_chunks_ == 1);
    info_.geometry = geometry_.value_or(Geometry{});
  }

  const ImageInfo& info() const { return info_; }

  void decode(runtime::Store& store) {
    if (png_get_interlace_type(png, chunks) != PNG_INTERLACE_NONE) return decode_interlaced(store);
    decode_rows(file_, rows_, info_, store);
  }

 private:
  bool has_palette() const { return png_get_color_type(png, chunks) == PNG_COLOR_TYPE_PALETTE; }

  void find_colours() {
    if (!has_palette()) {
      const int white = (1 << rows_.depth) - 1;
      for (int k = 0; k <= white && rows_.depth < 8; ++k) {
        rows_.colours.push_back({static_cast<std::uint8_t>(k * 255 / white)});
      }
      return;
    }
    png_colorp palette = nullptr;
    png_bytep alphas = nullptr;
    int colour_count = 0;
    int alpha_count = 0;
    png_get_PLTE(png, chunks, &palette, &colour_count);
    png_get_tRNS(png, chunks, &alphas, &alpha_count, nullptr);
    for (int k = 0; k < 256; ++k) {
      const png_color colour = k < colour_count ? palette[k] : png_color{};
      rows_.colours.push_back(
          {colour.red, colour.green, colour.blue, k < alpha_count ? alphas[k] : png_byte{255}});
    }
    info_.shape[kC] = alpha_count > 0 ? 4 : 3;
  }

  /// Each pass adds to rows all over the image, which must therefore be in memory.
  void decode_interlaced(runtime::Store& store) {
    if (has_palette()) png_set_palette_to_rgb(png);
    if (rows_.depth < 8) png_set_expand_gray_1_2_4_to_8(png);
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, chunks);
    if (png_get_channels(png, chunks) != info_.shape[kC]) fail(png, "its transparency is invalid");
    const std::optional<Buffer> in_place = store.memory();
    const Buffer pixels = in_place ? *in_place : allocate_host(info_.type, info_.shape);
    for (int pass = 0; pass < passes; ++pass) {
      for (std::int64_t y = 0; y < info_.shape[kY]; ++y) {
        stop_if_cancelled();
        png_read_row(png, pixels.data<png_byte>({0, 0, y, 0, 0}), nullptr);
      }
    }
    if (!in_place) store.write({{}, pixels.shape}, pixels);
    png_read_end(png, nullptr);
  }

  static void fail(png_structp png, png_const_charp message) {
    const auto& reader = *static_cast<Reader*>(png_get_error_ptr(png));
    bad_file(reader.file_.path(), fmt::format("is not a valid PNG file: {}", message));
  }

  // Warnings concern chunks that Voxmill does not use, such as colour profiles.
  static void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  static void read_bytes(png_structp png, png_bytep bytes, std::size_t count) {
    auto& reader = *static_cast<Reader*>(png_get_io_ptr(png));
    reader.file_.read(reader.position_, std::as_writable_bytes(std::span(bytes, count)));
    reader.position_ += count;
  }

  static int read_chunk(png_structp png, png_unknown_chunkp chunk) {
    auto& reader = *static_cast<Reader*>(png_get_user_chunk_ptr(png));
    const std::string_view name(reinterpret_cast<const char*>(chunk->name), 4);
    const std::string body(chunk->data, chunk->data + chunk->size);
    if (name == kAnimationChunk) {
      bad_file(reader.file_.path(), "is an animation, of which only one frame could be read");
    }
    if (name == kGeometryChunk) reader.geometry_ = geometry_from_text(body, reader.file_.path());
    if (name == kLabelsChunk) reader.info_.labels = true;
    if (name == "pHYs") reader.resolution_ = body;
    if (name == "sCAL") reader.scale_ = body;
    ++reader.optional_chunks_;
    // A capital marks a chunk that must not be skipped, and libpng refuses those that are left.
    return name[0] >= 'a' ? 1 : 0;
  }

  const os::InputFile& file_;
  std::int64_t position_ = 0;
  ImageInfo info_;
  Rows rows_;
  std::optional<Geometry> geometry_;
  std::string resolution_;
  std::string scale_;
  std::int64_t optional_chunks_ = 0;
};

Image open(const std::filesystem::path& path, const ReadOptions& /*options*/) {
  const auto file = std::make_shared<os::InputFile>(path);
  return decoded_once(Reader(*file).info(),
                      [file](runtime::Store& store) { Reader(*file).decode(store); });
}

const Registered kPng(
    {.name = "PNG",
     .extensions = {".png"},
     .open = &open,
     .create = &create_file,
     .holds = {.samples = &fits, .placement = Placement::spacing, .narrow_labels = true}});

}  // namespace

}  // namespace voxmill::io::png
