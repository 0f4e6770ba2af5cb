// The codecs that do not go through libtiff. Each works on the caller's thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "io/tiff/page.hpp"

namespace voxmill::io::tiff {

/// Bytes after the end of LZW data that its decoder may look at.
inline constexpr std::int64_t kLzwSlack = 8;

/// LZW from before TIFF 6 has its bits in the other order.
inline bool is_old_lzw(const std::byte* packed) {
  return packed[0] == std::byte{} && (packed[1] & std::byte{1}) != std::byte{};
}

/// Stops when `plain` is full. Returns the bytes that it made, or -1 for an impossible code.
std::int64_t decode_lzw(std::span<const std::byte> packed, std::span<std::byte> plain,
                        int first_bit = 0);

/// A place in LZW data where the table is empty, and how much output comes before it.
struct Restart {
  std::int64_t bit = 0;
  std::int64_t bytes = 0;
};

/// Some such places, from the start to the end, found by following the lengths of the strings. None
/// for old LZW.
std::vector<Restart> index_lzw(const ReadBytes& read, std::int64_t offset, std::int64_t size);

/// Fills the dense `pixels`, in final colours. False if the data is damaged, or of another shape.
bool decode_jpeg2000(std::span<const std::byte> packed, const Page& page, const Buffer& pixels);

}  // namespace voxmill::io::tiff
