#include "io/zarr/codecs.hpp"

#include <blosc.h>
#include <fmt/format.h>
#include <isa-l/crc.h>
#include <zlib.h>

#include <cstring>
#include <utility>

#include "io/format.hpp"
#include "io/gzip.hpp"

namespace voxmill::io::zarr {
namespace {

std::uint32_t crc32c(const Buffer& bytes) {
  return ~crc32_iscsi(bytes.data<std::uint8_t>(), static_cast<int>(bytes.bytes()), ~0U);
}

/// As in HDF5: of big-endian words, with sums that are 65535 rather than 0 once they have grown.
std::uint32_t fletcher32(std::span<const std::byte> bytes) {
  std::uint32_t low = 0;
  std::uint32_t high = 0;
  const auto folded = [](std::uint32_t sum) { return (sum & 0xffff) + (sum >> 16); };
  for (std::size_t k = 0; k < bytes.size(); k += 2) {
    const auto second = k + 1 < bytes.size() ? std::to_integer<std::uint32_t>(bytes[k + 1]) : 0;
    low = folded(low + (std::to_integer<std::uint32_t>(bytes[k]) << 8 | second));
    high = folded(high + low);
  }
  return high << 16 | low;
}

std::uint32_t checksum_of(Codec codec, const Buffer& bytes) {
  const auto* data = bytes.data<std::uint8_t>();
  if (codec == Codec::crc32) return crc32_gzip_refl(0, data, bytes.bytes());
  if (codec == Codec::adler32) return adler32_z(1, data, bytes.bytes());
  return codec == Codec::crc32c ? crc32c(bytes) : fletcher32(bytes_of(bytes));
}

/// Leaves room for a checksum after the end.
Buffer pack_blosc(const Buffer& plain, int sample_size) {
  const std::int64_t most = plain.bytes() + BLOSC_MAX_OVERHEAD;
  const Buffer room = allocate_bytes(most + kChecksumBytes);
  const int size =
      blosc_compress_ctx(kBloscLevel, BLOSC_SHUFFLE, sample_size, plain.bytes(), plain.address(),
                         room.address(), most, kBloscCompressor, 0, 1);
  if (size <= 0) throw Error("write: compression failed");
  return first(room, size);
}

Buffer with_checksum(Buffer bytes, bool has_room) {
  const std::int64_t size = bytes.bytes();
  const std::uint32_t checksum = crc32c(bytes);
  if (!has_room) {
    const Buffer plain = std::exchange(bytes, allocate_bytes(size + kChecksumBytes));
    std::memcpy(bytes.address(), plain.address(), size);
  }
  std::memcpy(bytes.address() + size, &checksum, kChecksumBytes);
  return first(bytes, size + kChecksumBytes);
}

Buffer without_checksum(const Stage& stage, const Buffer& bytes) {
  const std::int64_t size = bytes.bytes() - kChecksumBytes;
  if (size < 0) throw Damage("it is too short");
  std::uint32_t checksum = 0;
  std::memcpy(&checksum, bytes.address() + (stage.leads ? 0 : size), kChecksumBytes);
  // Moved, since samples must be aligned.
  if (stage.leads) std::memmove(bytes.address(), bytes.address() + kChecksumBytes, size);
  Buffer data = first(bytes, size);
  if (checksum != checksum_of(stage.codec, data)) throw Damage("its checksum is wrong");
  return data;
}

void require_size(const Buffer& bytes, std::int64_t size) {
  if (bytes.bytes() != size) {
    throw Damage(fmt::format("it holds {} bytes instead of {}", bytes.bytes(), size));
  }
}

/// Gives at most `size` bytes, unless they were stored as they are.
Buffer undo(std::span<const Stage> stages, Buffer bytes, std::int64_t size) {
  if (stages.empty()) return bytes;
  const Stage& stage = stages[0];
  bytes = undo(stages.subspan(1), std::move(bytes), coded_size(stage, size));
  if (is_compressor(stage.codec)) return decompress(stage.codec, bytes, size);
  if (!is_filter(stage.codec)) return without_checksum(stage, bytes);
  // Only a shuffle may follow a compressor, and so get fewer bytes.
  if (stage.codec != Codec::shuffle) require_size(bytes, coded_size(stage, size));
  return unfilter(stage, bytes, size);
}

}  // namespace

std::int64_t coded_size(const Stage& stage, std::int64_t size) {
  if (is_compressor(stage.codec)) return most_encoded(size);
  if (!is_filter(stage.codec)) return size + kChecksumBytes;
  if (stage.codec == Codec::half) return size / 2;
  if (stage.codec == Codec::bits) return 1 + (size + 7) / 8;
  return size / size_of(stage.plain) * size_of(stage.coded);
}

Buffer encode(std::span<const Codec> codecs, Buffer bytes, int sample_size, bool has_room) {
  for (const Codec codec : codecs) {
    bytes = codec == Codec::crc32c  ? with_checksum(bytes, has_room)
            : codec == Codec::blosc ? pack_blosc(bytes, sample_size)
            : codec == Codec::zstd  ? pack_zstd(bytes_of(bytes))
                                    : deflate_piece(bytes_of(bytes), Framing::gzip);
    has_room = codec == Codec::blosc;
  }
  return bytes;
}

Buffer decode(std::span<const Stage> stages, Buffer bytes, std::int64_t size) {
  bytes = undo(stages, std::move(bytes), size);
  require_size(bytes, size);
  return bytes;
}

}  // namespace voxmill::io::zarr
