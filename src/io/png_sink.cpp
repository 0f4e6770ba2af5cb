// Each band of rows is filtered and deflated by itself, and is one IDAT chunk of a single stream.
#include <fmt/format.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include <cmath>

#include "io/format.hpp"
#include "io/geometry_text.hpp"
#include "io/gzip.hpp"
#include "io/options.hpp"
#include "io/picture.hpp"
#include "io/png.hpp"
#include "io/png_filters.hpp"
#include "io/sequence.hpp"

namespace voxmill::io::png {
namespace {

using namespace std::string_literals;
using Byte = std::uint8_t;

// A row of four channels of uint16 must fit in one piece of deflate.
constexpr std::int64_t kLongestSide = 1 << 26;

std::string big_endian(std::int64_t number) {
  std::string bytes;
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

class Writer final : public BandSink {
 public:
  Writer(const ImageInfo& picture, const std::filesystem::path& path)
      : BandSink(picture, path, 1),
        type_(picture.type),
        pixel_(static_cast<int>(picture.shape[kC]) * size_of(picture.type)) {
    constexpr std::array<char, 4> kColourTypes{0, 4, 2, 6};
    put("\x89PNG\r\n\x1a\n");
    put_chunk("IHDR", big_endian(picture.shape[kX]) + big_endian(picture.shape[kY]) +
                          static_cast<char>(8 * size_of(type_)) +
                          kColourTypes[picture.shape[kC] - 1] + "\0\0\0"s);
    if (picture.geometry.calibrated()) put_geometry(picture.geometry);
    if (picture.labels) put_chunk(kLabelsChunk, "");
    put_chunk("IDAT", "\x78\x01");
  }

 private:
  Code encode(const Band& band) const override {
    const std::int64_t stride = 1 + row_bytes();
    const Buffer plain = allocate_bytes(band.rows * stride);
    const auto row = [&](std::int64_t y) {
      const auto bytes = y < 0 ? band.above : band.samples.subspan(y * row_bytes(), row_bytes());
      return std::span(reinterpret_cast<const Byte*>(bytes.data()), bytes.size());
    };
    const Filter kind = best_filter(pixel_, row(band.rows / 2), row(band.rows / 2 - 1).data());
    // Filters compare the same byte of different samples, so the bytes may be swapped afterwards.
    const bool swaps = size_of(type_) > 1;
    const Buffer unswapped = swaps ? allocate_bytes(row_bytes()) : Buffer();
    for (std::int64_t y = 0; y < band.rows; ++y) {
      Byte* const to = plain.data<Byte>() + y * stride;
      *to = static_cast<Byte>(kind);
      filter(kind, pixel_, row(y), row(y - 1).data(), swaps ? unswapped.data<Byte>() : to + 1);
      if (!swaps) continue;
      encode_samples(bytes_of(unswapped), bytes_of(plain).subspan(y * stride + 1, row_bytes()),
                     type_, {.is_swapped = true});
    }
    return {deflate_piece(bytes_of(plain), Framing::open),
            isal_adler32(1, plain.data<Byte>(), plain.bytes())};
  }

  void append(const Band& band, const Code& code) override {
    put_chunk("IDAT", {code.bytes.data<char>(), static_cast<std::size_t>(code.bytes.bytes())});
    checksum_ = adler32_combine(checksum_, code.checksum, band.rows * (1 + row_bytes()));
    if (!band.is_last) return;
    // An empty block that is marked as the last.
    put_chunk("IDAT", "\3\0"s + big_endian(checksum_));
    put_chunk("IEND", "");
  }

  void put_geometry(const Geometry& geometry) {
    const double metres = unit_ratio(geometry.unit, Unit::m);
    const double across = geometry.spacing(kX) * metres;
    const double down = geometry.spacing(kY) * metres;
    // pHYs counts whole pixels to the metre.
    if (std::max(across, down) <= 1e-3 && std::min(across, down) >= 1e-9) {
      put_chunk("pHYs",
                big_endian(std::llround(1 / across)) + big_endian(std::llround(1 / down)) + '\1');
    }
    // In millimetres, as ITK reads it, whatever the unit says.
    const double millimetres = unit_ratio(geometry.unit, Unit::mm);
    put_chunk("sCAL", fmt::format("\1{}{}{}", geometry.spacing(kX) * millimetres, '\0',
                                  geometry.spacing(kY) * millimetres));
    put_chunk(kGeometryChunk, geometry_to_text(geometry));
  }

  void put_chunk(std::string_view name, std::string_view body) {
    std::uint32_t checksum = 0;
    for (const std::string_view part : {name, body}) {
      checksum = crc32_gzip_refl(checksum, reinterpret_cast<const Byte*>(part.data()), part.size());
    }
    put(big_endian(std::ssize(body)).append(name));
    put(body);
    put(big_endian(checksum));
  }

  void put(std::string_view bytes) { file().append(std::as_bytes(std::span(bytes))); }

  PixelType type_;
  int pixel_;
  std::uint32_t checksum_ = 1;
};

bool fits_type(PixelType type) { return size_of(type) <= 2 && !is_signed(type); }

}  // namespace

bool fits(const ImageInfo& info) {
  return fits_type(info.type) && is_picture(info, kLongestSide) && info.shape[kC] <= 4;
}

std::shared_ptr<graph::Sink> create_file(const ImageInfo& info, const std::filesystem::path& path,
                                         const WriteOptions& options) {
  choose_compression(options, path, {Compression::deflate});
  if (!fits_type(info.type)) {
    refuse_to_hold<TypeError>(info, path,
                              fmt::format("{}, only bool, uint8 and uint16", name_of(info.type)),
                              "use astype or preview");
  }
  if (!fits(info)) {
    refuse_to_hold(info, path,
                   fmt::format("{} ({}), only one slice of up to 4 channels and 2^26 a side",
                               to_text(info.shape, info.axes), info.axes.letters()),
                   "draw the image with preview");
  }
  return std::make_shared<Writer>(as_picture(info), path);
}

}  // namespace voxmill::io::png
