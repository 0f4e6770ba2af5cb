// Writes the header and the directories of a file whose strips or tiles are in place. libtiff can
// only append a page's strips in order, with the page's directory after them.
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

/// Of a strip or a tile.
struct Extent {
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

struct Level {
  /// Along y, x and c, where three channels are red, green and blue.
  Shape page = kOneSample;
  Shape block = kOneSample;
  /// Pixels to the unit along y and x.
  std::array<double, 2> resolution{1, 1};
  /// Page after page.
  std::vector<Extent> blocks;
};

struct Layout {
  PixelType type = PixelType::uint8;
  std::int64_t pages = 1;
  bool is_tiled = false;
  Compression compression = Compression::none;
  /// Whether it is BigTIFF even if it is small.
  bool is_big = false;
  /// Whether the unit of the resolution is the centimetre, or one that the description names.
  bool is_in_centimetres = false;
  /// For the first page.
  std::string description;
  std::string software;
  /// From the finest. The others are SubIFDs of its pages.
  std::vector<Level> levels;
};

/// The directories go to `end`, the first byte after the pixels.
void write_directories(os::OutputFile& file, const Layout& layout, std::int64_t end);

}  // namespace voxmill::io::tiff
