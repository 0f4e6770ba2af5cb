// Each band of rows is coded as a picture of its own, with the standard tables and a restart after
// every row of blocks. Restarts are numbered from 0 to 7, so bands of eight such rows join into the
// very file that one encoder would have made.
#include <fmt/format.h>

#include <cstring>
#include <vector>

#include "io/format.hpp"
#include "io/geometry_text.hpp"
#include "io/jpeg.hpp"
#include "io/options.hpp"
#include "io/picture.hpp"

namespace voxmill::io::jpeg {
namespace {

constexpr int kUsualQuality = 95;
/// Below this, colour has half the resolution of brightness.
constexpr int kFullColourQuality = 90;
constexpr JOCTET kFrameMarker = 0xc0;
constexpr JOCTET kScanMarker = 0xda;

/// Writes to memory that grows.
struct Encoder : jpeg_destination_mgr {
  Encoder(const std::filesystem::path& path, std::int64_t room)
      : jpeg_destination_mgr{}, faults(path, "cannot be encoded"), code(allocate_bytes(room)) {
    next_output_byte = code.data<JOCTET>();
    free_in_buffer = room;
    init_destination = term_destination = [](j_compress_ptr /*jpeg*/) {};
    empty_output_buffer = [](j_compress_ptr state) -> boolean {
      auto& self = *static_cast<Encoder*>(state->dest);
      const Buffer full = std::exchange(self.code, allocate_bytes(2 * self.code.bytes()));
      std::memcpy(self.code.address(), full.address(), full.bytes());
      self.next_output_byte = self.code.data<JOCTET>() + full.bytes();
      self.free_in_buffer = full.bytes();
      return TRUE;
    };
    jpeg.err = &faults;
    jpeg_create_compress(&jpeg);
    jpeg.dest = this;
  }
  ~Encoder() { jpeg_destroy_compress(&jpeg); }
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;

  Faults faults;
  Buffer code;
  jpeg_compress_struct jpeg{};
};

/// The segment with `marker`, in a header that libjpeg wrote.
std::span<JOCTET> find_segment(JOCTET* picture, JOCTET marker) {
  for (JOCTET* next = picture + 2;;) {
    const std::span segment(next, 2 + next[2] * 256 + next[3]);
    if (next[1] == marker) return segment;
    next += segment.size();
  }
}

class Writer final : public BandSink {
 public:
  Writer(const ImageInfo& picture, const std::filesystem::path& path, int quality)
      : BandSink(picture, path, std::int64_t{8} * DCTSIZE * subsampling(picture, quality)),
        picture_(picture),
        quality_(quality) {}

 private:
  static int subsampling(const ImageInfo& picture, int quality) {
    return picture.shape[kC] > 1 && quality < kFullColourQuality ? 2 : 1;
  }

  Code encode(const Band& band) const override {
    Encoder encoder(file().path(), std::ssize(band.samples) / 2 + 4096);
    jpeg_compress_struct& jpeg = encoder.jpeg;
    jpeg.image_width = picture_.shape[kX];
    jpeg.image_height = band.rows;
    jpeg.input_components = static_cast<int>(picture_.shape[kC]);
    jpeg.in_color_space = picture_.shape[kC] > 1 ? JCS_RGB : JCS_GRAYSCALE;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, quality_, TRUE);
    jpeg.comp_info->h_samp_factor = jpeg.comp_info->v_samp_factor = subsampling(picture_, quality_);
    jpeg.restart_in_rows = 1;
    jpeg_start_compress(&jpeg, TRUE);
    if (band.top == 0 && picture_.geometry.calibrated()) {
      const std::string note = note_start(picture_.shape) + geometry_to_text(picture_.geometry);
      jpeg_write_marker(&jpeg, kNoteMarker, reinterpret_cast<const JOCTET*>(note.data()),
                        note.size());
    }
    auto* const samples = reinterpret_cast<JSAMPLE*>(const_cast<std::byte*>(band.samples.data()));
    std::vector<JSAMPROW> rows(band.rows);
    for (std::int64_t y = 0; y < band.rows; ++y) rows[y] = samples + y * row_bytes();
    jpeg_write_scanlines(&jpeg, rows.data(), rows.size());
    jpeg_finish_compress(&jpeg);
    encoder.code.shape[kX] -= static_cast<std::int64_t>(encoder.free_in_buffer);
    return {encoder.code};
  }

  void append(const Band& band, const Code& code) override {
    auto* begin = code.bytes.data<JOCTET>();
    JOCTET* const end = begin + code.bytes.bytes();
    if (band.top == 0) {
      const auto height = find_segment(begin, kFrameMarker).subspan(5);
      height[0] = picture_.shape[kY] >> 8;
      height[1] = picture_.shape[kY] & 255;
    } else {
      begin = std::to_address(find_segment(begin, kScanMarker).end());
    }
    if (!band.is_last) end[-1] = JPEG_RST0 + 7;
    file().append(std::as_bytes(std::span(begin, end)));
  }

  ImageInfo picture_;
  int quality_;
};

bool fits_shape(const ImageInfo& info) {
  return is_picture(info, JPEG_MAX_DIMENSION) && (info.shape[kC] == 1 || info.shape[kC] == 3);
}

}  // namespace

bool fits(const ImageInfo& info) {
  return info.type == PixelType::uint8 && !info.labels && fits_shape(info);
}

std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const std::filesystem::path& path,
                                         const WriteOptions& options) {
  if (options.compression) {
    refuse("write", "compression", name_of(*options.compression),
           "left out for JPEG, which takes quality");
  }
  if (info.labels || info.type == PixelType::boolean) {
    refuse_to_hold<TypeError>(
        info, path, fmt::format("{}, as it changes values", info.labels ? "labels" : "a mask"));
  }
  if (info.type != PixelType::uint8) {
    refuse_to_hold<TypeError>(info, path, fmt::format("{}, only uint8", name_of(info.type)),
                              "use astype");
  }
  if (!fits_shape(info)) {
    refuse_to_hold(
        info, path,
        fmt::format("{} ({}), only one grey or RGB slice of up to {} a side",
                    to_text(info.shape, info.axes), info.axes.letters(), JPEG_MAX_DIMENSION));
  }
  return std::make_shared<Writer>(as_picture(info), path, options.quality.value_or(kUsualQuality));
}

}  // namespace voxmill::io::jpeg
