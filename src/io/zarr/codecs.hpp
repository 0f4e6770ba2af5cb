// The codecs that turn bytes into other bytes. Each works on the caller's thread.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>

#include "voxmill/core/buffer.hpp"

namespace voxmill::io::zarr {

/// `gzip` also decodes zlib's streams.
enum class Codec : std::uint8_t { blosc, zstd, gzip, crc32c };

inline constexpr std::int64_t kChecksumBytes = 4;
/// Blosc's limit, less room for what codecs add.
inline constexpr std::int64_t kMostChunkBytes = 2'000'000'000;

// On a chunk of noisy uint16, LZ4 in Blosc is four times as fast as zstd, and smaller too.
inline constexpr const char* kBloscCompressor = "lz4";
inline constexpr int kBloscLevel = 5;
inline constexpr int kZstdLevel = 1;
inline constexpr int kGzipLevel = 1;

/// Says what is wrong with some coded bytes; the caller knows whose they are.
struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// No encoder makes more of `size` bytes.
constexpr std::int64_t most_encoded(std::int64_t size) { return size + size / 16 + (1 << 16); }

/// Applies `codecs` in order, to samples of `sample_size` bytes. All buffers here are rows of
/// bytes.
Buffer encode(std::span<const Codec> codecs, Buffer bytes, int sample_size);

/// Undoes `codecs`, of which at most one compresses. Throws `Damage` unless `size` bytes result.
Buffer decode(std::span<const Codec> codecs, Buffer bytes, std::int64_t size);

}  // namespace voxmill::io::zarr
