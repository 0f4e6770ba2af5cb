// Zeiss LSM: a private tag gives the axes, and each page is followed by a thumbnail.
#include <algorithm>
#include <utility>

#include "core/grid.hpp"
#include "io/tiff/stack.hpp"

namespace voxmill::io::tiff {
namespace {

constexpr int kLsmTag = 34412;

// Places in the tag's record. Lengths are in metres.
enum Field : std::uint16_t {
  kRecordSize = 4,
  kSlices = 16,
  kChannels = 20,
  kTimes = 24,
  kWidth = 40,
  kHeight = 48,
  kDepth = 56,
  kScanType = 88,
  kInterval = 112,
  kStampsOffset = 132,
  kPositions = 264,
  kMosaicTiles = 268
};

class Record {
 public:
  Record(Reader& reader, std::uint64_t offset)
      : reader_(reader), offset_(offset), size_(reader.whole(offset + kRecordSize, 4)) {}

  /// Older versions lack the later fields.
  std::int64_t whole(Field field, int size = 4) const {
    return field + size <= size_ ? reader_.whole(offset_ + field, size) : 0;
  }
  std::int64_t count(Field field) const {
    return std::clamp<std::int64_t>(whole(field), 1, INT32_MAX);
  }
  double real(Field field) const { return field + 8 <= size_ ? reader_.real(offset_ + field) : 0; }

  /// The interval is what was asked for, and 0 for "as fast as possible".
  double time_step() const {
    const std::int64_t stamps = whole(kStampsOffset);
    const std::int64_t times = count(kTimes);
    if (stamps == 0 || times == 1 || std::cmp_not_equal(reader_.whole(stamps + 4, 4), times)) {
      return real(kInterval);
    }
    return (reader_.real(stamps + 8 * times) - reader_.real(stamps + 8)) / (times - 1);
  }

 private:
  Reader& reader_;
  std::uint64_t offset_;
  std::int64_t size_;
};

/// Offsets have 32 bits even in a larger file. The strips lie in the order of acquisition, in which
/// time is the slowest axis and the mosaic's tiles are faster than the positions.
void unwrap_offsets(const Pages& pages, std::int64_t tiles, std::int64_t positions,
                    std::int64_t times) {
  const std::int64_t slices = std::ssize(pages) / (tiles * positions * times);
  std::uint64_t before = 0;
  each_index({times, positions, tiles, slices, 1}, [&](const Index& at) {
    Page& page = *pages[((at[2] * positions + at[1]) * times + at[0]) * slices + at[3]];
    for (std::uint64_t& offset : page.offsets) {
      before = offset = before + static_cast<std::uint32_t>(offset - before);
    }
  });
}

/// The sizes of compressed strips are those before compression. LZW knows its own end.
void widen_sizes(Page& page) {
  const auto end = static_cast<std::uint64_t>(page.file->size());
  for (std::size_t k = 0; k < std::min(page.sizes.size(), page.offsets.size()); ++k) {
    page.sizes[k] = std::min(2 * page.sizes[k] + 16, end - std::min(page.offsets[k], end));
  }
}

}  // namespace

std::optional<Stack> parse_lsm(File& file, const Preface& preface, const Request& request) {
  const Tag* tag = preface.tags.find(kLsmTag);
  if (tag == nullptr) return std::nullopt;
  const Record record(file.reader, tag->offset);
  Stack stack;
  // The rows of a line scan run along z or t.
  const std::int64_t scan = record.whole(kScanType, 2);
  const bool is_section = scan == 1 || scan == 4 || scan == 8 || scan == 9;
  const bool is_kymograph = scan == 2 || scan == 5 || scan == 10;
  if (is_section) stack = {.order = {kT, kY, kZ, kX, kC}, .axes = {kZ, kX}};
  if (is_kymograph) stack = {.order = {kY, kZ, kT, kX, kC}, .axes = {kT, kX}};
  if (record.count(kChannels) != preface.page.shape[kC] ||
      !stack.add_axis(kZ, is_section ? 1 : record.count(kSlices)) ||
      !stack.add_axis(kT, is_kymograph ? 1 : record.count(kTimes))) {
    return unknown_axes(preface, request, "Zeiss LSM", "its sizes are not those of its pages");
  }

  const std::int64_t tiles = record.count(kMosaicTiles);
  const std::int64_t positions = record.count(kPositions);
  choose_position(file.images, tiles * positions, request, stack);
  if (file.reader.word() == 4 && file.reader.file()->size() > UINT32_MAX) {
    unwrap_offsets(file.images, tiles, positions, stack.counts[kT]);
  }
  for (const auto& page : stack.pages) {
    if (page->compression == COMPRESSION_LZW) widen_sizes(*page);
    page->reduced.clear();
  }
  const auto length = [&](Field field) { return Length(record.real(field) * 1e6, Unit::um); };
  stack.calibrate(
      {length(kDepth), length(is_section || is_kymograph ? kWidth : kHeight), length(kWidth)});
  stack.geometry.time_step = seconds_in(record.time_step(), "s");
  return stack;
}

}  // namespace voxmill::io::tiff
