#include "voxmill/core/buffer.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <limits>

#include "core/job.hpp"
#include "core/os.hpp"
#include "core/pool.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill {
namespace {

// Below this the C library's heap is quicker than asking the system for pages.
constexpr std::size_t kSmallBytes = std::size_t{1} << 18;
// The heap holds on to freed blocks, which would be resident beside the pages of a whole budget.
constexpr std::size_t kSlightHeap = std::size_t{4} << 20;
std::atomic<std::size_t> freed_to_heap;

constexpr std::size_t kAlignment = 64;

// glibc's `aligned_alloc` cannot reuse a freed block for another of its size, so its heap grows.
// The byte before the block tells where the allocation starts.
void* acquire_small(std::size_t bytes) {
  auto* const start = static_cast<std::uint8_t*>(std::malloc(bytes + kAlignment));
  if (start == nullptr) return nullptr;
  const std::size_t skipped = kAlignment - reinterpret_cast<std::uintptr_t>(start) % kAlignment;
  start[skipped - 1] = static_cast<std::uint8_t>(skipped);
  return start + skipped;
}

void* acquire_host(std::size_t bytes) {
  if (bytes < kSmallBytes) return acquire_small(bytes);
  const bool has_budget = Job::current() != nullptr && Job::current()->memory;
  if (has_budget && freed_to_heap > kSlightHeap) {
    freed_to_heap = 0;
    os::shrink_heap();
  }
  return os::map_pages(bytes);
}

void release_host(void* block, std::size_t bytes) {
  if (bytes >= kSmallBytes) return os::unmap_pages(block, bytes);
  freed_to_heap += bytes;
  auto* const first = static_cast<std::uint8_t*>(block);
  std::free(first - first[-1]);
}

}  // namespace

std::string to_text(Place place) {
  return place.is_host() ? "cpu" : fmt::format("{}:{}", name_of(place.backend), place.number);
}

Index dense_strides(const Shape& shape) {
  Index strides{};
  strides[kC] = 1;
  for (int axis = kC; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

bool Buffer::is_dense() const {
  const Index dense = dense_strides(shape);
  for (const Axis axis : kAllAxes) {
    if (shape[axis] > 1 && strides[axis] != dense[axis]) return false;
  }
  return true;
}

Buffer Buffer::crop(const Box& box) const {
  Buffer part = *this;
  part.shape = box.shape;
  for (const Axis axis : kAllAxes) part.offset += box.start[axis] * strides[axis];
  return part;
}

std::int64_t checked_bytes(PixelType type, const Shape& shape) {
  std::int64_t bytes = size_of(type);
  for (const std::int64_t length : shape) {
    if (__builtin_mul_overflow(bytes, length, &bytes)) {
      throw MemoryError(fmt::format("an image of {} samples is more than any memory holds",
                                    fmt::join(shape, "x")));
    }
  }
  return bytes;
}

Buffer allocate_host(PixelType type, const Shape& shape) {
  static Pool* const pool = new Pool("the host", os::physical_memory(), os::free_memory() / 8,
                                     acquire_host, release_host);
  return {pool->allocate(checked_bytes(type, shape)), {}, type, shape, dense_strides(shape)};
}

}  // namespace voxmill
