// Maxima over chords. A small window is built into a march (kernels/dilation.cl).
#include "backends/gpu/dilation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backends/gpu/layouts.hpp"
#include "backends/gpu/packed_keys.hpp"
#include "backends/shared/sections.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Dilation;

constexpr std::int64_t kLongestRadius = 15;
// Without planes that share a section, a march gains less.
constexpr std::int64_t kLongestFlatRadius = 8;
// A longer recipe would take seconds to compile.
constexpr std::int64_t kMostSteps = 400;

// The chords in one row of a section, as bits from -reach on.
struct Line {
  std::uint32_t cells = 0;
  std::size_t section = 0;
  std::int64_t y = 0;
};

// In this order, each pattern of cells comes after all that it holds.
std::vector<Line> lines_of(const std::vector<Section>& sections, const Index& reach) {
  std::vector<Line> lines;
  for (std::size_t section = 0; section < sections.size(); ++section) {
    for (const pattern::Chord& chord : sections[section].chords) {
      const std::int64_t y = chord.start[kY] + reach[kY];
      if (lines.empty() || lines.back().section != section || lines.back().y != y) {
        lines.push_back({0, section, y});
      }
      lines.back().cells |= ((1U << chord.length) - 1) << (chord.start[kX] + reach[kX]);
    }
  }
  std::ranges::stable_sort(lines, {}, &Line::cells);
  return lines;
}

// The kernel's RECIPE, and how many of its steps are TAKE or USE.
std::pair<std::string, std::int64_t> recipe_of(const std::vector<Section>& sections,
                                               const Index& reach, Axis axis) {
  const std::vector<Line> lines = lines_of(sections, reach);
  std::string recipe;
  const auto to = std::back_inserter(recipe);
  std::int64_t steps = std::ssize(lines);
  std::vector<bool> is_begun(sections.size());
  std::uint32_t taken = 0;
  for (const auto& [cells, section, y] : lines) {
    if ((taken & ~cells) != 0) taken = 0;
    for (; taken != cells; ++steps) {
      const int x = std::countr_zero(cells & ~taken);
      fmt::format_to(to, "TAKE({}, {:d}) ", x, taken == 0);
      taken |= 1U << x;
    }
    fmt::format_to(to, "USE({}, {}, {:d}) ", section, y, !is_begun[section]);
    is_begun[section] = true;
  }
  for (std::size_t section = 0; section < sections.size(); ++section) {
    for (const std::int64_t offset : sections[section].offsets) {
      fmt::format_to(to, "MERGE({}, {}) ", section, offset + reach[axis]);
    }
  }
  return {std::move(recipe), steps};
}

// Says whether the window is small enough.
bool try_march(const Dilation& dilation, GpuDevice& device, const Pass& pass) {
  const Index reach = dilation.reach();
  const Axis axis = march_axis(reach, pass.output.shape);
  const std::int64_t longest = reach[axis] > 0 ? kLongestRadius : kLongestFlatRadius;
  if (std::ranges::max(reach) > longest || (reach[kT] > 0 && reach[kZ] > 0)) return false;
  const std::vector<Section> sections = sections_of(dilation.chords, axis);
  const auto [recipe, steps] = recipe_of(sections, reach, axis);
  if (steps > kMostSteps) return false;

  const PixelType work = key_word(dilation.type);
  const int pack = keys_in_word(dilation.type, dilation.is_binary);
  MarchTile tile{.threads = 256, .width = 64};
  tile.pitch = tile.width + 2 * static_cast<int>(reach[kX]);
  int local_bytes = 0;
  // The more words a thread has, the fewer rows it reads for each.
  for (int words = pack < 4 && reach[kY] > 3 && reach[axis] > 0 ? 8 : 4;; words /= 2) {
    if (words == 1) return false;
    tile.rows = pack * words;
    const int staged = tile.staged_cells(reach[kY]);
    const std::int64_t held = words * (2 * reach[axis] + std::ssize(sections) + 1) + 2 * reach[kY];
    const std::int64_t registers = size_of(work) / 4 * held + 2 * staged / tile.threads + 24;
    tile.resident_blocks =
        static_cast<int>(std::min<std::int64_t>(kRegistersPerUnit / tile.threads / registers, 4));
    local_bytes = (staged + (pack - 1) * words * tile.pitch) * size_of(work);
    if (tile.resident_blocks > 0 && local_bytes <= device.limits().local_bytes) break;
  }

  Launch launch(pass, {"march.cl", "packed_keys.cl", "dilation.cl"}, work);
  launch.set_border(dilation.border, dilation.outside);
  lay_march(launch, tile, axis, reach, device.limits());
  launch.define("PACK", pack);
  launch.define_type("Key", integer_type(size_of(work) / pack, false));
  launch.define("TERMS", 1);
  launch.define("SECTIONS", std::ssize(sections));
  launch.define_code("RECIPE", recipe);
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
