// gzip on all cores. The writer deflates pieces of the data independently and joins them into one
// ordinary member. The reader takes any file; see inflater.hpp for how it shares out the work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/file.hpp"
#include "io/sequence.hpp"

namespace voxmill::io {

bool is_gzip(const os::InputFile& file);

/// Inflates the beginning of the data into `bytes`, and returns how many there were.
std::int64_t peek_gzip(const os::InputFile& file, std::span<std::byte> bytes);

/// Fills `output` from `offset` in the inflated data on, and verifies the checksums.
void read_gzip(const os::InputFile& file, std::int64_t offset, StoreFiller& output);

/// A piece that others can follow within one stream, or a whole zlib stream.
enum class Framing : std::uint8_t { open, zlib };

/// Deflates up to 1 GB on this thread.
Buffer deflate_piece(std::span<const std::byte> plain, Framing framing);

/// The file's bytes depend neither on the number of threads nor on how the data was handed over.
class GzipWriter {
 public:
  explicit GzipWriter(os::OutputFile& file);

  void append(std::span<const std::byte> bytes);
  void finish();

 private:
  void pack_all(std::span<const std::byte> bytes);

  os::OutputFile& file_;
  std::int64_t in_flight_ = 0;
  /// Gathers short runs until there is work for every core.
  Buffer waiting_;
  std::int64_t waiting_bytes_ = 0;
  std::uint32_t checksum_ = 0;
  std::uint32_t low_size_ = 0;
};

}  // namespace voxmill::io
