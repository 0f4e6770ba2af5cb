#pragma once

#include <cstdint>
#include <vector>

#include "io/dicom/fields.hpp"

namespace voxmill::io::dicom {

/// What stored values stand for. Those beyond either end take that end's entry.
struct Table {
  /// The stored value of the first entry.
  int first = 0;
  int bits = 0;
  /// The entries of each channel, of one length; no channels if there is no table.
  std::vector<std::vector<std::uint16_t>> channels;
};

/// Red, green and blue, or else the one channel of a modality's table.
Table read_table(const Fields& fields, bool is_palette, bool has_signed_pixels);

}  // namespace voxmill::io::dicom
