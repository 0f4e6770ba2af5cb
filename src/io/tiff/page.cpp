#include "io/tiff/page.hpp"

#include <fmt/format.h>
#include <tiffio.h>

#include <algorithm>
#include <bit>
#include <utility>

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

void read_type(const Directory& tags, Page& page) {
  std::vector<std::uint64_t> widths = tags.wholes(TIFFTAG_BITSPERSAMPLE);
  // Zeiss writes an offset even where two widths have room in the directory.
  if (widths.size() == 2 && tags.reader().word() == 4 &&
      (widths[0] > 64 || widths[0] != widths[1])) {
    const std::uint64_t at = tags.reader().whole(tags.find(TIFFTAG_BITSPERSAMPLE)->offset, 4);
    if (at + 4 <= static_cast<std::uint64_t>(page.file->size())) {
      widths = {tags.reader().whole(at, 2), tags.reader().whole(at + 2, 2)};
    }
  }
  widths.resize(std::min<std::size_t>(widths.size(), page.shape[kC]));
  const int bits = page.bits = widths.empty() ? 1 : std::min<std::uint64_t>(widths[0], UINT16_MAX);
  const std::int64_t format = tags.whole(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  if (std::ranges::adjacent_find(widths, std::not_equal_to()) != widths.end()) {
    page.obstacle = "channels of different widths";
  } else if (format == SAMPLEFORMAT_IEEEFP) {
    page.type = bits == 64 ? PixelType::float64 : PixelType::float32;
    if (bits != 16 && bits != 24 && bits != 32 && bits != 64) {
      page.obstacle = fmt::format("{}-bit floats", bits);
    }
  } else if (format > SAMPLEFORMAT_VOID) {
    page.obstacle = "complex pixels";
  } else if (bits == 0 || (bits > 32 && bits != 64)) {
    page.obstacle = fmt::format("{}-bit integers", bits);
  } else {
    const int bytes = static_cast<int>(std::bit_ceil<unsigned>(divide_up(bits, 8)));
    page.type = bits == 1 ? PixelType::boolean : integer_type(bytes, format == SAMPLEFORMAT_INT);
  }
}

void read_shapes(const Directory& tags, Page& page) {
  page.shape[kY] = tags.whole(TIFFTAG_IMAGELENGTH);
  page.shape[kX] = tags.whole(TIFFTAG_IMAGEWIDTH);
  page.shape[kC] = std::min<std::int64_t>(tags.whole(TIFFTAG_SAMPLESPERPIXEL, 1), UINT16_MAX);
  page.is_tiled = tags.find(TIFFTAG_TILEWIDTH) != nullptr;
  page.block = page.shape;
  if (page.is_tiled) {
    page.block[kY] = tags.whole(TIFFTAG_TILELENGTH);
    page.block[kX] = tags.whole(TIFFTAG_TILEWIDTH);
  } else if (const std::int64_t rows = tags.whole(TIFFTAG_ROWSPERSTRIP); rows > 0) {
    page.block[kY] = std::min(rows, page.shape[kY]);
  }
  if (tags.whole(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE) page.block[kC] = 1;
  if (tags.whole(TIFFTAG_IMAGEDEPTH) > 1) page.obstacle = "volumes within a page (ImageDepth)";

  const bool has_tile_tags = tags.find(TIFFTAG_TILEOFFSETS) != nullptr;
  page.offsets = tags.wholes(has_tile_tags ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS);
  page.sizes = tags.wholes(has_tile_tags ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS);
}

void read_coding(const Directory& tags, Page& page) {
  const int codec = page.compression =
      std::min<std::int64_t>(tags.whole(TIFFTAG_COMPRESSION, COMPRESSION_NONE), UINT16_MAX);
  page.is_bit_reversed = tags.whole(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB;
  if (codec == COMPRESSION_NONE || page.is_jpeg2000()) return;
  if (codec == COMPRESSION_OJPEG || TIFFIsCODECConfigured(codec) == 0) {
    const TIFFCodec* known = TIFFFindCODEC(codec);
    page.obstacle = fmt::format("compression {} ({})", codec,
                                known != nullptr ? known->name : "an unknown codec");
  }
  page.predictor = std::clamp<std::int64_t>(tags.whole(TIFFTAG_PREDICTOR), 1, UINT16_MAX);
  const bool fits = page.predictor == PREDICTOR_HORIZONTAL
                        ? page.bits >= 8 && std::has_single_bit<unsigned>(page.bits)
                        : page.predictor == PREDICTOR_FLOATINGPOINT && is_float(page.type);
  if (page.predictor != PREDICTOR_NONE && !fits) {
    page.obstacle = fmt::format("predictor {} on {}-bit samples", page.predictor, page.bits);
  }
}

void read_colours(const Directory& tags, Page& page) {
  const std::int64_t colours = tags.whole(TIFFTAG_PHOTOMETRIC);
  if (colours == PHOTOMETRIC_LOGL || colours == PHOTOMETRIC_LOGLUV)
    page.obstacle = "LogLuv colours";
  if (colours != PHOTOMETRIC_YCBCR || page.shape[kC] == 1) return;
  if (page.block[kC] != 3 || page.type != PixelType::uint8 || page.bits != 8) {
    page.obstacle = "YCbCr colours other than three interleaved bytes";
  }
  if (page.compression == COMPRESSION_JPEG) return;
  YCbCr& coding = page.ycbcr.emplace();
  if (page.is_jpeg2000()) return;
  for (int i = 0; i < 2; ++i) {
    const double sharing = tags.real(TIFFTAG_YCBCRSUBSAMPLING, i, 2);
    if (sharing == 1 || sharing == 2 || sharing == 4) coding.sharing[i] = static_cast<int>(sharing);
    if (sharing != coding.sharing[i] || (sharing > 1 && page.predictor != PREDICTOR_NONE)) {
      page.obstacle = "an unusual subsampling of YCbCr";
    }
  }
  for (int i = 0; i < 3; ++i) {
    coding.weights[i] = tags.real(TIFFTAG_YCBCRCOEFFICIENTS, i, coding.weights[i]);
  }
  for (int i = 0; i < 6; ++i) {
    coding.range[i] = tags.real(TIFFTAG_REFERENCEBLACKWHITE, i, coding.range[i]);
  }
}

[[noreturn]] void invalid(const Page& page, std::string_view subject) {
  bad_file(page.file->path(), fmt::format("is damaged: {} is invalid", subject));
}

void check_blocks(Page& page) {
  const auto end = static_cast<std::uint64_t>(page.file->size());
  const bool is_coded = page.compression != COMPRESSION_NONE;
  const std::int64_t count = Grid({{}, page.shape}, page.block).count();
  if (std::ssize(page.offsets) < count) invalid(page, "the place of " + page.block_name(count - 1));
  page.offsets.resize(count);
  // Simple programs leave out the size of their one strip, or get it wrong.
  if (count == 1 && !page.is_tiled && (!is_coded || page.sizes.empty())) {
    page.sizes = {end - std::min(page.offsets[0], end)};
  }
  page.sizes.resize(count, is_coded ? UINT64_MAX : end);

  for (std::int64_t k = 0; k < count; ++k) {
    const std::uint64_t offset = page.offsets[k];
    const std::uint64_t stored = page.sizes[k];
    const std::uint64_t needed = page.stored_bytes(page.stored_shape(k)[kY]);
    const std::uint64_t used = is_coded ? stored : needed;
    if (page.is_tiled && stored == 0 && needed <= kUnsuspectedBytes) continue;
    if (offset > end || used > end - offset) {
      bad_file(page.file->path(),
               fmt::format("is truncated or damaged: {} ends beyond its {} bytes",
                           page.block_name(k), end));
    }
    if (offset == 0 || stored == 0 || stored < used ||
        (needed > kUnsuspectedBytes && needed / kMostRatio > stored)) {
      invalid(page, "the extent of " + page.block_name(k));
    }
  }
}

void join_strips(Page& page) {
  const std::int64_t strips = divide_up(page.shape[kY], page.block[kY]);
  std::vector<std::uint64_t> starts;
  for (std::int64_t k = 0; k < std::ssize(page.offsets); ++k) {
    const std::uint64_t offset = page.offsets[k];
    if (k % strips == 0) starts.push_back(offset);
    if (offset != starts.back() + k % strips * page.block[kY] * page.row_bytes()) return;
  }
  page.offsets = std::move(starts);
  page.block[kY] = page.shape[kY];
  page.sizes = std::vector<std::uint64_t>(page.offsets.size(), page.stored_bytes(page.shape[kY]));
}

}  // namespace

bool Page::is_jpeg2000() const {
  return compression == COMPRESSION_JP2000 || (compression >= 33003 && compression <= 33005);
}

bool Page::is_contiguous() const {
  if (!is_plain || is_tiled || block[kY] != shape[kY]) return false;
  const auto has_gap = [&](std::uint64_t a, std::uint64_t b) { return b - a != sizes[0]; };
  return std::ranges::adjacent_find(offsets, has_gap) == offsets.end();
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

std::int64_t Page::stored_bytes(std::int64_t rows) const {
  if (!ycbcr) return rows * row_bytes();
  const auto [across, down] = ycbcr->sharing;
  return divide_up(rows, down) * divide_up(block[kX], across) * (across * down + 2);
}

std::string Page::block_name(std::int64_t block_number) const {
  return fmt::format("{} {} of page {}", is_tiled ? "tile" : "strip", block_number + 1, number + 1);
}

std::string Page::summary() const {
  return fmt::format("{} {}", to_text(shape, shape[kC] > 1 ? "yxc" : "yx"), name_of(type));
}

std::shared_ptr<Page> read_page(const Directory& directory, std::int64_t number) {
  auto page = std::make_shared<Page>();
  page->file = directory.reader().file();
  page->is_swapped = directory.reader().is_swapped();
  page->number = number;
  page->directory = directory.offset();
  const std::int64_t kind = directory.whole(TIFFTAG_SUBFILETYPE);
  if ((kind & FILETYPE_REDUCEDIMAGE) != 0) page->role = Role::reduced;
  if ((kind & FILETYPE_MASK) != 0) page->role = Role::other;
  read_shapes(directory, *page);
  read_type(directory, *page);
  read_coding(directory, *page);
  read_colours(directory, *page);
  page->sub_directories = directory.wholes(TIFFTAG_SUBIFD);
  return page;
}

void prepare(Page& page) {
  if (std::exchange(page.is_prepared, true)) return;
  for (const Shape& shape : {page.shape, page.block}) {
    const double samples = static_cast<double>(shape[kY]) * shape[kX] * shape[kC];
    if (samples < 1 || samples > kMostPageSamples) {
      invalid(page, fmt::format("the size {} in page {}", to_text(shape, "yx"), page.number + 1));
    }
  }
  if (!page.obstacle.empty()) {
    bad_file(page.file->path(), fmt::format("has {}, which Voxmill cannot read", page.obstacle));
  }
  check_blocks(page);
  page.is_plain = page.compression == COMPRESSION_NONE && page.has_final_samples() &&
                  !page.is_bit_reversed && std::ranges::count(page.sizes, 0) == 0;
  if (page.is_plain && !page.is_tiled) join_strips(page);
}

}  // namespace voxmill::io::tiff
