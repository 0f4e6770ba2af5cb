// zstd and inflate for a whole strip, tile or chunk, on the caller's thread. For streams, and to
// deflate, see gzip.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "voxmill/core/buffer.hpp"

namespace voxmill::io {

inline constexpr int kZstdLevel = 1;

/// One frame with a checksum, as a row of bytes.
Buffer pack_zstd(std::span<const std::byte> plain);

/// These return how many bytes they made, or -1 if the data is damaged or `plain` is too short.
std::int64_t unpack_zstd(std::span<const std::byte> packed, std::span<std::byte> plain);
/// Of a zlib stream or a gzip member.
std::int64_t unpack_deflate(std::span<const std::byte> packed, std::span<std::byte> plain);

}  // namespace voxmill::io
