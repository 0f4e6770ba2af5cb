#include "runtime/store.hpp"

#include <algorithm>

#include "core/copy.hpp"
#include "core/grid.hpp"
#include "core/raw.hpp"
#include "runtime/budget.hpp"

namespace voxmill::runtime {

void Store::settle() {
  const std::lock_guard lock(mutex_);
  if (pixels_ || file_) return;
  if (Claim room = claim({}, checked_bytes(type_, box_.shape))) {
    pixels_ = holding(allocate_host(type_, box_.shape), std::move(room));
  } else {
    file_ = std::make_unique<os::ScratchFile>();
  }
}

std::optional<Buffer> Store::memory() {
  settle();
  return pixels_;
}

Buffer Store::read(const Box& box) const {
  if (const Box held = overlap(box, box_); held != box) {
    Buffer pixels = allocate_host(type_, box.shape);
    std::ranges::fill(bytes_of(pixels), std::byte{});
    if (sample_count(held.shape) > 0)
      copy_samples(read(held), pixels.crop(relative(held, box.start)));
    return pixels;
  }
  const Box part = relative(box, box_.start);
  if (pixels_) return pixels_->crop(part);
  return read_raw(type_, box_.shape, part, [&](std::int64_t offset, std::span<std::byte> bytes) {
    file_->read(offset, bytes);
  });
}

void Store::write(const Box& box, const Buffer& pixels) {
  settle();
  const Box part = relative(box, box_.start);
  if (pixels_) return copy_samples(pixels, pixels_->crop(part));
  write_raw(box_.shape, part, pixels, [&](std::int64_t offset, std::span<const std::byte> bytes) {
    file_->write(offset, bytes);
  });
}

}  // namespace voxmill::runtime
