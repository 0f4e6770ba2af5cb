// Maxima over chords. A small window is built into a march (kernels/dilation.cl).
#include "backends/gpu/dilation.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "backends/gpu/layouts.hpp"
#include "backends/sections.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Dilation;

int knob(const char* name, int otherwise) {  // KNOB
  const char* text = std::getenv(name);      // KNOB
  return text ? std::atoi(text) : otherwise; // KNOB
}  // KNOB

// The window as the kernel's tables of bits.
struct Tables {
  Tables(const Dilation& dilation, Axis axis, const Index& reach);

  std::vector<std::int64_t> cells;
  std::vector<std::int64_t> extends;
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> depths;
};

Tables::Tables(const Dilation& dilation, Axis axis, const Index& reach) {
  const std::int64_t height = 2 * reach[kY] + 1;
  std::vector<std::uint32_t> lines;
  for (const Section& section : sections_of(dilation.chords, axis)) {
    const std::int64_t middle = std::ssize(lines) + reach[kY];
    lines.resize(lines.size() + height);
    for (const pattern::Chord& chord : section.chords) {
      lines[middle + chord.start[kY]] |= ((1U << chord.length) - 1) << (chord.start[kX] + reach[kX]);
    }
    depths.push_back(0);
    for (const std::int64_t offset : section.offsets) depths.back() |= 1 << (offset + reach[axis]);
  }

  // In this order, each pattern comes after all that it holds.
  std::vector<std::uint32_t> patterns = lines;
  std::ranges::sort(patterns);
  patterns.erase(std::unique(patterns.begin(), patterns.end()), patterns.end());
  std::erase(patterns, 0);
  std::uint32_t before = 0;
  for (const std::uint32_t pattern : patterns) {
    extends.push_back(before != 0 && (before & ~pattern) == 0 ? 1 : 0);
    cells.push_back(extends.back() != 0 ? pattern & ~before : pattern);
    before = pattern;
  }
  rows.resize(depths.size() * patterns.size());
  for (std::int64_t k = 0; k < std::ssize(lines); ++k) {
    if (lines[k] == 0) continue;
    const std::int64_t pattern = std::ranges::lower_bound(patterns, lines[k]) - patterns.begin();
    rows[k / height * std::ssize(patterns) + pattern] |= 1 << k % height;
  }
}

// Says whether the window is small enough.
bool try_march(const Dilation& dilation, GpuDevice& device, const Pass& pass) {
  constexpr std::size_t kLargestTable = 128;
  const Index reach = dilation.reach();
  if (std::ranges::max(reach) > knob("M_REACH", 10) || (reach[kT] > 0 && reach[kZ] > 0)) return false;
  const Axis axis = march_axis(reach, pass.output.shape);
  const Tables tables(dilation, axis, reach);
  if (tables.rows.size() > kLargestTable) return false;

  const PixelType work = key_word(dilation.type);
  const int pack = pack_of(dilation);
  const int words = knob("M_WORDS", size_of(work) == 8 ? 2 : 4);
  MarchTile tile{.threads = knob("M_THREADS", 256), .width = knob("M_WIDTH", 64), .rows = pack * words};
  tile.pitch = tile.width + 2 * static_cast<int>(reach[kX]);
  const int staged = tile.staged_cells(reach[kY]);
  const std::int64_t held = words * (2 * reach[axis] + std::ssize(tables.depths) + 1) + 2 * reach[kY];
  const std::int64_t registers = size_of(work) / 4 * held + 2 * staged / tile.threads + 24;
  tile.resident_blocks = knob("M_RESIDENT", static_cast<int>(std::clamp<std::int64_t>(kRegistersPerUnit / tile.threads / registers, 1, 4)));
  const int local_bytes = (staged + (pack - 1) * words * tile.pitch) * size_of(work);
  if (local_bytes > device.limits().local_bytes) return false;

  Launch launch(pass, {"march.cl", "packed_keys.cl", "dilation.cl"}, work);
  launch.set_border(dilation.border, dilation.outside);
  lay_march(launch, tile, axis, reach, device.limits());
  launch.define("PACK", pack);
  launch.define_type("Key", integer_type(size_of(work) / pack, false));
  launch.define("TERMS", 1);
  launch.define("PATTERNS", std::ssize(tables.cells));
  launch.define("SECTIONS", std::ssize(tables.depths));
  launch.define("CELLS", tables.cells);
  launch.define("EXTENDS", tables.extends);
  launch.define("ROWS_OF", tables.rows);
  launch.define("DEPTHS", tables.depths);
  launch.grid.local_bytes = local_bytes;
  device.submit(launch);
  return true;
}

void run_dilation(const Dilation& dilation, GpuDevice& device, const Pass& pass) {
  if (!try_march(dilation, device, pass)) run_large_dilation(dilation, device, pass);
}

const Runs<Dilation> kRuns(&run_dilation);

}  // namespace
}  // namespace voxmill::gpu
