// Writes the header and the directories of a file whose strips are in place. libtiff can only
// append a page's strips in order, with the page's directory after them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/file.hpp"
#include "voxmill/io/files.hpp"

namespace voxmill::io::tiff {

/// The pixels begin here, after room for either kind of header.
inline constexpr std::int64_t kHeaderBytes = 16;

struct Strip {
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

struct Layout {
  PixelType type = PixelType::uint8;
  /// Along y, x and c, where three channels are red, green and blue.
  Shape page = kOneSample;
  std::int64_t strip_rows = 1;
  Compression compression = Compression::none;
  /// Whether it is BigTIFF even if it is small.
  bool is_big = false;
  /// Pixels to the unit along y and x.
  std::array<double, 2> resolution{1, 1};
  /// For the first page.
  std::string description;
  std::string software;
  /// Page after page.
  std::vector<Strip> strips;
};

/// The directories go to `end`, the first byte after the pixels.
void write_directories(os::OutputFile& file, const Layout& layout, std::int64_t end);

}  // namespace voxmill::io::tiff
