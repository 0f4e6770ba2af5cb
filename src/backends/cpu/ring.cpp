#include "backends/cpu/ring.hpp"

#include <optional>
#include <utility>

#include "backends/cpu/source.hpp"

namespace voxmill::cpu {

Ring::Ring(const Line& line, std::int64_t slab_bytes)
    : line_(line),
      slab_bytes_(slab_bytes),
      memory_((line.slabs() + (line.border == Border::constant ? 1 : 0)) * slab_bytes) {}

void Ring::start(std::int64_t first, std::int64_t count) {
  if (first == first_ && count == count_) return;
  first_ = first;
  count_ = count;
  slabs_.clear();
  fills_.clear();
  const std::int64_t capacity = line_.slabs();
  // The positions under a window are consecutive, so their remainders differ; only those that wrap
  // round are not, and they go by their place in the slide.
  const bool by_place = line_.border == Border::wrap && capacity < line_.length;
  std::vector<std::optional<std::int64_t>> held(capacity + 1);
  for (std::int64_t place = 0; place < count + 2 * line_.reach; ++place) {
    const std::int64_t position = fold(first - line_.reach + place, line_.length, line_.border);
    const std::int64_t slot = position < 0 ? capacity : (by_place ? place : position) % capacity;
    slabs_.push_back(memory_.data() + slot * slab_bytes_);
    if (std::exchange(held[slot], position) != position) fills_.push_back({position, place});
  }
}

}  // namespace voxmill::cpu
