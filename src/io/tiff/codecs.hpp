// The codecs that do not go through libtiff. Each works on the caller's thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "io/tiff/page.hpp"

namespace voxmill::io::tiff {

/// Bytes after the end of LZW data that its decoder may look at.
inline constexpr std::int64_t kLzwSlack = 8;

/// Stops when `plain` is full. Returns the bytes that it made, or -1 for an impossible code.
std::int64_t decode_lzw(std::span<const std::byte> packed, std::span<std::byte> plain);

/// Fills the dense `pixels`, in final colours. False if the data is damaged, or of another shape.
bool decode_jpeg2000(std::span<const std::byte> packed, const Page& page, const Buffer& pixels);

}  // namespace voxmill::io::tiff
