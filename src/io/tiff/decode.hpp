#pragma once

#include <cstdint>

#include "io/tiff/page.hpp"

namespace voxmill::io::tiff {

/// The samples of a block that is compressed or packed, in its stored shape.
Buffer decode_block(Handle& handle, const Page& page, std::int64_t block);

}  // namespace voxmill::io::tiff
