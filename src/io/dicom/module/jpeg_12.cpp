#include <cstdio>

extern "C" {
#include <gdcmjpeg/12/jpeglib.h>
// This needs the other first.
#include <gdcmjpeg/12/jerror.h>
}

#include "io/dicom/jpeg.hpp"
#include "io/dicom/module/decoders.hpp"

namespace voxmill::io::dicom {

bool decode_jpeg_12(const Stream& stream, std::span<std::byte> pixels) {
  return decode_jpeg(stream, pixels);
}

}  // namespace voxmill::io::dicom
