// bzip2 on all cores. Its blocks are independent, and each begins with a signature at some bit.
#pragma once

#include <cstdint>
#include <memory>

#include "io/stream.hpp"

namespace voxmill::io {

/// As `open_stream`. The checksum of each block is verified.
std::unique_ptr<Stream> bzip2_stream(const os::InputFile& file, std::int64_t start);

}  // namespace voxmill::io
