// The codecs between the samples of a chunk and its stored bytes. Each works on the caller's
// thread, and all buffers here are rows of bytes.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>

#include "io/codecs.hpp"

namespace voxmill::io::zarr {

enum class Codec : std::uint8_t {
  // Compressors. `gzip` also decodes zlib's streams.
  blosc,
  zstd,
  gzip,
  lz4,
  bz2,
  lzma,
  // Checksums.
  crc32c,
  crc32,
  adler32,
  fletcher32,
  // Filters: of bytes, from float32 to float16, from bool to bits, and of samples.
  shuffle,
  swap,
  half,
  bits,
  delta,
  cast,
};

constexpr bool is_compressor(Codec codec) { return codec < Codec::crc32c; }
constexpr bool is_filter(Codec codec) { return codec >= Codec::shuffle; }

/// A codec with what it takes to undo it.
struct Stage {
  Codec codec = Codec::crc32c;
  /// For `shuffle` and `swap`: the bytes of an element.
  std::int64_t width = 1;
  /// For a checksum: whether it comes before the data.
  bool leads = false;
  /// For `delta` and `cast`: a plain sample is a coded one over `scale`, plus `offset`.
  PixelType plain = PixelType::uint8;
  PixelType coded = PixelType::uint8;
  double scale = 1;
  double offset = 0;
};

inline constexpr std::int64_t kChecksumBytes = 4;
/// Blosc's limit, less room for what codecs add.
inline constexpr std::int64_t kMostChunkBytes = 2'000'000'000;

// On a chunk of noisy uint16, LZ4 in Blosc is four times as fast as zstd, and smaller too.
inline constexpr const char* kBloscCompressor = "lz4";
inline constexpr int kBloscLevel = 5;
inline constexpr int kGzipLevel = 1;

/// Says what is wrong with some coded bytes; the caller knows whose they are.
struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// No compressor makes more of `size` bytes.
constexpr std::int64_t most_encoded(std::int64_t size) { return size + size / 16 + (1 << 16); }

/// What `stage` makes of `size` bytes; for a compressor, at most.
std::int64_t coded_size(const Stage& stage, std::int64_t size);

/// Applies `codecs` in order, to samples of `sample_size` bytes. They are blosc, zstd, gzip or
/// crc32c. With `has_room`, checksums may be put after the end of `bytes`.
Buffer encode(std::span<const Codec> codecs, Buffer bytes, int sample_size, bool has_room = false);

/// Undoes `stages`, perhaps in place. Throws `Damage` unless `size` bytes result.
Buffer decode(std::span<const Stage> stages, Buffer bytes, std::int64_t size);

// The parts of `decode`.

/// Throws `Damage` rather than make more than `most` bytes.
Buffer decompress(Codec codec, const Buffer& packed, std::int64_t most);
/// `size` bytes went into the filter.
Buffer unfilter(const Stage& stage, const Buffer& bytes, std::int64_t size);

inline Buffer first(Buffer bytes, std::int64_t count) {
  bytes.shape[kX] = count;
  return bytes;
}

}  // namespace voxmill::io::zarr
