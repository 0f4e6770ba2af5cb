// gzip and zlib on all cores. The writer deflates pieces of the data independently and joins them
// into one ordinary stream. The reader takes any file; see inflater.hpp for how it shares the work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/file.hpp"
#include "io/deflate_rows.hpp"
#include "io/stream.hpp"

namespace voxmill::io {

/// A piece that others can follow within one stream, a whole zlib stream or a whole gzip member.
enum class Framing : std::uint8_t { open, zlib, gzip };

std::unique_ptr<Stream> inflate_stream(const os::InputFile& file, Framing framing,
                                       std::int64_t start);

/// Deflates up to 1 GB on this thread.
Buffer deflate_piece(std::span<const std::byte> plain, Framing framing);

/// Appends one zlib stream or gzip member to a file. Its bytes depend neither on the number of
/// threads nor on how the data was handed over.
class DeflateWriter {
 public:
  DeflateWriter(os::OutputFile& file, Framing framing, Pitch pitch, std::int64_t plain_bytes);

  void append(std::span<const std::byte> bytes);
  void finish();

 private:
  void pack_all(std::span<const std::byte> bytes);

  os::OutputFile& file_;
  bool is_gzip_;
  Pitch pitch_;
  std::int64_t piece_bytes_;
  std::int64_t in_flight_ = 0;
  /// Gathers short runs until there is work for every core.
  Buffer waiting_;
  std::int64_t waiting_bytes_ = 0;
  std::uint32_t checksum_;
  std::uint32_t low_size_ = 0;
};

}  // namespace voxmill::io
