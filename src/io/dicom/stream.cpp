#include "io/dicom/stream.hpp"

#include <algorithm>

#include "core/grid.hpp"
#include "io/dicom/fields.hpp"

namespace voxmill::io::dicom {
namespace {

// Markers of JPEG 2000.
constexpr int kCodingStyle = 0xff52;
constexpr int kComponentStyle = 0xff53;
constexpr int kTile = 0xff90;

void require(bool is_sound) {
  if (!is_sound) throw Fault("is damaged: its compressed pixels are not a valid stream");
}

/// Big-endian.
std::int64_t field(std::string_view bytes, std::size_t offset, std::size_t size) {
  require(offset + size <= bytes.size());
  std::int64_t number = 0;
  for (const unsigned char byte : bytes.substr(offset, size)) number = number << 8 | byte;
  return number;
}

/// Takes a marker and its segment from `rest`, and returns what follows the length.
std::string_view take_segment(std::string_view& rest) {
  const std::size_t length = field(rest, 2, 2);
  require(length >= 2 && length + 2 <= rest.size());
  const std::string_view body = rest.substr(4, length - 2);
  rest.remove_prefix(length + 2);
  return body;
}

void cut_after_end_marker(Stream& stream) {
  const std::size_t end = stream.bytes.rfind("\xff\xd9");
  if (end == std::string_view::npos) throw Fault("is truncated: its compressed pixels have no end");
  stream.bytes = stream.bytes.substr(0, end + 2);
}

void parse_jpeg(Stream& stream, bool is_ybr) {
  constexpr int kScan = 0xda;
  constexpr int kLosslessFrame = 0xc3;
  constexpr int kLsFrame = 0xf7;
  int frame = 0;
  bool has_rgb_names = false;
  for (std::string_view rest = stream.bytes.substr(2);;) {
    while (field(rest, 0, 1) != 0xff || field(rest, 1, 1) == 0xff) rest.remove_prefix(1);
    const auto marker = static_cast<int>(field(rest, 1, 1));
    if (marker == kScan) break;
    const std::string_view body = take_segment(rest);
    if (marker == 0xe0 && body.starts_with("JFIF")) is_ybr = true;
    if (marker == 0xee && body.starts_with("Adobe") && body.size() >= 12) is_ybr = body[11] == 1;
    if (marker == kLsFrame || (marker >> 4 == 0xc && (marker == 0xc0 || marker % 4 != 0))) {
      require(frame == 0);
      frame = marker;
      stream.precision = static_cast<int>(field(body, 0, 1));
      stream.rows = field(body, 1, 2);
      stream.columns = field(body, 3, 2);
      stream.samples = static_cast<int>(field(body, 5, 1));
      has_rgb_names = stream.samples == 3 && (field(body, 6, 1) | 0x20) == 'r';
    }
  }
  require(stream.precision >= 2 && stream.precision <= 16);
  stream.codec = frame == kLsFrame ? Codec::jpeg_ls : Codec::jpeg;
  stream.has_cosines = frame != kLsFrame && frame != kLosslessFrame;
  stream.becomes_rgb = stream.has_cosines && stream.samples == 3 && is_ybr && !has_rgb_names;
  stream.type =
      stream.precision > 8 || frame == kLosslessFrame ? PixelType::uint16 : PixelType::uint8;
  if (frame == kLsFrame) cut_after_end_marker(stream);
}

/// Some writers wrap the code stream in the boxes of a .jp2 file.
std::string_view code_stream_in(std::string_view boxes) {
  while (true) {
    const std::size_t length = field(boxes, 0, 4);
    require(boxes.size() >= 8 && length <= boxes.size());
    if (boxes.substr(4, 4) == "jp2c" && (length == 0 || length > 8)) return boxes.substr(8);
    // A palette would change the number of samples.
    require(length >= 8 && boxes.substr(4, 4) != "jp2c" &&
            boxes.substr(0, length).find("pclr") == std::string_view::npos);
    boxes.remove_prefix(length);
  }
}

/// Coded data holds no markers but those around packets. OpenJPEG 2.5.0 asserts as much of the
/// high-throughput kind.
void require_no_markers(std::string_view tiles, bool marks_packets) {
  constexpr int kData = 0xff93;
  while (tiles.size() > 2 && field(tiles, 0, 2) == kTile) {
    const std::size_t length = field(tiles, 6, 4);
    std::string_view tile = tiles.substr(0, length == 0 ? tiles.size() - 2 : length);
    tiles.remove_prefix(tile.size());
    while (field(tile, 0, 2) != kData) take_segment(tile);
    for (std::size_t at = 1; (at = tile.find('\xff', at + 1)) < tile.size() - 1;) {
      const std::int64_t next = field(tile, at + 1, 1);
      require(next < 0x90 || (marks_packets && (next == 0x91 || next == 0x92)));
      if (next == 0x91) at += 5;  // Its length and number.
    }
  }
}

void parse_jpeg_2000(Stream& stream) {
  stream.codec = Codec::jpeg_2000;
  cut_after_end_marker(stream);
  std::string_view rest = stream.bytes.front() == 0 ? code_stream_in(stream.bytes) : stream.bytes;
  require(rest.starts_with("\xff\x4f\xff\x51"));
  rest.remove_prefix(2);
  const std::string_view sizes = take_segment(rest);
  stream.columns = field(sizes, 2, 4) - field(sizes, 10, 4);
  stream.rows = field(sizes, 6, 4) - field(sizes, 14, 4);
  stream.samples = static_cast<int>(field(sizes, 34, 2));
  const std::int64_t depth = field(sizes, 36, 1);
  stream.precision = static_cast<int>(depth % 128) + 1;
  require(stream.precision <= 32);
  stream.type = integer_type(stream.precision > 16  ? 4
                             : stream.precision > 8 ? 2
                                                    : 1,
                             depth >= 128);
  // All samples are alike, and none is subsampled.
  for (int k = 0; k < stream.samples; ++k)
    require(field(sizes, 36 + 3 * k, 3) == (depth << 16 | 0x101));

  // Tiles and precincts each cost the decoder kilobytes, and the stream a few bytes.
  const auto require_bytes = [&](std::int64_t width, std::int64_t height, std::int64_t each) {
    require(width > 0 && height > 0 && stream.columns > 0 && stream.rows > 0 &&
            divide_up(stream.columns, width) <=
                std::ssize(stream.bytes) / each / divide_up(stream.rows, height));
  };
  require_bytes(field(sizes, 18, 4), field(sizes, 22, 4), 14);
  bool is_high_throughput = false;
  bool marks_packets = false;
  while (field(rest, 0, 2) != kTile) {
    const std::int64_t marker = field(rest, 0, 2);
    const std::string_view body = take_segment(rest);
    if (marker != kCodingStyle && marker != kComponentStyle) continue;
    const bool is_general = marker == kCodingStyle;
    const std::int64_t style = field(body, is_general ? 0 : 1, 1);
    const std::size_t levels_at = is_general ? 5 : 2;
    if (is_general) stream.becomes_rgb = field(body, 4, 1) != 0;
    marks_packets |= (style & 6) != 0;
    is_high_throughput |= (field(body, levels_at + 3, 1) & 0x40) != 0;
    if (style % 2 == 0) continue;
    const std::int64_t finest = field(body, levels_at + 5 + field(body, levels_at, 1), 1);
    require_bytes(1 << finest % 16, 1 << finest / 16, 1);
  }
  if (is_high_throughput) require_no_markers(rest, marks_packets);
}

}  // namespace

Stream parse_stream(std::string_view bytes, bool is_ybr) {
  Stream stream{bytes};
  bytes.starts_with("\xff\xd8") ? parse_jpeg(stream, is_ybr) : parse_jpeg_2000(stream);
  return stream;
}

}  // namespace voxmill::io::dicom
