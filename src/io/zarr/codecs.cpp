#include "io/zarr/codecs.hpp"

#include <blosc.h>
#include <fmt/format.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "io/format.hpp"

namespace voxmill::io::zarr {
namespace {

Buffer first(Buffer bytes, std::int64_t count) {
  bytes.shape[kX] = count;
  return bytes;
}

std::uint32_t crc32c(const Buffer& bytes) {
  return ~crc32_iscsi(bytes.data<std::uint8_t>(), static_cast<int>(bytes.bytes()), ~0U);
}

void require_size(std::uint64_t found, std::int64_t size) {
  if (found != static_cast<std::uint64_t>(size)) {
    throw Damage(fmt::format("it holds {} bytes instead of {}", found, size));
  }
}

// The packers return the size, or no more than 0 if they fail.

std::int64_t pack_blosc(const Buffer& plain, const Buffer& room, int sample_size) {
  return blosc_compress_ctx(kBloscLevel, BLOSC_SHUFFLE, sample_size, plain.bytes(), plain.address(),
                            room.address(), plain.bytes() + BLOSC_MAX_OVERHEAD, kBloscCompressor, 0,
                            1);
}

std::int64_t pack_zstd(const Buffer& plain, const Buffer& room) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  &ZSTD_freeCCtx);
  if (!context) return 0;
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kZstdLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const std::size_t size =
      ZSTD_compress2(context.get(), room.address(), room.bytes(), plain.address(), plain.bytes());
  return ZSTD_isError(size) != 0 ? 0 : static_cast<std::int64_t>(size);
}

std::int64_t pack_gzip(const Buffer& plain, const Buffer& room) {
  const Buffer scratch = allocate_bytes(ISAL_DEF_LVL1_DEFAULT);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->level = kGzipLevel;
  stream->level_buf = scratch.data<std::uint8_t>();
  stream->level_buf_size = scratch.bytes();
  stream->gzip_flag = IGZIP_GZIP;
  stream->end_of_stream = 1;
  stream->next_in = plain.data<std::uint8_t>();
  stream->avail_in = plain.bytes();
  stream->next_out = room.data<std::uint8_t>();
  stream->avail_out = room.bytes();
  return isal_deflate_stateless(stream.get()) == COMP_OK ? stream->total_out : 0;
}

Buffer unpack_blosc(const Buffer& packed, std::int64_t size) {
  std::size_t claimed = 0;
  // The decoder trusts the header's word for the length of its input.
  if (blosc_cbuffer_validate(packed.address(), packed.bytes(), &claimed) != 0) {
    throw Damage("it is not as long as its Blosc header says");
  }
  require_size(claimed, size);
  Buffer plain = allocate_bytes(size);
  if (blosc_decompress_ctx(packed.address(), plain.address(), size, 1) != size) {
    throw Damage("Blosc cannot decode it");
  }
  return plain;
}

Buffer unpack_zstd(const Buffer& packed, std::int64_t size) {
  // A block of up to 128 KB takes four bytes at least.
  if (size > packed.bytes() << 15) throw Damage("it is too short");
  Buffer plain = allocate_bytes(size);
  const std::size_t found =
      ZSTD_decompress(plain.address(), size, packed.address(), packed.bytes());
  if (ZSTD_isError(found) != 0) {
    throw Damage(fmt::format("zstd says \"{}\"", ZSTD_getErrorName(found)));
  }
  return first(plain, static_cast<std::int64_t>(found));
}

Buffer unpack_gzip(const Buffer& packed, std::int64_t size) {
  if (size > packed.bytes() * kMostExpansion) throw Damage("it is too short");
  Buffer plain = allocate_bytes(size);
  const auto state = std::make_unique<inflate_state>();
  isal_inflate_init(state.get());
  state->next_in = packed.data<std::uint8_t>();
  state->avail_in = packed.bytes();
  state->next_out = plain.data<std::uint8_t>();
  state->avail_out = size;
  state->crc_flag = state->next_in[0] == 0x1f ? ISAL_GZIP : ISAL_ZLIB;
  const int status = isal_inflate(state.get());
  if (status == ISAL_INCORRECT_CHECKSUM) throw Damage("its checksum is wrong");
  if (status != ISAL_DECOMP_OK || state->block_state != ISAL_BLOCK_FINISH) {
    throw Damage(fmt::format("it does not inflate to {} bytes", size));
  }
  return first(plain, size - state->avail_out);
}

Buffer without_checksum(const Buffer& bytes) {
  if (bytes.bytes() < kChecksumBytes) throw Damage("it is too short");
  Buffer data = first(bytes, bytes.bytes() - kChecksumBytes);
  const std::uint32_t checksum = crc32c(data);
  if (std::memcmp(&checksum, data.address() + data.bytes(), kChecksumBytes) != 0) {
    throw Damage("its checksum is wrong");
  }
  return data;
}

}  // namespace

Buffer encode(std::span<const Codec> codecs, Buffer bytes, int sample_size) {
  bool has_room = false;  // For checksums after the end.
  for (const Codec codec : codecs) {
    const std::int64_t size = bytes.bytes();
    if (codec == Codec::crc32c) {
      if (!std::exchange(has_room, true)) {
        const Buffer plain = std::exchange(bytes, allocate_bytes(most_encoded(size)));
        std::memcpy(bytes.address(), plain.address(), size);
      }
      const std::uint32_t checksum = crc32c(first(bytes, size));
      std::memcpy(bytes.address() + size, &checksum, kChecksumBytes);
      bytes = first(bytes, size + kChecksumBytes);
      continue;
    }
    const Buffer room = allocate_bytes(most_encoded(size) + kChecksumBytes * std::ssize(codecs));
    const std::int64_t packed = codec == Codec::blosc  ? pack_blosc(bytes, room, sample_size)
                                : codec == Codec::zstd ? pack_zstd(bytes, room)
                                                       : pack_gzip(bytes, room);
    if (packed <= 0) throw Error("write: compression failed");
    bytes = first(room, packed);
    has_room = true;
  }
  return bytes;
}

Buffer decode(std::span<const Codec> codecs, Buffer bytes, std::int64_t size) {
  for (auto k = std::ssize(codecs) - 1; k >= 0; --k) {
    // Only checksums come before the compressor.
    const std::int64_t plain = size + k * kChecksumBytes;
    bytes = codecs[k] == Codec::crc32c  ? without_checksum(bytes)
            : codecs[k] == Codec::blosc ? unpack_blosc(bytes, plain)
            : codecs[k] == Codec::zstd  ? unpack_zstd(bytes, plain)
                                        : unpack_gzip(bytes, plain);
  }
  require_size(bytes.bytes(), size);
  return bytes;
}

}  // namespace voxmill::io::zarr
