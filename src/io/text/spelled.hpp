// Samples that are written out as text.
#pragma once

#include <cstdint>
#include <vector>

#include "io/samples.hpp"

namespace voxmill::io::text {

enum class Spelling : std::uint8_t {
  /// Numbers between spaces, line ends or commas.
  decimal,
  /// Two digits for each byte.
  hex
};

/// As `read_samples`. The files are decoded once, when they are first needed.
Image read_spelled(const ImageInfo& info, const SampleLayout& layout, Spelling spelling,
                   std::vector<SampleFile> files);

}  // namespace voxmill::io::text
