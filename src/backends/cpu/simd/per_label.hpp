// The inner loops of `pattern::PerLabel`.
#pragma once

#include <span>

#include "backends/cpu/label_table.hpp"

namespace voxmill::cpu {

/// The samples that have one label, of the 64 from `first` on.
struct Patch {
  std::uint64_t label;
  std::uint64_t members;
  std::int64_t first;
};

/// Part of a row of one channel. Its samples can be read to the end of a group.
struct Stretch {
  const label_rows::Fields& fields;
  LabelTable& table;
  /// Of its first sample, in the image.
  Index start{};
  /// Without a bin.
  std::uint64_t tag = 0;
  const std::byte* values = nullptr;
  const std::uint16_t* flags = nullptr;
  /// Bytes from the values to those that a later stretch will read.
  std::ptrdiff_t ahead = 0;
};

struct PerLabelKernels {
  /// Returns how many patches it wrote, with order keys for labels: at most `count`.
  std::int64_t (*find)(const std::byte* labels, std::int64_t count, int kind, Patch* patches);
  void (*add)(const Stretch& stretch, std::span<const Patch> patches);
};

PerLabelKernels find_per_label(const pattern::PerLabel& totals);

}  // namespace voxmill::cpu
