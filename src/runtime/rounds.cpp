#include "runtime/rounds.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/workers.hpp"
#include "core/copy.hpp"
#include "runtime/packing.hpp"

namespace voxmill::runtime {
namespace {

constexpr std::int64_t kSheetSamples = 1 << 14;

Arrays cropped(Arrays layers, const Box& box) {
  for (Buffer& layer : layers) layer = layer.crop(box);
  return layers;
}

Grid sheets_of(const Shape& block) { return {{{}, block}, leading_part(block, kSheetSamples)}; }

// Whether that changed the row.
bool replace(Buffer& row, Buffer other) {
  const bool differs =
      row.bytes() != other.bytes() || std::memcmp(row.address(), other.address(), row.bytes()) != 0;
  if (differs) row = std::move(other);
  return differs;
}

}  // namespace

Rounds::Rounds(const Node& node, const Box& domain, const Shape& block)
    : Blocks(node, domain, block), steps_(MakeRoundwise::call(*pattern_, type_, grid_)) {}

// The layers, packed and not.
std::int64_t Rounds::bytes_to_begin() const {
  std::int64_t bytes = 0;
  for (const Roundwise::Layer& layer : terms().layers)
    bytes += 2 * std::int64_t{size_of(layer.type)};
  return bytes * sample_count(block_shape());
}

// The window, the old rows, and either the operator's own memory or the new rows and a copy.
std::int64_t Rounds::bytes_to_advance() const {
  Shape window = block_shape();
  for (const Axis axis : kAllAxes)
    window[axis] = std::min(window[axis] + 2 * terms().rim[axis], grid_.box().shape[axis]);
  double all = 0;
  double changing = 0;
  for (const auto& [type, changes] : terms().layers) {
    all += size_of(type);
    changing += changes ? size_of(type) : 0;
  }
  return static_cast<std::int64_t>((2 * all + std::max(terms().scratch, 2 * changing)) *
                                   static_cast<double>(sample_count(window)));
}

Box Rounds::window_of(std::int64_t block) const {
  Box box = box_of(block);
  for (const Axis axis : kAllAxes) {
    box.start[axis] -= terms().rim[axis];
    box.shape[axis] += 2 * terms().rim[axis];
  }
  return overlap(box, grid_.box());
}

std::vector<std::int64_t> Rounds::near(std::int64_t block) const {
  std::vector<std::int64_t> blocks = parts_meeting(grid_, window_of(block));
  for (std::int64_t& other : blocks) other += block - block % in_a_frame();
  std::erase(blocks, block);
  return blocks;
}

std::size_t Rounds::rim_number(std::int64_t giver, std::int64_t taker) const {
  const std::vector<std::int64_t> takers = near(giver);
  return std::ranges::lower_bound(takers, taker) - takers.begin();
}

Arrays Rounds::layers_for(const Shape& shape) const {
  Arrays layers;
  for (const Roundwise::Layer& layer : terms().layers)
    layers.push_back(allocate_host(layer.type, shape));
  return layers;
}

Buffer Rounds::rim_for(std::int64_t taker, std::int64_t block, const Arrays& layers,
                       const Index& origin) const {
  return pack(cropped(layers, relative(overlap(box_of(block), window_of(taker)), origin)));
}

Rounds::State Rounds::begin(std::int64_t block, Arrays loaded) const {
  const cpu::ExactFloats exact;
  for (Buffer& samples : loaded) samples = make_dense(samples);
  const Arrays layers = steps_->begin(box_of(block), std::move(loaded));
  State state;
  for (const Buffer& layer : layers) state.layers.push_back(pack({&layer, 1}));
  for (const std::int64_t taker : near(block))
    state.rims.push_back(rim_for(taker, block, layers, box_of(block).start));
  return state;
}

std::vector<std::int64_t> Rounds::advance(std::int64_t block, Turn turn, const Arrays& given,
                                          State& state) const {
  const cpu::ExactFloats exact;
  const Box box = window_of(block);
  const Roundwise::Window window{box, relative(box_of(block), box.start), layers_for(box.shape),
                                 turn.phase, turn.is_first};
  const Arrays own = cropped(window.layers, window.block);
  const std::vector<std::int64_t> others = near(block);
  for (std::size_t k = 0; k < own.size(); ++k) unpack(state.layers.at(k), {&own[k], 1});
  for (std::size_t k = 0; k < others.size(); ++k)
    unpack(given.at(k),
           cropped(window.layers, relative(overlap(box_of(others[k]), box), box.start)));

  steps_->advance(window);

  bool has_changed = false;
  for (std::size_t k = 0; k < own.size(); ++k) {
    if (terms().layers[k].changes) has_changed |= replace(state.layers[k], pack({&own[k], 1}));
  }
  std::vector<std::int64_t> woken;
  if (!has_changed) return woken;
  if (terms().in_step) woken.push_back(block);
  for (std::size_t k = 0; k < others.size(); ++k) {
    if (replace(state.rims.at(k), rim_for(others[k], block, window.layers, box.start)))
      woken.push_back(others[k]);
  }
  return woken;
}

Arrays Rounds::finish(std::int64_t block, const Arrays& layers) const {
  const cpu::ExactFloats exact;
  const Box box = box_of(block);
  Arrays samples = layers_for(box.shape);
  for (std::size_t k = 0; k < samples.size(); ++k) unpack(layers.at(k), {&samples[k], 1});
  const Buffer result = steps_->serve(box, std::move(samples));
  const Grid grid = sheets_of(box.shape);
  Arrays sheets;
  for (std::int64_t k = 0; k < grid.count(); ++k)
    sheets.push_back(pack(Arrays{result.crop(grid[k])}));
  return sheets;
}

void Rounds::serve(std::int64_t block, const std::function<Buffer(std::size_t)>& sheets,
                   const Index& start, const Buffer& room) const {
  const Grid grid = sheets_of(box_of(block).shape);
  const Box box{start, room.shape};
  for (const std::int64_t k : parts_meeting(grid, box)) {
    const Box part = overlap(grid[k], box);
    const Buffer target = room.crop(relative(part, start));
    const Buffer sheet = part == grid[k] ? target : allocate_host(type_, grid[k].shape);
    unpack(sheets(k), {&sheet, 1});
    if (part != grid[k]) copy_samples_serially(sheet.crop(relative(part, grid[k].start)), target);
  }
}

}  // namespace voxmill::runtime
