#include "io/tiff/directories.hpp"

#include <tiff.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "core/job.hpp"

namespace voxmill::io::tiff {
namespace {

constexpr std::size_t kBatchBytes = 1 << 18;

std::string encode(std::uint64_t number, int bytes) {
  return {reinterpret_cast<const char*>(&number), static_cast<std::size_t>(bytes)};
}

/// The nearest continued fraction whose terms ImageJ can read, which takes them as signed.
std::string encode_rational(double value) {
  std::array<double, 2> fraction{1, 0};
  std::array<double, 2> before{0, 1};
  for (double rest = std::clamp(value, 1e-9, 1e9);;) {
    const double whole = std::floor(rest);
    const std::array next{whole * fraction[0] + before[0], whole * fraction[1] + before[1]};
    if (!(std::max(next[0], next[1]) <= INT32_MAX)) break;
    before = std::exchange(fraction, next);
    rest = 1 / (rest - whole);
  }
  return encode(fraction[0], 4) + encode(fraction[1], 4);
}

struct Entry {
  int tag;
  TIFFDataType type;
  std::size_t count;
  std::string values;
};

Entry shorts(int tag, int value, std::size_t count = 1) {
  Entry entry{tag, TIFF_SHORT, count, {}};
  for (std::size_t i = 0; i < count; ++i) entry.values += encode(value, 2);
  return entry;
}

Entry text(int tag, const std::string& words) {
  return {tag, TIFF_ASCII, words.size() + 1, words + '\0'};
}

Entry longs(int tag, std::int64_t value) { return {tag, TIFF_LONG, 1, encode(value, 4)}; }

/// `word` is the size of an offset: 8 bytes in BigTIFF, else 4. `below` are the offsets of the
/// page's other levels.
std::vector<Entry> entries_of(const Layout& layout, const Level& level, std::int64_t page,
                              const std::string& below, int word) {
  constexpr std::array kCodecs{COMPRESSION_NONE, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_ZSTD};
  const int samples = level.page[kC];
  const int format = is_float(layout.type)    ? SAMPLEFORMAT_IEEEFP
                     : is_signed(layout.type) ? SAMPLEFORMAT_INT
                                              : SAMPLEFORMAT_UINT;
  const std::size_t count = level.blocks.size() / layout.pages;
  const auto of_blocks = [&](int tag, std::int64_t Extent::*field) {
    Entry entry{tag, word == 8 ? TIFF_LONG8 : TIFF_LONG, count, {}};
    for (const Extent& block : std::span(level.blocks).subspan(page * count, count)) {
      entry.values += encode(block.*field, word);
    }
    return entry;
  };
  const bool is_tiled = layout.is_tiled;
  std::vector<Entry> entries{
      longs(TIFFTAG_IMAGEWIDTH, level.page[kX]),
      longs(TIFFTAG_IMAGELENGTH, level.page[kY]),
      shorts(TIFFTAG_BITSPERSAMPLE, 8 * size_of(layout.type), samples),
      shorts(TIFFTAG_COMPRESSION, kCodecs.at(static_cast<int>(layout.compression))),
      shorts(TIFFTAG_PHOTOMETRIC, samples > 1 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK),
      shorts(TIFFTAG_SAMPLESPERPIXEL, samples),
      longs(is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, level.block[kY]),
      of_blocks(is_tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS, &Extent::offset),
      of_blocks(is_tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS, &Extent::bytes),
      {TIFFTAG_XRESOLUTION, TIFF_RATIONAL, 1, encode_rational(level.resolution[1])},
      {TIFFTAG_YRESOLUTION, TIFF_RATIONAL, 1, encode_rational(level.resolution[0])},
      shorts(TIFFTAG_RESOLUTIONUNIT, layout.is_in_centimetres ? RESUNIT_CENTIMETER : RESUNIT_NONE)};
  if (is_tiled) entries.push_back(longs(TIFFTAG_TILEWIDTH, level.block[kX]));
  const bool is_finest = &level == layout.levels.data();
  if (!is_finest) entries.push_back(longs(TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE));
  if (!below.empty()) {
    entries.push_back(
        {TIFFTAG_SUBIFD, word == 8 ? TIFF_IFD8 : TIFF_IFD, below.size() / word, below});
  }
  if (format != SAMPLEFORMAT_UINT) entries.push_back(shorts(TIFFTAG_SAMPLEFORMAT, format, samples));
  if (is_finest && page == 0) {
    entries.push_back(text(TIFFTAG_IMAGEDESCRIPTION, layout.description));
    entries.push_back(text(TIFFTAG_SOFTWARE, layout.software));
  }
  std::ranges::sort(entries, {}, &Entry::tag);
  return entries;
}

/// A directory at `start`, and after it the values that are too long for their entries. The next
/// one, if there is one, follows after a `gap`.
std::string encode_directory(const std::vector<Entry>& entries, std::int64_t start,
                             std::optional<std::int64_t> gap, int word) {
  std::string table = encode(entries.size(), word == 8 ? 8 : 2);
  const std::int64_t table_end = start + table.size() + entries.size() * (4 + 2 * word) + word;
  std::string values;
  for (const Entry& entry : entries) {
    table += encode(entry.tag, 2) + encode(entry.type, 2) + encode(entry.count, word);
    if (std::ssize(entry.values) <= word) {
      table += entry.values + std::string(word - entry.values.size(), '\0');
    } else {
      table += encode(table_end + values.size(), word);
      values += entry.values + std::string(entry.values.size() % 2, '\0');
    }
  }
  return table + encode(gap ? table_end + values.size() + *gap : 0, word) + values;
}

/// The directory of the finest level, then those of the others.
std::string encode_page(const Layout& layout, std::int64_t page, std::int64_t start, int word) {
  const auto finest = [&](const std::string& offsets, std::int64_t gap) {
    return encode_directory(entries_of(layout, layout.levels[0], page, offsets, word), start,
                            page + 1 < layout.pages ? std::optional(gap) : std::nullopt, word);
  };
  if (layout.levels.size() == 1) return finest({}, 0);
  const std::int64_t first =
      start + std::ssize(finest(std::string((layout.levels.size() - 1) * word, '\0'), 0));
  std::string offsets;
  std::string others;
  for (const Level& level : std::span(layout.levels).subspan(1)) {
    const std::int64_t at = first + std::ssize(others);
    offsets += encode(at, word);
    others += encode_directory(entries_of(layout, level, page, {}, word), at, std::nullopt, word);
  }
  return finest(offsets, std::ssize(others)) + others;
}

}  // namespace

void write_directories(os::OutputFile& file, const Layout& layout, std::int64_t end) {
  const std::int64_t pages = layout.pages;
  std::int64_t start = end + end % 2;
  const std::int64_t classic_size = start + std::ssize(encode_page(layout, 0, 0, 4)) +
                                    (pages - 1) * std::ssize(encode_page(layout, pages - 1, 0, 4));
  const int word = layout.is_big || classic_size > UINT32_MAX ? 8 : 4;

  const std::string version =
      word == 8 ? encode(TIFF_VERSION_BIG, 2) + encode(word, 4) : encode(TIFF_VERSION_CLASSIC, 2);
  const std::string header = "II" + version + encode(start, word);
  file.write(0, std::as_bytes(std::span(header)));
  std::string batch;
  for (std::int64_t page = 0; page < pages; ++page) {
    batch += encode_page(layout, page, start + std::ssize(batch), word);
    if (batch.size() < kBatchBytes && page + 1 < pages) continue;
    stop_if_cancelled();
    file.write(start, std::as_bytes(std::span(batch)));
    start += std::ssize(std::exchange(batch, {}));
  }
}

}  // namespace voxmill::io::tiff
