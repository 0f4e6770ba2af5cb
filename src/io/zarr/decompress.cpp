#include <blosc.h>
#include <bzlib.h>
#include <fmt/format.h>
#include <lz4.h>
#include <lzma.h>

#include <algorithm>
#include <cstring>

#include "io/format.hpp"
#include "io/zarr/codecs.hpp"

namespace voxmill::io::zarr {
namespace {

/// Twice what xz's highest preset needs.
constexpr std::uint64_t kMostLzmaMemory = 128 << 20;

[[noreturn]] void fail(std::string_view codec, std::int64_t most) {
  throw Damage(fmt::format("{} cannot decode it to {} bytes", codec, most));
}

Buffer room_for(std::uint64_t claimed, std::int64_t most) {
  if (claimed > static_cast<std::uint64_t>(most)) {
    throw Damage(fmt::format("it holds {} bytes instead of {}", claimed, most));
  }
  return allocate_bytes(static_cast<std::int64_t>(claimed));
}

Buffer unpack_blosc(const Buffer& packed, std::int64_t most) {
  std::size_t claimed = 0;
  // The decoder trusts the header's word for the length of its input.
  if (blosc_cbuffer_validate(packed.address(), packed.bytes(), &claimed) != 0) {
    throw Damage("it is not as long as its Blosc header says");
  }
  Buffer plain = room_for(claimed, most);
  if (blosc_decompress_ctx(packed.address(), plain.address(), claimed, 1) != plain.bytes()) {
    fail("Blosc", most);
  }
  return plain;
}

Buffer unpack_zstd_or_gzip(bool is_zstd, const Buffer& packed, std::int64_t most) {
  // A zstd block of up to 128 KB takes four bytes at least.
  const std::int64_t ratio = is_zstd ? 1 << 15 : kMostExpansion;
  const Buffer plain = allocate_bytes(std::min(most, packed.bytes() * ratio));
  const std::int64_t size =
      (is_zstd ? unpack_zstd : unpack_deflate)(bytes_of(packed), bytes_of(plain));
  if (size < 0) fail(is_zstd ? "zstd" : "deflate", most);
  return first(plain, size);
}

/// numcodecs puts the size before a bare block.
Buffer unpack_lz4(const Buffer& packed, std::int64_t most) {
  std::uint32_t claimed = 0;
  const int count = static_cast<int>(packed.bytes()) - static_cast<int>(sizeof claimed);
  if (count < 0) throw Damage("it is too short");
  std::memcpy(&claimed, packed.address(), sizeof claimed);
  Buffer plain = room_for(claimed, most);
  if (LZ4_decompress_safe(packed.data<char>() + sizeof claimed, plain.data<char>(), count,
                          static_cast<int>(claimed)) != plain.bytes()) {
    fail("LZ4", most);
  }
  return plain;
}

Buffer unpack_bz2(const Buffer& packed, std::int64_t most) {
  const Buffer plain = allocate_bytes(most);
  auto size = static_cast<unsigned>(most);
  if (BZ2_bzBuffToBuffDecompress(plain.data<char>(), &size, packed.data<char>(), packed.bytes(), 0,
                                 0) != BZ_OK) {
    fail("bzip2", most);
  }
  return first(plain, size);
}

Buffer unpack_lzma(const Buffer& packed, std::int64_t most) {
  const Buffer plain = allocate_bytes(most);
  lzma_stream stream{};
  lzma_ret status = lzma_auto_decoder(&stream, kMostLzmaMemory, 0);
  stream.next_in = packed.data<std::uint8_t>();
  stream.avail_in = packed.bytes();
  stream.next_out = plain.data<std::uint8_t>();
  stream.avail_out = most;
  if (status == LZMA_OK) status = lzma_code(&stream, LZMA_FINISH);
  const auto size = static_cast<std::int64_t>(stream.total_out);
  lzma_end(&stream);
  if (status == LZMA_MEMLIMIT_ERROR) throw Damage("LZMA would need more than 128 MiB for it");
  if (status != LZMA_STREAM_END) fail("LZMA", most);
  return first(plain, size);
}

}  // namespace

Buffer decompress(Codec codec, const Buffer& packed, std::int64_t most) {
  if (packed.bytes() == 0) throw Damage("it is empty");
  switch (codec) {
    case Codec::blosc:
      return unpack_blosc(packed, most);
    case Codec::zstd:
    case Codec::gzip:
      return unpack_zstd_or_gzip(codec == Codec::zstd, packed, most);
    case Codec::lz4:
      return unpack_lz4(packed, most);
    case Codec::bz2:
      return unpack_bz2(packed, most);
    default:
      return unpack_lzma(packed, most);
  }
}

}  // namespace voxmill::io::zarr
