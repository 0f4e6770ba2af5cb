// Deflate for masks, labels and smooth images. A general compressor has to search long for what is
// known of an image: that a sample is most like those beside it and above it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace voxmill::io {

/// Bytes from a sample to its neighbours along the three fastest axes of the image.
struct Pitch {
  std::int64_t pixel = 1;
  std::int64_t row = 1;
  std::int64_t plane = 1;
};

inline constexpr std::int64_t kDeflateRowsMargin = 200'000;

/// Writes a piece that others can follow within one stream, and returns its size. It may return
/// nothing if that leaves less of `packed` than the margin.
std::optional<std::int64_t> deflate_rows(std::span<const std::byte> plain, Pitch pitch,
                                         std::span<std::byte> packed);

}  // namespace voxmill::io
