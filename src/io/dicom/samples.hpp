// A frame's samples as they are stored.
#pragma once

#include <cstdint>

#include "io/dicom/instance.hpp"

namespace voxmill::io::dicom {

/// `count` rows from `top` on, dense and of the file's type, with colour as RGB. Only an
/// uncompressed file gives some for less than the cost of all.
Buffer read_rows(const Instance& image, std::int64_t frame, std::int64_t top, std::int64_t count,
                 bool on_all_cores);

}  // namespace voxmill::io::dicom
