// A global operator on a frame that is too large for one pass, as four steps on the host over a
// grid of blocks. Each step depends on its arguments alone, so it may run on any thread or machine.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/by_kind.hpp"
#include "core/grid.hpp"
#include "voxmill/core/buffer.hpp"
#include "voxmill/graph/operators/global.hpp"

namespace voxmill {

/// What one step passes to another: rows of bytes, whose meaning is the operator's own.
using Arrays = std::vector<Buffer>;

template <class T>
Buffer array_for(std::int64_t count) {
  return allocate_host(PixelType::uint8, {1, 1, 1, count * std::int64_t{sizeof(T)}, 1});
}

template <class T>
std::span<T> items_in(const Buffer& array) {
  return {array.data<T>(), static_cast<std::size_t>(array.bytes()) / sizeof(T)};
}

template <class T>
Buffer array_of(const std::vector<T>& items) {
  Buffer array = array_for<T>(std::ssize(items));
  std::copy(items.begin(), items.end(), array.data<T>());
  return array;
}

/// Blocks are numbered as in the grid, which covers one frame from position zero.
class Blockwise {
 public:
  using Fetch = std::function<Arrays(std::int64_t block)>;

  virtual ~Blockwise() = default;

  /// All that later steps need of a block, made from the load program's values there.
  virtual Arrays digest(std::int64_t block, const Buffer& samples) const = 0;
  /// The little that the merge needs of a block, from its digest and those of `earlier_neighbours`.
  virtual Arrays summarise(std::int64_t block, const Fetch& digests) const = 0;
  /// From the summaries of all blocks, a *patch* for each.
  virtual std::vector<Arrays> merge(std::vector<Arrays> summaries) const = 0;
  /// Fills `output`, which has any strides, with the result from `start` of the block on.
  virtual void serve(std::int64_t block, const Arrays& digest, const Arrays& patch,
                     const Index& start, const Buffer& output) const = 0;
};

/// Its arguments are the result's type and the grid. The operator outlives what it gives.
using MakeBlockwise =
    ByKind<Blockwise, pattern::Operator, std::unique_ptr<Blockwise>, PixelType, const Grid&>;

/// `box` with one more sample on each side.
inline Box with_rim(Box box) {
  for (const Axis axis : kAllAxes) {
    box.start[axis] -= 1;
    box.shape[axis] += 2;
  }
  return box;
}

/// The numbers of the parts of `grid` that meet `box`, in rising order.
inline std::vector<std::int64_t> parts_meeting(const Grid& grid, const Box& box) {
  const Box inside = relative(overlap(box, grid.box()), grid.box().start);
  if (sample_count(inside.shape) == 0) return {};
  const Shape part = grid[0].shape;
  std::vector<std::int64_t> numbers{0};
  for (const Axis axis : kAllAxes) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t number : numbers) {
      for (std::int64_t k = inside.start[axis] / part[axis]; k * part[axis] < inside.end(axis); ++k)
        longer.push_back(number * divide_up(grid.box().shape[axis], part[axis]) + k);
    }
    numbers = std::move(longer);
  }
  return numbers;
}

/// The blocks before `block` that touch it, if only at a corner.
inline std::vector<std::int64_t> earlier_neighbours(const Grid& grid, std::int64_t block) {
  std::vector<std::int64_t> numbers = parts_meeting(grid, with_rim(grid[block]));
  std::erase_if(numbers, [block](std::int64_t number) { return number >= block; });
  return numbers;
}

}  // namespace voxmill
