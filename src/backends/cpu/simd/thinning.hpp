// The inner loops of thinning. A *cell* is a cache line of bits: 64 samples of each of 8 rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "voxmill/graph/operators/thinning.hpp"

namespace voxmill::cpu {

inline constexpr std::int64_t kCellRows = 8;

/// Cells follow each other along y, then x, then z. Empty ones lie between columns, planes and
/// frames and at both ends, so that every cell has all its neighbours.
struct Cells {
  bool is_flat = false;
  /// From one cell to the next along x and along z.
  std::int64_t column = 0;
  std::int64_t plane = 0;
  /// Planes from one frame to the next.
  std::int64_t depth = 1;

  std::uint64_t* members = nullptr;
  /// The members when the cycle of peeling began. Its first step brings them up to date.
  std::uint64_t* earlier = nullptr;
  /// By cell, a cell for each neighbour's number; only where `meets_strangers`.
  std::uint64_t* strangers = nullptr;

  /// These are by cell.
  std::uint8_t* has_members = nullptr;
  std::uint8_t* meets_strangers = nullptr;
  /// The last cycle that changed it, modulo 256.
  std::uint8_t* changed_in = nullptr;
};

struct ThinningStep {
  pattern::Thinning::Stage stage = pattern::Thinning::kPeel;
  int number = 0;
  std::uint8_t cycle = 0;
  /// The bits zyx of the position of each frame's first sample.
  int parities = 0;
};

/// Fills in a row from `cell` on, in which it is row `y`. `values` are readable to a whole word.
void pack_cells(const Cells& cells, std::int64_t cell, std::int64_t y, const std::byte* values,
                std::int64_t width);

/// The reverse: writes `words` times 64 bools.
void paint_cells(const Cells& cells, std::int64_t cell, std::int64_t y, std::int64_t words,
                 std::byte* to);

/// Looks at `count` cells from `first` on, a multiple of 64, and changes no member. Gives how many
/// would change; their numbers from `first` go to `found`, and what stays of them to `left`.
std::int64_t find_spare(const Cells& cells, const ThinningStep& step, std::int64_t first,
                        std::int64_t count, std::uint16_t* found, std::uint64_t* left);

}  // namespace voxmill::cpu
