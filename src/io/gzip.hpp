// gzip on all cores.
//
// The writer deflates pieces of the data independently and joins them into one ordinary member. It
// lists their sizes in the header's extra field, which other readers skip and ours uses to inflate
// them in parallel too. A file without that index is inflated in one thread.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/file.hpp"

namespace voxmill::io {

bool is_gzip(const os::InputFile& file);

/// Inflates the beginning of the data into `bytes`, and returns how many there were.
std::int64_t peek_gzip(const os::InputFile& file, std::span<std::byte> bytes);

/// Fills `bytes` from `offset` in the inflated data on, and verifies the checksums.
void read_gzip(const os::InputFile& file, std::int64_t offset, std::span<std::byte> bytes);

/// Writes the parts, one after another. The bytes do not depend on the number of threads.
void write_gzip(os::OutputFile& file, std::span<const std::span<const std::byte>> parts);

/// The extra field is this tag, a 16-bit length, and a `GzipPiece` for each piece.
inline constexpr std::array<std::uint8_t, 2> kGzipIndexTag{'V', 'x'};

struct GzipPiece {
  std::uint32_t plain_bytes;
  std::uint32_t packed_bytes;
};

/// What follows a member's data.
struct GzipTrailer {
  std::uint32_t checksum;
  std::uint32_t low_size;
};

}  // namespace voxmill::io
