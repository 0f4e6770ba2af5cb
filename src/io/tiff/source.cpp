#include "io/tiff/source.hpp"

#include <algorithm>
#include <utility>

#include "core/copy.hpp"
#include "core/grid.hpp"
#include "core/job.hpp"
#include "io/order.hpp"
#include "io/sequence.hpp"

namespace voxmill::io::tiff {
namespace {

// Many files have strips of a row or two, which are not worth a task each.
constexpr std::int64_t kChunkBytes = 1 << 18;
constexpr std::int64_t kPlainPartBytes = 1 << 20;
constexpr std::int64_t kLongStripPartBytes = 1 << 18;
// Reading past this much costs less than another call to the system.
constexpr std::int64_t kSkippedBytes = 4096;

Shape chunk_of(const Page& page) {
  Shape chunk = page.block;
  if (!page.is_tiled) {
    chunk[kY] *= std::max<std::int64_t>(kChunkBytes / size_of(page.type) / sample_count(chunk), 1);
  }
  return overlap({{}, chunk}, {{}, page.shape}).shape;
}

/// Calls `function` for each block that meets `part` of a page, with the block's number, what is
/// wanted of it, and where that goes in `pixels`.
void each_block(const Page& page, const Box& part, const Buffer& pixels, const auto& function) {
  const Grid blocks(rounded_out(part, page.block, page.shape), page.block);
  for (std::int64_t k = 0; k < blocks.count(); ++k) {
    stop_if_cancelled();
    const Box block = blocks[k];
    const Box wanted = overlap(block, part);
    function(page.block_number(block.start), relative(wanted, block.start),
             pixels.crop(relative(wanted, part.start)));
  }
}

void read_plain(const Page& page, std::int64_t shift, const Box& part, const Buffer& pixels) {
  const std::int64_t pixel_bytes = page.block[kC] * size_of(page.type);
  page.file->read_many([&](const ReadBytes& read) {
    each_block(page, part, pixels, [&](std::int64_t block, const Box& wanted, const Buffer& to) {
      const ReadBytes read_block = [&](std::int64_t offset, std::span<std::byte> bytes) {
        read(page.offsets[block] + shift + offset, bytes);
        if (page.is_swapped) swap_bytes(bytes, page.type);
      };
      Box rows = wanted;
      rows.start[kC] = 0;
      rows.shape[kC] = page.block[kC];
      if ((page.block[kX] - wanted.shape[kX]) * pixel_bytes <= kSkippedBytes) {
        rows.start[kX] = 0;
        rows.shape[kX] = page.block[kX];
        if (rows == wanted && to.is_dense()) {
          return read_block(rows.start[kY] * page.row_bytes(), bytes_of(to));
        }
      }
      const Buffer stored = read_raw(page.type, page.block, rows, read_block);
      copy_samples_serially(stored.crop(relative(wanted, rows.start)), to);
    });
  });
}

}  // namespace

Source::Source(Stack stack) : stack_(std::move(stack)) {
  const auto coded = std::ranges::find(stack_.pages, false, &Page::is_plain);
  if (coded == stack_.pages.end()) return;
  has_long_strips_ = LongStrips::has(**coded);
  if (!has_long_strips_) chunk_ = chunk_of(**coded);
}

Buffer Source::read(const Box& box) const {
  const Page& first = *stack_.pages.front();
  // Channels that lie together are read together; the others stay apart in memory too.
  const std::int64_t together = first.block[kC];
  Box whole = box;
  whole.start[kC] = box.start[kC] / together * together;
  whole.shape[kC] = divide_up(box.end(kC), together) * together - whole.start[kC];
  const Order order = together > 1 ? kAllAxes : Order{kC, kT, kZ, kY, kX};
  const Buffer pixels =
      in_order(allocate_host(first.type, in_order(whole.shape, order)), inverse(order));

  const std::int64_t row_bytes = box.shape[kX] * together * size_of(first.type) + kSkippedBytes;
  std::int64_t rows = chunk_ ? box.shape[kY] : divide_up(kPlainPartBytes, row_bytes);
  // Whole strips need no index.
  if (has_long_strips_ && box.shape[kY] == first.shape[kY] && box.shape[kX] == first.shape[kX]) {
    rows = first.block[kY];
  } else if (has_long_strips_) {
    rows = divide_up(kLongStripPartBytes, first.row_bytes());
  }
  const Grid parts(whole, {1, 1, rows, box.shape[kX], together});
  in_parallel(parts.count(), [&](std::int64_t k) {
    read_part(parts[k], pixels.crop(relative(parts[k], whole.start)));
  });
  return pixels.crop(relative(box, whole.start));
}

void Source::read_part(const Box& part, const Buffer& pixels) const {
  const Page& first = *stack_.pages.front();
  const std::int64_t samples = first.shape[kC];
  const Index position{part.start[kT], part.start[kZ], 0, 0, part.start[kC] / samples};
  const Box in_page = relative(part, {position[kT], position[kZ], 0, 0, position[kC] * samples});
  const std::int64_t plane = stack_.plane_at(position);
  if (plane >= std::ssize(stack_.pages)) {
    return read_plain(first, plane * first.bytes(), in_page, pixels);
  }
  const Page& page = *stack_.pages[plane];
  page.is_plain ? read_plain(page, 0, in_page, pixels) : decode(page, in_page, pixels);
}

void Source::decode(const Page& page, const Box& part, const Buffer& pixels) const {
  std::unique_ptr<Decoder> decoder;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    decoder = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!decoder) decoder = std::make_unique<Decoder>();
  page.file->read_many([&](const ReadBytes& read) {
    each_block(page, part, pixels, [&](std::int64_t block, const Box& wanted, const Buffer& to) {
      const Shape shape = page.stored_shape(block);
      if (wanted.shape == shape && to.is_dense()) return decoder->decode(page, block, read, to);
      if (LongStrips::has(page)) {
        const std::int64_t top = wanted.start[kY];
        if (const auto rows = long_strips_.rows(page, block, read, top, wanted.shape[kY])) {
          return copy_samples_serially(rows->crop(relative(wanted, {0, 0, top, 0, 0})), to);
        }
      }
      const Buffer whole = allocate_host(page.type, shape);
      decoder->decode(page, block, read, whole);
      copy_samples_serially(whole.crop(wanted), to);
    });
  });
  // One that has failed is dropped.
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(decoder));
}

}  // namespace voxmill::io::tiff
