// Ranks of small windows (kernels/network.cl).
#include <fmt/format.h>

#include <algorithm>

#include "backends/gpu/layouts.hpp"
#include "backends/gpu/packed_keys.hpp"
#include "backends/gpu/rank/methods.hpp"
#include "backends/shared/network.hpp"
#include "backends/shared/recent.hpp"

namespace voxmill::gpu {
namespace {

// Past these, values spill from the registers, or the kernel takes seconds to compile.
constexpr std::int64_t kMostWindowWords = 150;
constexpr std::int64_t kMostHeldWords = 176;
constexpr std::int64_t kMostSteps = 4096;
constexpr int kThreads = 256;

struct Code {
  std::string text;
  std::int64_t group_z = 1;
  std::int64_t group_y = 1;
  std::int64_t held_words = 0;
};

std::string text_of(const Network& network, Axis planes) {
  using Kind = Network::Step::Kind;
  std::string text;
  for (std::size_t k = 0; k < network.steps.size(); ++k) {
    const auto [kind, a, b] = network.steps[k];
    if (kind == Kind::key) {
      const Index& at = network.keys[a];
      text += fmt::format("KEY(v{},{},{},{})", k, at[planes], at[kY], at[kX]);
    } else if (kind == Kind::result) {
      text +=
          fmt::format("RESULT(v{},{},{})", a, network.results[b][planes], network.results[b][kY]);
    } else {
      text += fmt::format("{}(v{},v{},v{})", kind == Kind::lower ? "LOWER" : "HIGHER", k, a, b);
    }
    text += "\\\n";
  }
  return text;
}

// The network for the largest group of outputs that fits, up to `group`.
Code code_for(const Members& members, std::int64_t rank, Shape group, Axis planes,
              std::int64_t words) {
  for (;; group[group[kY] >= group[planes] ? kY : planes] /= 2) {
    const Network network(members, rank, group);
    const std::int64_t held = network.most_held() * words;
    if ((held <= kMostHeldWords && std::ssize(network.steps) <= kMostSteps) || group == kOneSample)
      return {text_of(network, planes), group[planes], group[kY], held};
  }
}

struct Tile {
  std::int64_t width = 0;
  std::int64_t rows = 0;
  std::int64_t planes = 0;
  /// The rows that a thread fetches at once.
  std::int64_t fetched = 0;
  /// Of local memory; none if nothing is staged.
  std::int64_t cells = 0;
};

// A flat tile's rows with their halo take a thread for each sample. No tile is staged that would
// take more loads than its windows do.
Tile tile_for(const Members& members, Axis planes, std::int64_t channels, std::int64_t most_cells) {
  constexpr std::int64_t kMostFetched = 20;
  const Shape& window = members.shape;
  Tile tile = window[planes] > 1 ? Tile{32, 8, 8} : Tile{kThreads - 32, 16, 1};
  while (tile.planes > 0) {
    const std::int64_t tall = tile.rows + window[kY] - 1;
    const std::int64_t batches = divide_up(tall, kMostFetched);
    tile.fetched = divide_up(tall, batches);
    tile.cells = (tile.width + (window[kX] - 1) * channels) * batches * tile.fetched *
                 (tile.planes + window[planes] - 1);
    if (tile.cells <= std::min(most_cells, members.count * tile.width * tile.rows * tile.planes))
      return tile;
    if (tile.width > 32) {
      tile.width -= 32;
    } else {
      tile.planes /= 2;
    }
  }
  return {.width = 64, .rows = 4, .planes = 1, .fetched = 1};
}

Shape largest_group(const Shape& window, Axis planes, const Tile& tile) {
  Shape group = kOneSample;
  if (tile.cells == 0) return group;
  if (window[kY] > 1) group[kY] = window[planes] > 1 ? 4 : 8;
  if (window[planes] > 1)
    group[planes] = std::min<std::int64_t>(window[kY] > 1 ? 2 : 8, tile.planes);
  return group;
}

}  // namespace

bool rank_by_network(GpuDevice& device, const Pass& pass, const pattern::Rank& rank,
                     const Members& members) {
  const PixelType work = key_word(rank.type);
  const std::int64_t words = size_of(work) / 4;
  const Shape& window = members.shape;
  if (members.count * words > kMostWindowWords || (rank.radius[kT] > 0 && rank.radius[kZ] > 0))
    return false;
  const Axis planes = rank.radius[kT] > 0 ? kT : kZ;
  const std::int64_t channels = column_channels(pass.output.shape);
  const Tile tile =
      tile_for(members, planes, channels, device.limits().local_bytes / size_of(work));
  const Shape group = largest_group(window, planes, tile);
  const auto code = recent([&] { return code_for(members, rank.rank, group, planes, words); },
                           members, rank.rank, group, words);

  Launch launch(pass, {"columns.cl", "packed_keys.cl", "network.cl"}, work);
  launch.set_border(rank.border, rank.outside);
  const std::int64_t volumes = lay_columns(launch, planes, channels, tile.fetched);
  const int pack = keys_in_word(rank.type);
  const std::int64_t tiles_x = divide_up(pass.output.shape[kX] * channels, tile.width);
  const std::int64_t tiles_y = divide_up(pass.output.shape[kY], pack * tile.rows);
  const std::int64_t tiles_z = divide_up(pass.output.shape[planes], tile.planes);
  launch.define("IS_STAGED", tile.cells > 0 ? 1 : 0);
  launch.define("PACK", pack);
  launch.define("TILE_X", tile.width);
  launch.define("ROWS", tile.rows);
  launch.define("PLANES", tile.planes);
  launch.define("SIZE_Z", window[planes]);
  launch.define("SIZE_Y", window[kY]);
  launch.define("SIZE_X", window[kX]);
  launch.define("GROUP_Z", code->group_z);
  launch.define("GROUP_Y", code->group_y);
  launch.define_code("NETWORK", code->text);
  launch.number("first_z", members.first[planes]);
  launch.number("first_y", members.first[kY]);
  launch.number("first_x", members.first[kX]);
  launch.number("tiles_x", tiles_x);
  launch.number("tiles_y", tiles_y);
  launch.number("tiles_z", tiles_z);
  const std::int64_t registers = std::max(code->held_words, pack * words * tile.fetched) + 28;
  launch.grid = {
      tiles_x * tiles_y * tiles_z * volumes, kThreads, static_cast<int>(tile.cells * size_of(work)),
      static_cast<int>(std::max<std::int64_t>(kRegistersPerUnit / kThreads / registers, 1))};
  device.submit(launch);
  return true;
}

}  // namespace voxmill::gpu
