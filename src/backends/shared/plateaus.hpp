// What the back ends of `Drainage` share. Each place of a lattice has a count of *steps*. A sample
// with neither a marker nor a lower neighbour is *flat*. Flat neighbours are at one level, so only
// the first step onto a plateau, to its *shore*, compares levels; the rest is a search by breadth.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/lattice.hpp"
#include "voxmill/graph/operators/drainage.hpp"

namespace voxmill {

/// Flat samples count on from the shore. Blanks and samples outside are barred.
enum Steps : std::uint32_t { kBarred, kMarker, kExit, kShore, kUnreached = UINT32_MAX };

/// The distances in `lattice` of `drainage.ways()`.
std::vector<std::int64_t> ways_in(const Lattice& lattice, const pattern::Drainage& drainage);

/// Lowers the steps of all flat places to what those of `sources`, which are flat, allow.
void spread_steps(std::uint32_t* steps, std::span<const std::int64_t> ways,
                  std::vector<std::uint32_t> sources, std::int64_t threads);

}  // namespace voxmill
