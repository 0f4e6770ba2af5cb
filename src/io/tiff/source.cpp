#include "io/tiff/source.hpp"

#include <algorithm>
#include <utility>

#include "core/copy.hpp"
#include "core/grid.hpp"
#include "core/job.hpp"
#include "io/order.hpp"
#include "io/sequence.hpp"
#include "io/tiff/decode.hpp"

namespace voxmill::io::tiff {
namespace {

// Many files have strips of a row or two, which are not worth a task each.
constexpr std::int64_t kChunkBytes = 1 << 18;
constexpr std::int64_t kPlainPartBytes = 1 << 20;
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

}  // namespace

Source::Source(std::shared_ptr<const os::InputFile> file, Stack stack, std::vector<Page> pages,
               bool is_swapped)
    : file_(std::move(file)),
      stack_(std::move(stack)),
      pages_(std::move(pages)),
      is_swapped_(is_swapped) {
  const auto coded = std::ranges::find(pages_, false, &Page::is_plain);
  if (coded != pages_.end()) chunk_ = chunk_of(*coded);
}

Buffer Source::read(const Box& box) const {
  const Page& first = pages_.front();
  // Channels that lie together are read together; the others stay apart in memory too.
  const std::int64_t together = first.block[kC];
  Box whole = box;
  whole.start[kC] = box.start[kC] / together * together;
  whole.shape[kC] = divide_up(box.end(kC), together) * together - whole.start[kC];
  const Order order = together > 1 ? kAllAxes : Order{kC, kT, kZ, kY, kX};
  const Buffer pixels =
      in_order(allocate_host(first.type, in_order(whole.shape, order)), inverse(order));

  const std::int64_t row_bytes = box.shape[kX] * together * size_of(first.type) + kSkippedBytes;
  const std::int64_t rows = chunk_ ? box.shape[kY] : divide_up(kPlainPartBytes, row_bytes);
  const Grid parts(whole, {1, 1, rows, box.shape[kX], together});
  in_parallel(parts.count(), [&](std::int64_t k) {
    read_part(parts[k], pixels.crop(relative(parts[k], whole.start)));
  });
  return pixels.crop(relative(box, whole.start));
}

void Source::read_part(const Box& part, const Buffer& pixels) const {
  const std::int64_t samples = pages_.front().shape[kC];
  const Index position{part.start[kT], part.start[kZ], 0, 0, part.start[kC] / samples};
  const Box in_page = relative(part, {position[kT], position[kZ], 0, 0, position[kC] * samples});
  const std::int64_t plane = stack_.plane_at(position);
  if (plane >= std::ssize(pages_)) {
    return read_plain(pages_.front(), plane * pages_.front().bytes(), in_page, pixels);
  }
  const Page& page = pages_[plane];
  page.is_plain() ? read_plain(page, 0, in_page, pixels) : decode(page, in_page, pixels);
}

void Source::read_plain(const Page& page, std::int64_t shift, const Box& part,
                        const Buffer& pixels) const {
  const std::int64_t pixel_bytes = page.block[kC] * size_of(page.type);
  file_->read_many([&](const ReadBytes& read) {
    each_block(page, part, pixels, [&](std::int64_t block, const Box& wanted, const Buffer& to) {
      const ReadBytes read_block = [&](std::int64_t offset, std::span<std::byte> bytes) {
        read(page.plain_offsets[block] + shift + offset, bytes);
        if (is_swapped_) swap_bytes(bytes, page.type);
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

void Source::decode(const Page& page, const Box& part, const Buffer& pixels) const {
  std::unique_ptr<Handle> handle;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    handle = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!handle) handle = std::make_unique<Handle>(*file_);
  each_block(page, part, pixels, [&](std::int64_t block, const Box& wanted, const Buffer& to) {
    copy_samples_serially(decode_block(*handle, page, block).crop(wanted), to);
  });
  // One that has failed is dropped.
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(handle));
}

}  // namespace voxmill::io::tiff
