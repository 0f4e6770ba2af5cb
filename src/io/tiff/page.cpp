#include "io/tiff/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/grid.hpp"
#include "io/format.hpp"

namespace voxmill::io::tiff {
namespace {

// Some codecs can make any amount of one value from a few bytes. A block that is larger than the
// first figure must not claim to have shrunk by more than the second, which is zstd's best.
constexpr std::uint64_t kUnsuspectedBytes = 64 << 20;
constexpr std::uint64_t kMostRatio = 1 << 15;
// Small enough that the bytes of all pages can be counted.
constexpr double kMostPageSamples = 0x1p39;

[[noreturn]] void lacks(const Handle& handle, std::string_view what) {
  bad_file(handle.file().path(), fmt::format("has {}, which Voxmill cannot read", what));
}

PixelType type_of(const Handle& handle, int bits) {
  const auto format = handle.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  const bool is_whole = bits >= 8 && bits <= 64 && std::has_single_bit<unsigned>(bits);
  switch (format) {
    case SAMPLEFORMAT_UINT:
    case SAMPLEFORMAT_VOID:
      if (is_whole) return integer_type(bits / 8, false);
      if (bits == 1) return PixelType::boolean;
      if (bits > 1 && bits < 16) return bits < 8 ? PixelType::uint8 : PixelType::uint16;
      lacks(handle, fmt::format("{}-bit integers", bits));
    case SAMPLEFORMAT_INT:
      if (is_whole) return integer_type(bits / 8, true);
      lacks(handle, fmt::format("signed {}-bit integers", bits));
    case SAMPLEFORMAT_IEEEFP:
      if (is_whole && bits >= 32) return bits == 32 ? PixelType::float32 : PixelType::float64;
      lacks(handle, fmt::format("{}-bit floats", bits));
    default:
      lacks(handle, "complex pixels");
  }
}

void check_coding(const Handle& handle, std::uint16_t compression, bool is_planar) {
  if (compression == COMPRESSION_OJPEG || TIFFIsCODECConfigured(compression) == 0) {
    const TIFFCodec* codec = TIFFFindCODEC(compression);
    const bool is_jpeg2000 =
        compression == COMPRESSION_JP2000 || (compression >= 33003 && compression <= 33005);
    const char* other = is_jpeg2000 ? "JPEG 2000" : "an unknown codec";
    lacks(handle,
          fmt::format("compression {} ({})", compression, codec != nullptr ? codec->name : other));
  }
  const auto colours = handle.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC);
  if (colours == PHOTOMETRIC_YCBCR && (compression != COMPRESSION_JPEG || is_planar)) {
    lacks(handle, "YCbCr colours other than interleaved JPEG");
  }
  if (colours == PHOTOMETRIC_LOGL || colours == PHOTOMETRIC_LOGLUV) lacks(handle, "LogLuv colours");
  if (handle.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1) {
    lacks(handle, "volumes within a page (ImageDepth)");
  }
}

void read_shapes(Handle& handle, bool is_planar, Page& page) {
  page.shape[kY] = handle.field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
  page.shape[kX] = handle.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
  page.shape[kC] = handle.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  page.is_tiled = TIFFIsTiled(handle.get()) != 0;
  page.block = page.shape;
  if (page.is_tiled) {
    page.block[kY] = handle.field<std::uint32_t>(TIFFTAG_TILELENGTH);
    page.block[kX] = handle.field<std::uint32_t>(TIFFTAG_TILEWIDTH);
  } else {
    const std::int64_t rows = handle.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP, UINT32_MAX);
    page.block[kY] = std::min(rows, page.shape[kY]);
  }
  if (is_planar) page.block[kC] = 1;
  for (const Shape& shape : {page.shape, page.block}) {
    const double samples = static_cast<double>(shape[kY]) * shape[kX] * shape[kC];
    handle.check(samples >= 1 && samples <= kMostPageSamples,
                 fmt::format("the size {} in page {}", to_text(shape, {kY, kX}), page.number + 1));
  }
}

