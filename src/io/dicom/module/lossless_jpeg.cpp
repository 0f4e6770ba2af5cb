#include <cstdio>

extern "C" {
#include <gdcmjpeg/16/jpeglib.h>
// This needs the other first.
#include <gdcmjpeg/16/jerror.h>
}

#include "io/dicom/jpeg.hpp"
#include "io/dicom/module/decoders.hpp"

namespace voxmill::io::dicom {

bool decode_lossless_jpeg(const Stream& stream, std::span<std::byte> pixels) {
  return decode_jpeg(stream, pixels);
}

}  // namespace voxmill::io::dicom
