// How the CPU takes maxima over chords. Each loaded row gets a few *levels*: its running maxima
// over some lengths, centred. A chord is then a read or two of one level. The window's sections
// across the marching axis are made once for each plane, and merged into all outputs that need
// them.
#pragma once

#include <vector>

#include "backends/cpu/simd/dilation.hpp"
#include "backends/shared/sections.hpp"

namespace voxmill::cpu {

struct ChordPlan {
  ChordPlan(const pattern::Dilation& dilation, std::int64_t channels);

  /// Lays out the table of levels for tiles up to `tile`, and fills in the reads.
  void lay_out(const Shape& tile);

  Index reach;
  std::int64_t pixel_bytes;
  /// The slowest axis that the window reaches along, or else y.
  Axis axis;
  /// The window takes `depth` planes, from the offset `first` on.
  std::int64_t first;
  std::int64_t depth;
  std::vector<Section> sections;
  /// The length of each level. The first is the row itself.
  std::vector<std::int64_t> spans{1};
  /// The largest tile that stays in the cache.
  Shape largest{};

  /// The bytes of a level before the tile's own pixels, and from one level to the next.
  std::int64_t lead = 0;
  std::int64_t pitch = 0;
  /// Of the table's rows along z and y; each holds all its levels.
  Index strides{};
  /// For each level but the first, where it reads the one before.
  std::vector<std::vector<std::int64_t>> widenings;
  /// Reads count from the first of the tile's own pixels, in the row of the output.
  std::vector<Merge> merges;
};

}  // namespace voxmill::cpu