void locate_blocks(Handle& handle, bool is_uncompressed, Page& page) {
  const os::InputFile& file = handle.file();
  const auto size = static_cast<std::uint64_t>(file.size());
  bool is_plain = is_uncompressed && page.bits == 8 * size_of(page.type) &&
                  handle.field<std::uint16_t>(TIFFTAG_FILLORDER) != FILLORDER_LSB2MSB;
  const std::int64_t count = Grid({{}, page.shape}, page.block).count();
  for (std::int64_t k = 0; k < count; ++k) {
    std::array<int, 2> failed{};
    const std::uint64_t offset = TIFFGetStrileOffsetWithErr(handle.get(), k, failed.data());
    const std::uint64_t stored = TIFFGetStrileByteCountWithErr(handle.get(), k, &failed[1]);
    const std::uint64_t needed = page.stored_shape(k)[kY] * page.row_bytes();
    const std::uint64_t used = is_uncompressed ? needed : stored;
    const bool is_left_out = page.is_tiled && stored == 0 && needed <= kUnsuspectedBytes;
    if (!is_left_out && (offset > size || used > size - offset)) {
      bad_file(file.path(), fmt::format("is truncated or damaged: {} ends beyond its {} bytes",
                                        page.block_name(k), size));
    }
    const bool is_enough = offset > 0 && stored > 0 && stored >= used &&
                           (needed <= kUnsuspectedBytes || needed / kMostRatio <= stored);
    if (failed != std::array{0, 0} || !(is_enough || is_left_out)) {
      handle.check(false, "the extent of " + page.block_name(k));
    }
    is_plain = is_plain && !is_left_out;
    if (is_plain) page.plain_offsets.push_back(offset);
  }
  if (!is_plain) page.plain_offsets = {};
}

void join_strips(Page& page) {
  const std::int64_t strips = divide_up(page.shape[kY], page.block[kY]);
  std::vector<std::int64_t> starts;
  for (std::int64_t k = 0; k < std::ssize(page.plain_offsets); ++k) {
    const std::int64_t offset = page.plain_offsets[k];
    if (k % strips == 0) starts.push_back(offset);
    if (offset != starts.back() + k % strips * page.block[kY] * page.row_bytes()) return;
  }
  page.plain_offsets = std::move(starts);
  page.block[kY] = page.shape[kY];
}

}  // namespace

bool Page::is_contiguous() const {
  if (!is_plain() || is_tiled || block[kY] != shape[kY]) return false;
  const auto has_gap = [&](std::int64_t a, std::int64_t b) {
    return b - a != shape[kY] * row_bytes();
  };
  return std::ranges::adjacent_find(plain_offsets, has_gap) == plain_offsets.end();
}

std::int64_t Page::block_number(const Index& position) const {
  std::int64_t found = 0;
  for (const Axis axis : {kC, kY, kX}) {
    found = found * divide_up(shape[axis], block[axis]) + position[axis] / block[axis];
  }
  return found;
}

Shape Page::stored_shape(std::int64_t block_number) const {
  if (is_tiled) return block;
  const std::int64_t top = block_number % divide_up(shape[kY], block[kY]) * block[kY];
  return {1, 1, std::min(block[kY], shape[kY] - top), block[kX], block[kC]};
}

std::string Page::block_name(std::int64_t block_number) const {
  return fmt::format("{} {} of page {}", is_tiled ? "tile" : "strip", block_number + 1, number + 1);
}

Page read_page(Handle& handle, std::int64_t number) {
  const auto kind = handle.field<std::uint32_t>(TIFFTAG_SUBFILETYPE);
  Page page{.number = number,
            .directory = TIFFCurrentDirOffset(handle.get()),
            .is_accessory = (kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0};
  if (page.is_accessory) return page;

  const auto compression = handle.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  const bool is_planar = handle.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  check_coding(handle, compression, is_planar);
  page.bits = handle.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  page.type = type_of(handle, page.bits);
  read_shapes(handle, is_planar, page);
  locate_blocks(handle, compression == COMPRESSION_NONE, page);
  if (page.is_plain() && !page.is_tiled) join_strips(page);
  return page;
}

}  // namespace voxmill::io::tiff
