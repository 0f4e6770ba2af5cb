// Each decoder gives `count` samples along x, or a buffer without memory if the code is damaged.
#pragma once

#include <cstdint>

#include "voxmill/core/buffer.hpp"

namespace voxmill::io::fits {

/// Big-endian samples, whose width shows from their bytes. If `is_shuffled`, the highest bytes of
/// all the samples come first, then the next.
Buffer decode_plain(const Buffer& code, std::int64_t count, bool are_floats, bool is_shuffled);
Buffer decode_gzip(const Buffer& code, std::int64_t count, bool are_floats, bool is_shuffled);
/// IRAF's list of runs.
Buffer decode_plio(const Buffer& code, std::int64_t count);

/// Restores floats that were quantised with the standard's sequence of noise. `first` says where in
/// that the tile begins.
void subtract_dither(double* values, std::int64_t count, std::int64_t first);

}  // namespace voxmill::io::fits
