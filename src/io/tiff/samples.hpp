// From what a codec gives to the samples of a block. `pixels` are dense, and in the stored shape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "io/tiff/page.hpp"

namespace voxmill::io::tiff {

/// Undoes the file's byte order and the predictor, in whole rows.
void restore_rows(const Page& page, std::span<std::byte> rows);

/// Integers of odd widths keep their values, and short floats become float32.
void widen(const Page& page, const std::uint8_t* stored, const Buffer& pixels);

/// May work in place if no chroma is shared.
void to_rgb(const YCbCr& coding, const std::uint8_t* stored, const Buffer& pixels);

}  // namespace voxmill::io::tiff
