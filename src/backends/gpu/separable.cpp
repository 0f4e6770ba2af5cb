// Separable filters whose windows are short enough for one pass: as a march, or in strips.
#include <algorithm>
#include <bit>
#include <optional>

#include "backends/extent.hpp"
#include "backends/gpu/layouts.hpp"
#include "backends/gpu/patterns.hpp"

namespace voxmill::gpu {
namespace {

using pattern::Lines;

// Past this radius, filtering a tile's halo costs more than another pass does.
constexpr std::int64_t kLongestRadius = 16;
constexpr std::size_t kMostWeightBytes = 1024;
constexpr std::size_t kMostTerms = 8;
constexpr int kRunAlongX = 8;

// The distinct filters of all terms: those along x, then along y, then along the marching axis.
struct Filters {
  std::vector<const pattern::Window*> windows;
  /// The filter whose result each one reads.
  std::vector<std::int64_t> parents;
  std::array<std::int64_t, 3> counts{};
};

Filters share_filters(const Lines& lines, Axis axis) {
  Filters filters;
  std::vector<std::int64_t> last(lines.terms.size(), -1);
  for (int level = 0; level < 3; ++level) {
    for (std::size_t term = 0; term < last.size(); ++term) {
      const pattern::Window& window = lines.terms[term][std::array{kX, kY, axis}[level]];
      std::int64_t f = level < 2 ? 0 : std::ssize(filters.windows);
      while (f < std::ssize(filters.windows) &&
             (filters.parents[f] != last[term] || *filters.windows[f] != window))
        ++f;
      if (f == std::ssize(filters.windows)) {
        filters.windows.push_back(&window);
        filters.parents.push_back(last[term]);
        ++filters.counts[level];
      }
      last[term] = f;
    }
  }
  return filters;
}

struct March {
  Axis axis = kZ;
  Index reach{};
  PixelType work = PixelType::float32;
  Filters filters;
  MarchTile tile;
  int filtered_pitch = 0;
  int local_bytes = 0;
};

// Rounds up to an odd number of quads.
int odd_quads(std::int64_t cells) { return 4 * (static_cast<int>(divide_up(cells, 4)) | 1); }

// Completes `march` for a tile, and says whether it fits the device.
bool fit(March& march, MarchTile tile, const Limits& limits) {
  const Index& reach = march.reach;
  const int words = size_of(march.work) / 4;
  tile.pitch = odd_quads(tile.width + 2 * reach[kX]);
  march.filtered_pitch = odd_quads(tile.width);
  const int staged = tile.staged_cells(reach[kY]);
  const auto filtered =
      march.filters.counts[0] * (tile.height() + 2 * reach[kY]) * march.filtered_pitch;
  march.local_bytes = static_cast<int>(staged + filtered) * size_of(march.work);

  std::int64_t sums = 0;
  for (const pattern::Window* window :
       std::span(march.filters.windows).last(march.filters.counts[2])) {
    sums += tile.rows * (reach[march.axis] + window->radius);
  }
  const auto registers = words * (sums + 16) + std::int64_t{1 + words} * staged / tile.threads + 24;
  tile.resident_blocks = static_cast<int>(
      std::clamp<std::int64_t>(kRegistersPerUnit / tile.threads / registers, 0, 4));
  march.tile = tile;
  return tile.threads <= limits.threads && march.local_bytes <= limits.local_bytes &&
         tile.resident_blocks > 0 && registers <= 255;
}

std::optional<March> plan_march(const Lines& lines, const Shape& shape, const Limits& limits) {
  March march{.reach = lines.reach(),
              .work = is_float(lines.type) ? lines.type : key_word(lines.type)};
  const auto is_active = [&](Axis axis) {
    return std::ranges::any_of(
        lines.terms, [axis](const pattern::Separable& term) { return term[axis].active(); });
  };
  if ((is_active(kT) && is_active(kZ)) || std::ranges::max(march.reach) > kLongestRadius)
    return std::nullopt;
  march.axis = is_active(kT) ? kT : is_active(kZ) ? kZ : march_axis(march.reach, shape);

  march.filters = share_filters(lines, march.axis);
  std::size_t weights = 0;
  for (const pattern::Window* window : march.filters.windows) weights += 2 * window->radius + 1;
  if (weights * size_of(march.work) > kMostWeightBytes || lines.terms.size() > kMostTerms)
    return std::nullopt;
  // Many terms make a long store hook, whose waits only more threads can hide.
  if (lines.terms.size() > 4 && fit(march, {256, 32, 2}, limits) && march.tile.resident_blocks > 1)
    return march;
  // Two blocks that share a multiprocessor hide each other's waits; else the largest tile is best.
  if (fit(march, {256, 64, 8}, limits) && march.tile.resident_blocks > 1) return march;
  for (const MarchTile& tile :
       {MarchTile{512, 64, 4}, MarchTile{256, 32, 6}, MarchTile{256, 32, 4}}) {
    if (fit(march, tile, limits)) return march;
  }
  return std::nullopt;
}

struct Strips {
  std::int64_t channels = 1;
  /// In pixels.
  std::int64_t width = 0;
  std::int64_t rows = 0;
  int pitch = 0;
  Blocks grid;
};

// A march gains nothing from few planes, and takes each channel by itself. Strips need long rows.
std::optional<Strips> plan_strips(const Lines& lines, const March& march, const Shape& shape,
                                  const Limits& limits) {
  constexpr std::int64_t kFewPlanes = 8;
  Strips strips{column_channels(shape)};
  const bool is_flat = std::ranges::none_of(
      lines.terms, [&](const pattern::Separable& term) { return term[march.axis].active(); });
  const std::int64_t threads = strips.grid.threads;
  if (!is_flat || shape[kX] * strips.channels <= 2 * threads ||
      (strips.channels == 1 && shape[march.axis] >= kFewPlanes))
    return std::nullopt;

  const Index& reach = march.reach;
  const std::array<std::int64_t, 3>& counts = march.filters.counts;
  const int words = size_of(march.work) / 4;
  strips.width = (threads / strips.channels - 2 * reach[kX]) / kRunAlongX * kRunAlongX;
  strips.pitch = odd_quads(strips.width + 2 * reach[kX]);
  for (const std::int64_t rows : {16, 8}) {
    const std::int64_t cells =
        rows * strips.channels * (strips.pitch + counts[0] * odd_quads(strips.width));
    const std::int64_t held = counts[0] * 2 * reach[kY] + rows;
    const std::int64_t working =
        std::max(2 * (reach[kX] + kRunAlongX), (counts[0] + counts[1]) * rows);
    strips.rows = rows;
    strips.grid.local_bytes = static_cast<int>(cells * size_of(march.work));
    strips.grid.resident_blocks = kRegistersPerUnit / threads / (words * (held + working) + 20);
    if (strips.grid.local_bytes <= limits.local_bytes && strips.grid.resident_blocks > 1)
      return strips;
  }
  return std::nullopt;
}

void lay_strips(Launch& launch, const Strips& strips, const March& march, const Limits& limits) {
  const std::int64_t volumes = lay_columns(launch, march.axis, strips.channels, strips.rows);
  const std::vector<Dimension>& dimensions = launch.dimensions;
  const std::int64_t tiles_x = divide_up(dimensions[3].extent, strips.width);
  const std::int64_t tiles = tiles_x * dimensions[1].extent * volumes;
  const std::int64_t batches = divide_up(dimensions[2].extent, strips.rows);
  const std::int64_t slab = choose_slab(batches, divide_up(2 * march.reach[kY], strips.rows), tiles,
                                        std::int64_t{limits.units} * strips.grid.resident_blocks);
  launch.define("TILE_X", strips.width);
  launch.define("ROWS", strips.rows);
  launch.define("TALL", strips.rows * strips.channels);
  launch.define("PITCH", strips.pitch);
  launch.define("FILTERED_PITCH", odd_quads(strips.width));
  launch.define("RY", march.reach[kY]);
  launch.define("RX", march.reach[kX]);
  launch.number("tiles_x", tiles_x);
  launch.number("slabs", divide_up(batches, slab));
  launch.number("slab_rows", slab * strips.rows);
  launch.grid = strips.grid;
  launch.grid.blocks = tiles * divide_up(batches, slab);
}

// One kernel serves single windows of any radius, but it would idle on the few planes of a thin
// stack.
bool suits_lanes(const Lines& lines, const Shape& shape) {
  constexpr std::int64_t kFewPlanes = 32;
  const pattern::Separable& term = lines.terms[0];
  const auto is_thin = [&](Axis axis) { return term[axis].active() && shape[axis] <= kFewPlanes; };
  return lines.terms.size() == 1 && std::ranges::count_if(term, &pattern::Window::active) == 1 &&
         !is_thin(kZ) && !is_thin(kT);
}

// 1 for weights that are even about their middle, -1 for odd ones, else 0.
int mirror_sign(const std::vector<double>& weights) {
  for (const int sign : {1, -1}) {
    const auto is_twin = [sign](double a, double b) {
      return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(sign * b);
    };
    if (std::equal(weights.begin(), weights.begin() + std::ssize(weights) / 2, weights.rbegin(),
                   is_twin))
      return sign;
  }
  return 0;
}

// Filters with the same weights, as along the axes of an isotropic one, share them.
void describe_filters(Launch& launch, const Filters& filters, bool is_maximum) {
  std::vector<std::int64_t> radii;
  std::vector<std::int64_t> first_weights;
  std::vector<std::int64_t> mirrors;
  std::vector<std::int64_t> first_taps;
  std::vector<std::int64_t> spans;
  for (const pattern::Window* window : filters.windows) {
    const std::size_t twin =
        std::ranges::find_if(filters.windows,
                             [&](const auto* other) { return *other == *window; }) -
        filters.windows.begin();
    const bool is_new = twin == radii.size();
    radii.push_back(window->radius);
    const Extent extent = extent_of(*window);
    first_taps.push_back(extent.first);
    spans.push_back(extent.count - 1);
    mirrors.push_back(mirror_sign(window->weights));
    first_weights.push_back(is_new ? std::ssize(launch.weights) : first_weights[twin]);
    if (is_maximum || !is_new) continue;
    launch.weights.insert(launch.weights.end(), window->weights.begin(), window->weights.end());
    if (window->weights.empty()) launch.weights.push_back(1);
  }
  launch.define("RADIUS", radii);
  launch.define("SKIP", first_taps);
  launch.define("SPAN", spans);
  launch.define("WEIGHT", first_weights);
  launch.define("MIRROR", mirrors);
}

}  // namespace

bool can_march(const Lines& lines, const Shape& shape, const Limits& limits) {
  return plan_march(lines, shape, limits).has_value();
}

void run(GpuDevice& device, const Pass& pass, const Lines& lines) {
  std::optional<March> planned = plan_march(lines, pass.output.shape, device.limits());
  if (!planned || suits_lanes(lines, pass.output.shape))
    return run_long_window(device, pass, lines);

  March& march = *planned;
  const bool is_maximum = lines.kind == Lines::Kind::maximum;
  const std::optional<Strips> strips =
      plan_strips(lines, march, pass.output.shape, device.limits());
  Launch launch(
      pass, {strips ? "columns.cl" : "march.cl", "taps.cl", strips ? "strips.cl" : "separable.cl"},
      march.work);
  launch.set_border(lines.border, lines.outside);
  if (strips) {
    lay_strips(launch, *strips, march, device.limits());
  } else {
    march.tile.skips_repeats = lines.border == Border::nearest;
    lay_march(launch, march.tile, march.axis, march.reach, device.limits());
    launch.define("FILTERED_PITCH", march.filtered_pitch);
    launch.grid.local_bytes = march.local_bytes;
  }
  launch.define("IS_MAXIMUM", is_maximum ? 1 : 0);
  launch.define("X_FILTERS", march.filters.counts[0]);
  launch.define("Y_FILTERS", march.filters.counts[1]);
  launch.define("TERMS", march.filters.counts[2]);
  launch.define("PARENT", march.filters.parents);
  launch.define("RUN", kRunAlongX);
  describe_filters(launch, march.filters, is_maximum);
  device.submit(launch);
}

}  // namespace voxmill::gpu
