// One frame as JPEG, JPEG-LS or JPEG 2000.
#pragma once

#include <cstdint>
#include <string_view>

#include "io/dicom/syntax.hpp"
#include "voxmill/core/pixel_type.hpp"

namespace voxmill::io::dicom {

struct Stream {
  std::string_view bytes;
  /// Told from the bytes, since some files name the wrong one.
  Codec codec = Codec::jpeg;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  int samples = 0;
  int precision = 0;
  /// What its decoder gives.
  PixelType type = PixelType::uint8;
  /// Whether it is JPEG of the lossy kind, whose decoder turns luma and chroma into RGB.
  bool has_cosines = false;
  /// Whether the decoder is to do so, or in JPEG 2000 does so by itself.
  bool becomes_rgb = false;
};

/// Throws `Fault` for any header that could make a decoder assert or take undue memory. `is_ybr` is
/// what the DICOM header says.
Stream parse_stream(std::string_view bytes, bool is_ybr);

}  // namespace voxmill::io::dicom
