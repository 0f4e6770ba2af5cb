#include "backends/cpu/basins.hpp"

#include <atomic>
#include <bit>
#include <cstring>
#include <numeric>

#include "backends/cpu/loading.hpp"
#include "backends/shared/blanks.hpp"

namespace voxmill::cpu {
namespace {

using std::int64_t;
using std::uint32_t;

Grid parts_of(const Box& box) { return {box, leading_part(box.shape, 1 << 19)}; }

/// Follows the arrows from each place to a known label, and leaves it all along the path. Threads
/// that meet on a path write the same.
template <class Label>
void follow(const Terrain& terrain, int64_t first, int64_t count, Label* labels) {
  std::uint8_t* const arrows = terrain.arrows;
  const int64_t* const ways = terrain.ways.data();
  const auto arrow_at = [arrows](int64_t place) {
    return std::atomic_ref(arrows[place]).load(std::memory_order_acquire);
  };
  for (int64_t group = first; group < first + count; group += 64) {
    std::uint64_t due = 0;
    for (int64_t word = 0; word < 8; ++word) {
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, arrows + group + 8 * word, 8);
      // Gathers a bit for each byte that is not zero; no arrow reaches 128.
      due |=
          ((bytes + 0x7f7f7f7f7f7f7f7f) & 0x8080808080808080) * 0x2040810204081 >> 56 << 8 * word;
    }
    for (; due != 0; due &= due - 1) {
      int64_t place = group + std::countr_zero(due);
      int64_t end = place;
      while (const int arrow = arrow_at(end)) end += ways[arrow - 1];
      const Label label = std::atomic_ref(labels[end]).load(std::memory_order_relaxed);
      while (const int arrow = arrow_at(place)) {
        std::atomic_ref(labels[place]).store(label, std::memory_order_relaxed);
        std::atomic_ref(arrows[place]).store(0, std::memory_order_release);
        place += ways[arrow - 1];
      }
    }
  }
}

}  // namespace

Basins::Basins(const pattern::Drainage& drainage, PixelType type, const Shape& shape,
               int64_t threads)
    : lattice_(shape, drainage.frame),
      threads_(threads),
      kernels_(find_slopes(drainage.type)),
      ways_(ways_in(lattice_, drainage)),
      faces_(drainage.ways()),
      levels_(allocate_host(drainage.type, {1, 1, 1, lattice_.count + kGroup, 1})),
      labels_(allocate_host(type, levels_.shape)),
      steps_(allocate_host(PixelType::uint32, levels_.shape)) {
  faces_.resize(drainage.faces());
  const int size = size_of(drainage.type);
  each_blank(lattice_, [&](int64_t first, int64_t count) {
    std::memset(levels_.data<std::byte>() + first * size, 0xff, count * size);
    std::fill_n(steps_.data<uint32_t>() + first, count, kBarred);
  });
}

Terrain Basins::terrain() const {
  return {levels_.data<std::byte>(),
          steps_.data<uint32_t>(),
          labels_.data<std::byte>(),
          labels_.type,
          static_cast<std::uint8_t*>(arrows_.memory.get()),
          ways_,
          faces_};
}

int64_t Basins::place_of(const Index& position) const {
  return std::inner_product(position.begin(), position.end(), lattice_.strides.begin(),
                            lattice_.margin);
}

void Basins::each_stretch(const Grid& parts, const Visit& visit) const {
  share(parts.count(), threads_, [&](Tasks& tasks) {
    while (const auto task = tasks.next()) {
      const Box part = parts[*task];
      each_row(part, [&](const Row& row) {
        const Index position{row[kT], row[kZ], row[kY], part.start[kX], 0};
        visit(*task, position, place_of(position), part.shape[kX]);
      });
    }
  });
}

void Basins::load(const Hook& hook, const Box& domain) {
  const Terrain all = terrain();
  const int level_size = size_of(levels_.type);
  each_loaded(hook, domain, threads_, [&](const Index& at, int64_t count, const Interpreter& load) {
    const int64_t first = place_of(at);
    kernels_.begin(all, first, count, load.output(0), load.output(1));
    if (at[kX] + count < lattice_.shape[kX] || at[kX] + count == lattice_.padded[kX]) return;
    std::memset(all.levels + (first + count) * level_size, 0xff, level_size);
    all.steps[first + count] = kBarred;
  });
}

void Basins::count_steps(const Box& block) {
  const Terrain all = terrain();
  const Grid parts = parts_of({{}, lattice_.shape});
  each_stretch(parts, [&](int64_t /*part*/, const Index& /*at*/, int64_t first, int64_t count) {
    kernels_.find_exits(all, first, count);
  });
  std::vector<std::vector<uint32_t>> shores(parts.count());
  each_stretch(parts, [&](int64_t part, const Index& /*at*/, int64_t first, int64_t count) {
    kernels_.find_shores(all, first, count, shores[part]);
  });

  std::vector<uint32_t> sources;
  for (const Axis axis : kAllAxes) {
    for (const int64_t side : {block.start[axis] - 1, block.end(axis)}) {
      if (side < 0 || side == lattice_.shape[axis]) continue;
      Box rim{{}, lattice_.shape};
      rim.shape[axis] = 1;
      each_index(rim.shape, [&](Index position) {
        position[axis] = side;
        const int64_t place = place_of(position);
        if (all.steps[place] >= kShore && all.steps[place] != kUnreached) sources.push_back(place);
      });
    }
  }
  for (std::vector<uint32_t>& found : shores) {
    for (const uint32_t place : found) all.steps[place] = kShore;
    sources.insert(sources.end(), found.begin(), found.end());
    found = {};
  }
  spread_steps(all.steps, ways_, std::move(sources), threads_);
}

void Basins::drain(const Box& block, const Index& origin) {
  arrows_ = allocate_host(PixelType::uint8, levels_.shape);
  std::memset(arrows_.address(), 0, arrows_.bytes());
  const Terrain all = terrain();
  const Grid parts = parts_of(block);
  each_stretch(parts, [&](int64_t /*part*/, Index at, int64_t first, int64_t count) {
    for (const Axis axis : kAllAxes) at[axis] += origin[axis];
    kernels_.aim(all, first, count, at);
  });
  const int size = size_of(labels_.type);
  const auto follow_all = [&]<class Label>(Label* labels) {
    each_stretch(parts, [&](int64_t /*part*/, const Index& /*at*/, int64_t first, int64_t count) {
      follow(all, first, count, labels);
    });
  };
  if (size == 1) follow_all(labels_.data<std::uint8_t>());
  if (size == 2) follow_all(labels_.data<std::uint16_t>());
  if (size == 4) follow_all(labels_.data<uint32_t>());
  if (size == 8) follow_all(labels_.data<std::uint64_t>());
}

}  // namespace voxmill::cpu
