#include "io/tiff/directories.hpp"

#include <tiff.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "core/grid.hpp"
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

/// `word` is the size of an offset: 8 bytes in BigTIFF, else 4.
std::vector<Entry> entries_of(const Layout& layout, std::span<const Strip> strips, bool is_first,
                              int word) {
  constexpr std::array kCodecs{COMPRESSION_NONE, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_ZSTD};
  const int samples = layout.page[kC];
  const int format = is_float(layout.type)    ? SAMPLEFORMAT_IEEEFP
                     : is_signed(layout.type) ? SAMPLEFORMAT_INT
                                              : SAMPLEFORMAT_UINT;
  const auto of_strips = [&](int tag, std::int64_t Strip::*field) {
    Entry entry{tag, word == 8 ? TIFF_LONG8 : TIFF_LONG, strips.size(), {}};
    for (const Strip& strip : strips) entry.values += encode(strip.*field, word);
    return entry;
  };
  std::vector<Entry> entries{
      {TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, encode(layout.page[kX], 4)},
      {TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, encode(layout.page[kY], 4)},
      shorts(TIFFTAG_BITSPERSAMPLE, 8 * size_of(layout.type), samples),
      shorts(TIFFTAG_COMPRESSION, kCodecs.at(static_cast<int>(layout.compression))),
      shorts(TIFFTAG_PHOTOMETRIC, samples > 1 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK),
      of_strips(TIFFTAG_STRIPOFFSETS, &Strip::offset),
      shorts(TIFFTAG_SAMPLESPERPIXEL, samples),
      {TIFFTAG_ROWSPERSTRIP, TIFF_LONG, 1, encode(layout.strip_rows, 4)},
      of_strips(TIFFTAG_STRIPBYTECOUNTS, &Strip::bytes),
      {TIFFTAG_XRESOLUTION, TIFF_RATIONAL, 1, encode_rational(layout.resolution[1])},
      {TIFFTAG_YRESOLUTION, TIFF_RATIONAL, 1, encode_rational(layout.resolution[0])},
      shorts(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE)};
  if (format != SAMPLEFORMAT_UINT) entries.push_back(shorts(TIFFTAG_SAMPLEFORMAT, format));
  if (is_first) {
    entries.push_back(text(TIFFTAG_IMAGEDESCRIPTION, layout.description));
    entries.push_back(text(TIFFTAG_SOFTWARE, layout.software));
  }
  std::ranges::sort(entries, {}, &Entry::tag);
  return entries;
}

/// A directory at `start`, and after it the values that are too long for their entries.
std::string encode_directory(const std::vector<Entry>& entries, std::int64_t start, bool is_last,
                             int word) {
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
  return table + encode(is_last ? 0 : table_end + values.size(), word) + values;
}

}  // namespace

void write_directories(os::OutputFile& file, const Layout& layout, std::int64_t end) {
  const std::int64_t per_page = divide_up(layout.page[kY], layout.strip_rows);
  const std::int64_t pages = std::ssize(layout.strips) / per_page;
  const auto directory = [&](std::int64_t page, std::int64_t start, int word) {
    const auto strips = std::span(layout.strips).subspan(page * per_page, per_page);
    return encode_directory(entries_of(layout, strips, page == 0, word), start, page + 1 == pages,
                            word);
  };
  std::int64_t start = end + end % 2;
  const std::int64_t classic_size =
      start + std::ssize(directory(0, 0, 4)) + (pages - 1) * std::ssize(directory(pages - 1, 0, 4));
  const int word = layout.is_big || classic_size > UINT32_MAX ? 8 : 4;

  const std::string version =
      word == 8 ? encode(TIFF_VERSION_BIG, 2) + encode(word, 4) : encode(TIFF_VERSION_CLASSIC, 2);
  const std::string header = "II" + version + encode(start, word);
  file.write(0, std::as_bytes(std::span(header)));
  std::string batch;
  for (std::int64_t page = 0; page < pages; ++page) {
    batch += directory(page, start + std::ssize(batch), word);
    if (batch.size() < kBatchBytes && page + 1 < pages) continue;
    stop_if_cancelled();
    file.write(start, std::as_bytes(std::span(batch)));
    start += std::ssize(std::exchange(batch, {}));
  }
}

}  // namespace voxmill::io::tiff
