#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/tiff/handle.hpp"
#include "voxmill/core/buffer.hpp"

namespace voxmill::io::tiff {

/// libtiff follows no longer a chain of directories.
inline constexpr std::int64_t kMostPages = 1 << 20;

/// One directory of a file. Its strips or tiles are called blocks.
struct Page {
  /// From 0, in the file's chain.
  std::int64_t number = 0;
  std::uint64_t directory = 0;
  /// A reduced copy or a mask of another page. The fields below are then not set.
  bool is_accessory = false;

  PixelType type = PixelType::uint8;
  int bits = 8;
  /// Along y, x and c.
  Shape shape = kOneSample;
  /// Its channels are all or one. Tiles are stored whole; the last strip is cut short.
  Shape block = kOneSample;
  bool is_tiled = false;
  /// Where each block begins, if the samples are stored as they are. Strips that follow each other
  /// without a gap count as one.
  std::vector<std::int64_t> plain_offsets;

  bool is_plain() const { return !plain_offsets.empty(); }
  /// Whether all samples are one stretch of the file.
  bool is_contiguous() const;
  std::int64_t bytes() const { return sample_count(shape) * size_of(type); }
  /// Of the block that holds `position`.
  std::int64_t block_number(const Index& position) const;
  Shape stored_shape(std::int64_t block_number) const;
  /// Samples of fewer than 8 bits, or of 12, are packed; a row begins on a whole byte.
  std::int64_t row_bytes() const { return (block[kX] * block[kC] * bits + 7) / 8; }
  /// For messages: "strip 2 of page 1".
  std::string block_name(std::int64_t block_number) const;
};

/// Describes the current directory. Refuses pixels that cannot be read, and blocks that do not lie
/// within the file.
Page read_page(Handle& handle, std::int64_t number);

}  // namespace voxmill::io::tiff
