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

struct Stretch;
/// Adds to `counts` the exits of some of a patch's members.
using ExitsKernel = void (*)(const Stretch& stretch, std::int64_t first, std::uint64_t members,
                             std::uint64_t* counts);

/// Part of a row of one channel. Its samples can be read to the end of a group.
struct Stretch {
  const pattern::PerLabel& totals;
  const label_rows::Fields& fields;
  LabelTable& table;
  ExitsKernel add_exits = nullptr;
  /// Bytes from the values, and from the labels around, to those that a later stretch will read.
  std::ptrdiff_t values_ahead = 0;
  std::ptrdiff_t labels_ahead = 0;
  /// Of its first sample, in the image.
  Index start{};
  /// Without a bin.
  std::uint64_t tag = 0;
  const std::byte* values = nullptr;
  /// The labels of the rows around it, by z and y, that exits lead to; null outside the image. They
  /// reach one further along x, where exits lead there.
  std::array<std::array<const std::byte*, 3>, 3> around{};
};

struct PerLabelKernels {
  /// Returns how many patches it wrote, with order keys for labels: at most `count`.
  std::int64_t (*find)(const std::byte* labels, std::int64_t count, int kind, Patch* patches);
  void (*add)(const Stretch& stretch, std::span<const Patch> patches);
  ExitsKernel add_exits;
};

PerLabelKernels find_per_label(const pattern::PerLabel& totals);

}  // namespace voxmill::cpu
