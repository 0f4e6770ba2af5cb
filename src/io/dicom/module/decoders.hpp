#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "io/dicom/stream.hpp"

namespace voxmill::io::dicom {

/// Each fills `pixels` with interleaved samples of the stream's type, or returns false.
struct Decoders {
  static constexpr std::string_view kModule = "dicom";

  bool (*jpeg_12)(const Stream& stream, std::span<std::byte> pixels);
  bool (*lossless_jpeg)(const Stream& stream, std::span<std::byte> pixels);
  bool (*jpeg_ls)(const Stream& stream, std::span<std::byte> pixels);
};

// For the module's own files.
bool decode_jpeg_12(const Stream& stream, std::span<std::byte> pixels);
bool decode_lossless_jpeg(const Stream& stream, std::span<std::byte> pixels);

}  // namespace voxmill::io::dicom
