#include "io/tiff/decode.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/grid.hpp"
#include "io/codecs.hpp"
#include "io/format.hpp"
#include "io/tiff/handle.hpp"
#include "io/tiff/samples.hpp"

namespace voxmill::io::tiff {
namespace {

constexpr std::int64_t kLongStripBytes = 2 << 20;

[[noreturn]] void damaged(const Page& page, std::int64_t block) {
  bad_file(page.file->path(), fmt::format("is damaged: {} is invalid", page.block_name(block)));
}

Buffer read_packed(const ReadBytes& read, std::int64_t offset, std::int64_t size) {
  Buffer packed = allocate_bytes(size + kLzwSlack);
  std::memset(packed.address() + size, 0, kLzwSlack);
  packed.shape[kX] = size;
  read(offset, bytes_of(packed));
  return packed;
}

/// libtiff stops when a block is full, without a look at the checksum, so it gives wrong pixels for
/// much damaged deflate data. It is also slower.
bool is_decoded_here(const Page& page) {
  return !page.is_bit_reversed &&
         (page.is_deflated() || page.compression == COMPRESSION_NONE ||
          page.compression == COMPRESSION_LZW || page.compression == COMPRESSION_ZSTD);
}

/// Returns how many bytes it made, or -1 for damage.
std::int64_t expand(int compression, std::span<std::byte> packed, std::span<std::byte> plain) {
  if (compression == COMPRESSION_LZW) return decode_lzw(packed, plain);
  return (compression == COMPRESSION_ZSTD ? unpack_zstd : unpack_deflate)(packed, plain);
}

/// False if the block is left to libtiff.
bool decode_here(const Page& page, std::int64_t block, const ReadBytes& read,
                 std::span<std::byte> rows) {
  if (!is_decoded_here(page)) return false;
  if (page.compression == COMPRESSION_NONE) {
    read(page.offsets[block], rows);
  } else {
    const Buffer packed = read_packed(read, page.offsets[block], page.sizes[block]);
    if (page.compression == COMPRESSION_LZW && is_old_lzw(packed.address())) return false;
    if (expand(page.compression, bytes_of(packed), rows) != std::ssize(rows)) {
      // Some writers pad the last strip.
      const std::int64_t padded = page.stored_bytes(page.block[kY]);
      if (padded == std::ssize(rows)) damaged(page, block);
      const Buffer room = allocate_bytes(padded);
      if (expand(page.compression, bytes_of(packed), bytes_of(room)) < std::ssize(rows)) {
        damaged(page, block);
      }
      std::memcpy(rows.data(), room.address(), rows.size());
    }
  }
  restore_rows(page, rows);
  return true;
}

}  // namespace

bool LongStrips::has(const Page& page) {
  return page.compression == COMPRESSION_LZW && !page.is_tiled && is_decoded_here(page) &&
         page.has_final_samples() && page.stored_bytes(page.block[kY]) >= kLongStripBytes;
}

std::optional<Buffer> LongStrips::rows(const Page& page, std::int64_t strip, const ReadBytes& read,
                                       std::int64_t top, std::int64_t count) {
  std::unique_lock lock(mutex_);
  Known& known = known_[{&page, strip}];
  lock.unlock();
  const std::vector<Restart>& restarts = known.restarts;
  if (const std::lock_guard indexing(known.mutex); !known.is_indexed) {
    known.restarts = index_lzw(read, page.offsets[strip], page.sizes[strip]);
    known.is_indexed = true;
  }
  if (restarts.empty()) return std::nullopt;

  const std::int64_t start = top * page.row_bytes();
  const std::int64_t end = start + count * page.row_bytes();
  const auto last = std::ranges::lower_bound(restarts, end, {}, &Restart::bytes);
  if (last == restarts.end()) damaged(page, strip);
  const Restart first = *std::prev(std::ranges::upper_bound(restarts, start, {}, &Restart::bytes));
  const Buffer packed = read_packed(read, page.offsets[strip] + first.bit / 8,
                                    divide_up(last->bit, 8) - first.bit / 8);
  const Buffer plain = allocate_bytes(end - first.bytes);
  if (decode_lzw(bytes_of(packed), bytes_of(plain), first.bit % 8) != plain.bytes())
    damaged(page, strip);
  Buffer pixels = allocate_host(page.type, {1, 1, count, page.block[kX], page.block[kC]});
  std::memcpy(pixels.address(), plain.address() + (start - first.bytes), pixels.bytes());
  restore_rows(page, bytes_of(pixels));
  return pixels;
}

Decoder::Decoder() = default;
Decoder::~Decoder() = default;

void Decoder::decode(const Page& page, std::int64_t block, const ReadBytes& read,
                     const Buffer& pixels) {
  if (page.sizes[block] == 0) {
    std::memset(pixels.address(), 0, pixels.bytes());
    return;
  }
  if (page.is_jpeg2000()) {
    const Buffer packed = read_packed(read, page.offsets[block], page.sizes[block]);
    if (!decode_jpeg2000(bytes_of(packed), page, pixels)) damaged(page, block);
    return;
  }
  const bool is_final = page.has_final_samples();
  const Buffer stored = is_final ? pixels : allocate_bytes(page.stored_bytes(pixels.shape[kY]));
  if (!decode_here(page, block, read, bytes_of(stored))) {
    if (!handle_ || &handle_->file() != page.file.get()) {
      handle_ = std::make_unique<Handle>(*page.file);
    }
    handle_->decode(page, block, bytes_of(stored));
  }
  if (page.ycbcr) return to_rgb(*page.ycbcr, stored.data<std::uint8_t>(), pixels);
  if (!is_final) widen(page, stored.data<std::uint8_t>(), pixels);
}

}  // namespace voxmill::io::tiff
