#include "io/dicom/table.hpp"

#include <algorithm>
#include <cmath>

namespace voxmill::io::dicom {
namespace {

using Entries = std::vector<std::uint16_t>;

[[noreturn]] void damaged() {
  throw Fault("is damaged: its palette or look-up table is incomplete");
}

Entries entries_in(std::string_view bytes, std::size_t size) {
  Entries entries(bytes.size() / size);
  for (std::size_t k = 0; k < entries.size(); ++k) {
    entries[k] =
        size == 1 ? number_at<std::uint8_t>(bytes, k) : number_at<std::uint16_t>(bytes, 2 * k);
  }
  return entries;
}

/// A segment lists entries, draws a line to one, or repeats earlier segments.
Entries expand_segments(std::string_view bytes, std::size_t size, std::size_t wanted) {
  const Entries words = entries_in(bytes, size);
  const auto word = [&](std::size_t at) -> std::size_t {
    if (at >= words.size()) damaged();
    return words[at];
  };
  Entries entries;
  const auto expand = [&](std::size_t at) {
    const std::size_t length = word(at + 1);
    if (length == 0 || word(at) > (entries.empty() ? 0 : 1)) damaged();
    const bool is_line = word(at) == 1;
    const double from = is_line ? entries.back() : 0;
    for (std::size_t k = 1; k <= length; ++k) {
      const auto to = static_cast<double>(word(at + 1 + (is_line ? 1 : k)));
      const double part = is_line ? static_cast<double>(k) / static_cast<double>(length) : 1;
      entries.push_back(std::lrint(std::lerp(from, to, part)));
    }
    return at + 2 + (is_line ? 1 : length);
  };
  for (std::size_t at = 0; entries.size() < wanted;) {
    if (word(at) != 2) {
      at = expand(at);
      continue;
    }
    std::size_t copied = number_at<std::uint32_t>(bytes, (at + 2) * size) / size;
    for (std::size_t k = 0; k < word(at + 1) && entries.size() < wanted; ++k)
      copied = expand(copied);
    at += 2 + 4 / size;
  }
  return entries;
}

}  // namespace

Table read_table(const Fields& fields, bool is_palette, bool has_signed_pixels) {
  const std::vector<double> descriptor =
      is_palette ? fields.numbers("RedPaletteColorLookupTableDescriptor", 3)
                 : fields.numbers("LUTDescriptor", 3);
  if (descriptor.empty()) damaged();
  const std::size_t count = descriptor[0] == 0 ? 65536 : static_cast<std::size_t>(descriptor[0]);
  const int first = static_cast<int>(descriptor[1]);
  Table table{has_signed_pixels ? static_cast<std::int16_t>(first) : first,
              descriptor[2] <= 8 ? 8 : 16};
  const auto add = [&](std::string_view plain, std::string_view segmented) {
    // Entries of 8 bits may still take a word each.
    Entries entries = plain.empty()
                          ? expand_segments(segmented, table.bits / 8, count)
                          : entries_in(plain, plain.size() < 2 * count ? table.bits / 8 : 2);
    if (entries.size() < count) damaged();
    entries.resize(count);
    if (std::ranges::max(entries) > 255) table.bits = 16;
    table.channels.push_back(std::move(entries));
  };
  const auto bytes = [&](Key key) { return fields.bytes(key); };
  if (is_palette) {
    add(bytes("RedPaletteColorLookupTableData"), bytes("SegmentedRedPaletteColorLookupTableData"));
    add(bytes("GreenPaletteColorLookupTableData"),
        bytes("SegmentedGreenPaletteColorLookupTableData"));
    add(bytes("BluePaletteColorLookupTableData"),
        bytes("SegmentedBluePaletteColorLookupTableData"));
  } else {
    add(bytes("LUTData"), {});
  }
  return table;
}

}  // namespace voxmill::io::dicom
