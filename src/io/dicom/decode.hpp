#pragma once

#include <string_view>

#include "io/dicom/instance.hpp"

namespace voxmill::io::dicom {

/// A frame of RLE or of the JPEG family, dense and of the file's type, with colour as RGB.
Buffer decode_frame(const Instance& image, std::string_view bytes, bool on_all_cores);

/// In place, for dense samples.
void ybr_to_rgb(const Instance& image, const Buffer& pixels);

}  // namespace voxmill::io::dicom
