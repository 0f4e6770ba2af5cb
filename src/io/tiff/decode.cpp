#include "io/tiff/decode.hpp"

#include <fmt/format.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "io/format.hpp"
#include "io/tiff/codecs.hpp"
#include "io/tiff/handle.hpp"
#include "io/tiff/samples.hpp"

namespace voxmill::io::tiff {
namespace {

[[noreturn]] void damaged(const Page& page, std::int64_t block) {
  bad_file(page.file->path(), fmt::format("is damaged: {} is invalid", page.block_name(block)));
}

Buffer read_packed(const Page& page, std::int64_t block, const ReadBytes& read) {
  const auto size = static_cast<std::int64_t>(page.sizes[block]);
  Buffer packed = allocate_bytes(size + kLzwSlack);
  std::memset(packed.address() + size, 0, kLzwSlack);
  packed.shape[kX] = size;
  read(page.offsets[block], bytes_of(packed));
  return packed;
}

/// libtiff stops when a block is full, without a look at the checksum, so it gives wrong pixels for
/// much damaged deflate data. It is also slower.
bool is_decoded_here(const Page& page) {
  return !page.is_bit_reversed &&
         (page.is_deflated() || page.compression == COMPRESSION_NONE ||
          page.compression == COMPRESSION_LZW || page.compression == COMPRESSION_ZSTD);
}

}  // namespace

struct Decoder::States {
  std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> deflate{
      nullptr, &libdeflate_free_decompressor};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd{nullptr, &ZSTD_freeDCtx};
};

Decoder::Decoder() : states_(std::make_unique<States>()) {}
Decoder::~Decoder() = default;

std::int64_t Decoder::expand(int compression, std::span<std::byte> packed,
                             std::span<std::byte> plain) {
  if (compression == COMPRESSION_LZW) return decode_lzw(packed, plain);
  if (compression == COMPRESSION_ZSTD) {
    if (!states_->zstd) states_->zstd.reset(ZSTD_createDCtx());
    if (!states_->zstd) throw std::bad_alloc();
    const std::size_t size = ZSTD_decompressDCtx(states_->zstd.get(), plain.data(), plain.size(),
                                                 packed.data(), packed.size());
    return ZSTD_isError(size) != 0 ? -1 : static_cast<std::int64_t>(size);
  }
  if (!states_->deflate) states_->deflate.reset(libdeflate_alloc_decompressor());
  if (!states_->deflate) throw std::bad_alloc();
  std::size_t size = 0;
  const libdeflate_result result = libdeflate_zlib_decompress(
      states_->deflate.get(), packed.data(), packed.size(), plain.data(), plain.size(), &size);
  return result == LIBDEFLATE_SUCCESS ? static_cast<std::int64_t>(size) : -1;
}

bool Decoder::decode_here(const Page& page, std::int64_t block, const ReadBytes& read,
                          std::span<std::byte> rows) {
  if (!is_decoded_here(page)) return false;
  if (page.compression == COMPRESSION_NONE) {
    read(page.offsets[block], rows);
  } else {
    const Buffer packed = read_packed(page, block, read);
    // LZW from before TIFF 6 has its bits in the other order.
    const auto* const first = packed.data<std::uint8_t>();
    if (page.compression == COMPRESSION_LZW && first[0] == 0 && first[1] % 2 == 1) return false;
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

void Decoder::decode(const Page& page, std::int64_t block, const ReadBytes& read,
                     const Buffer& pixels) {
  if (page.sizes[block] == 0) {
    std::memset(pixels.address(), 0, pixels.bytes());
    return;
  }
  if (page.is_jpeg2000()) {
    const Buffer packed = read_packed(page, block, read);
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
