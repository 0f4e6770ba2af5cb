// PNG's filters, which store each byte as its difference from a guess by its neighbours.
#pragma once

#include <cstdint>
#include <span>

namespace voxmill::io::png {

enum class Filter : std::uint8_t { none, left, above, average, paeth };

/// `unfilter` reads, and leaves as they are, up to this many bytes after the rows.
inline constexpr std::int64_t kSlack = 16;

/// `pixel` is the bytes in a pixel, and at least 1.
void filter(Filter kind, int pixel, std::span<const std::uint8_t> row, const std::uint8_t* above,
            std::uint8_t* differences);
void unfilter(Filter kind, int pixel, std::span<std::uint8_t> row, const std::uint8_t* above);

/// The one that is likely to pack rows like this best.
Filter best_filter(int pixel, std::span<const std::uint8_t> row, const std::uint8_t* above);

}  // namespace voxmill::io::png
