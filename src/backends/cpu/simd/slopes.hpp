// The loops of `pattern::Drainage` over a stretch of a row (see backends/shared/plateaus.hpp).
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "voxmill/core/pixel_type.hpp"
#include "voxmill/core/shape.hpp"

namespace voxmill::cpu {

/// Arrays of a lattice, which may be read for a group past their ends.
struct Terrain {
  std::byte* levels = nullptr;
  std::uint32_t* steps = nullptr;
  std::byte* labels = nullptr;
  PixelType label_type = PixelType::int32;
  /// One more than the number of the way that a place drains by; 0 if its label is known.
  std::uint8_t* arrows = nullptr;
  std::span<const std::int64_t> ways;
  /// The offsets of the first ways.
  std::span<const Index> faces;
};

/// Each takes `count` places from `first` on.
struct SlopeKernels {
  /// Sets the levels, the labels and the steps.
  void (*begin)(const Terrain& terrain, std::int64_t first, std::int64_t count,
                const std::byte* levels, const std::byte* markers);
  void (*find_exits)(const Terrain& terrain, std::int64_t first, std::int64_t count);
  /// Lists the places that are to become shore, and changes nothing.
  void (*find_shores)(const Terrain& terrain, std::int64_t first, std::int64_t count,
                      std::vector<std::uint32_t>& shores);
  /// Sets the arrows. `position` is that of `first` in its frame.
  void (*aim)(const Terrain& terrain, std::int64_t first, std::int64_t count, Index position);
};

SlopeKernels find_slopes(PixelType levels);

}  // namespace voxmill::cpu
