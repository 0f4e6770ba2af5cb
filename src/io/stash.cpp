#include "io/stash.hpp"

#include <bit>
#include <utility>

#include "runtime/budget.hpp"

namespace voxmill::io {
namespace {

/// Few lengths, so that a gap soon finds a piece that fits it.
std::int64_t room_for(const Buffer& pixels) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(pixels.bytes())));
}

}  // namespace

Stash::Ticket Stash::put(Buffer pixels) {
  if (runtime::Claim room = runtime::claim({}, pixels.bytes())) {
    return {runtime::holding(std::move(pixels), std::move(room))};
  }
  std::unique_lock lock(mutex_);
  os::ScratchFile& file = file_ ? *file_ : file_.emplace();
  const auto gap = gaps_.extract(room_for(pixels));
  const std::int64_t offset = gap ? gap.mapped() : std::exchange(end_, end_ + room_for(pixels));
  lock.unlock();
  file.write(offset, bytes_of(pixels));
  pixels.memory.reset();
  return {pixels, offset};
}

Buffer Stash::take(Ticket ticket) {
  if (ticket.pixels.memory) return std::move(ticket.pixels);
  Buffer pixels = allocate_host(ticket.pixels.type, ticket.pixels.shape);
  file_.value().read(ticket.offset, bytes_of(pixels));
  const std::lock_guard lock(mutex_);
  gaps_.emplace(room_for(pixels), ticket.offset);
  return pixels;
}

}  // namespace voxmill::io
