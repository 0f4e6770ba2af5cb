// Bytes that a file holds plainly or as one compressed stream, read from start to end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/file.hpp"
#include "io/sequence.hpp"

namespace voxmill::io {

/// gzip and bzip2 data may be several streams, one after another.
enum class Packing : std::uint8_t { none, gzip, zlib, bzip2 };

/// Whether gzip's signature lies at `start`.
bool is_gzip(const os::InputFile& file, std::int64_t start = 0);

/// Throws `FileError` for data that is damaged, or that ends within a compressed stream.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Fills `bytes` unless the data ends first, and returns how many there were.
  virtual std::int64_t read(std::span<std::byte> bytes) = 0;
  /// Passes over up to `count` bytes.
  virtual void skip(std::int64_t count);
  /// Fills `output` unless the data ends first, and verifies the checksums.
  virtual void read_rest(StoreFiller& output);
};

/// The data that begins at `start` in `file`, which must outlive the stream.
std::unique_ptr<Stream> open_stream(const os::InputFile& file, Packing packing,
                                    std::int64_t start = 0);

}  // namespace voxmill::io
