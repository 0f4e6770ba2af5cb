// Maxima over a window of any size, in pieces (kernels/large_dilation.cl).
#include <algorithm>
#include <map>

#include "backends/gpu/dilation.hpp"
#include "backends/gpu/packed_keys.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Chord;

constexpr int kThreads = 256;
constexpr int kTileWidth = 64;
constexpr int kWarp = 32;
constexpr int kBatch = 4;
constexpr int kBatchCells = kBatch * kThreads;

// Chords by the corner of their piece, from which they count along x and y.
using Pieces = std::map<Index, std::vector<Chord>>;

Pieces cut(const std::vector<Chord>& chords, std::int64_t left, std::int64_t width,
           std::int64_t height) {
  Pieces pieces;
  Index corner = chords.front().start;
  for (const Chord& chord : chords) {
    if (chord.start[kT] != corner[kT] || chord.start[kZ] != corner[kZ] ||
        chord.start[kY] >= corner[kY] + height) {
      corner = chord.start;
    }
    for (std::int64_t x = chord.start[kX]; x < chord.end(); x = corner[kX] + width) {
      corner[kX] = x - (x - left) % width;
      pieces[corner].push_back({{0, 0, chord.start[kY] - corner[kY], x - corner[kX]},
                                std::min(chord.end(), corner[kX] + width) - x});
    }
  }
  return pieces;
}

// Appends a piece to the kernel's list.
void describe(const Index& corner, std::vector<Chord>& chords, std::int64_t pitch,
              std::vector<std::int32_t>& list) {
  const auto append = [&](auto... numbers) {
    (list.push_back(static_cast<std::int32_t>(numbers)), ...);
    return list.size() - 1;
  };
  const std::size_t levels =
      append(corner[kT], corner[kZ], corner[kY], corner[kX], chords.back().start[kY] + 1, 0);
  std::ranges::stable_sort(chords, {}, &Chord::length);
  std::int64_t span = 1;
  for (auto next = chords.begin(); next != chords.end(); ++list[levels]) {
    // Only the first level can be wide enough already.
    const std::int64_t shift = next->length <= 2 * span ? 0 : span;
    span += shift;
    const std::size_t count = append(shift, 0);
    for (; next != chords.end() && next->length <= 2 * span; ++next, ++list[count]) {
      const std::int64_t cell = next->start[kY] * pitch + next->start[kX];
      append(cell, cell + next->length - span);
    }
  }
}

}  // namespace

void run_large_dilation(const pattern::Dilation& dilation, GpuDevice& device, const Pass& pass) {
  const PixelType work = key_word(dilation.type);
  const int pack = keys_in_word(dilation.type, dilation.is_binary);
  const int words = 32 / size_of(work);
  const int tile_rows = kThreads / kTileWidth * words;
  const int most_cells =
      std::min(device.limits().local_bytes, 48 << 10) / size_of(work) / kBatchCells * kBatchCells;
  const Index reach = dilation.reach();
  // Half of the rows at least are left for the piece's height.
  const std::int64_t pitch =
      std::min<std::int64_t>(kTileWidth + divide_up(2 * reach[kX], kWarp) * kWarp,
                             most_cells / (2 * tile_rows) / kWarp * kWarp);
  const std::int64_t height = std::min(most_cells / pitch - tile_rows + 1, 2 * reach[kY] + 1);

  Pieces pieces = cut(dilation.chords, -reach[kX], pitch - kTileWidth + 1, height);
  std::vector<std::int32_t> list;
  for (auto& [corner, chords] : pieces) describe(corner, chords, pitch, list);

  Launch launch(pass, {"packed_keys.cl", "large_dilation.cl"}, work);
  launch.set_border(dilation.border, dilation.outside);
  for (const Axis axis : kAllAxes) launch.dimensions.push_back(launch.dimension(axis));
  const Shape& shape = pass.output.shape;
  const std::int64_t tiles_x = divide_up(shape[kX], kTileWidth);
  const std::int64_t tiles_y = divide_up(shape[kY], std::int64_t{tile_rows} * pack);
  launch.define("PACK", pack);
  launch.define("WORDS", words);
  launch.define("TILE_X", kTileWidth);
  launch.define("PITCH", pitch);
  launch.define("BATCH", kBatch);
  launch.number("tiles_x", tiles_x);
  launch.number("tiles_y", tiles_y);
  launch.number("piece_count", std::ssize(pieces));
  launch.attach("pieces", device.upload(PixelType::int32, std::as_bytes(std::span(list))));
  launch.grid = {tiles_x * tiles_y * shape[kT] * shape[kZ] * shape[kC], kThreads,
                 most_cells * size_of(work), 4};
  device.submit(launch);
}

}  // namespace voxmill::gpu
