// What CFITSIO does for the library: it finds the HDUs, and has two of the codes for tiles.
#pragma once

#include <functional>
#include <vector>

#include "core/file.hpp"
#include "io/fits/cards.hpp"
#include "io/fits/layout.hpp"

namespace voxmill::io::fits {

struct Hdu {
  /// The primary one is 0.
  int number = 0;
  Cards cards;
  /// From NAXIS1 on; none unless there is an image with samples.
  std::vector<std::int64_t> lengths;
  int bitpix = 0;
  /// The lengths of a tile, if the image is compressed.
  std::vector<std::int64_t> tile;
  /// Where each column of its table begins within a row.
  std::vector<std::size_t> column_offsets;
  /// In the file, after gzip if it has that.
  std::int64_t data_start = 0;
};

struct Cfitsio {
  static constexpr std::string_view kModule = "fits";

  /// Shows `visit` one HDU after another, for as long as it returns true.
  void (*each_hdu)(const os::InputFile& file, const std::function<bool(Hdu)>& visit);
  /// The Rice code of dense integers of up to 32 bits, in blocks of `kRiceBlock`.
  Buffer (*rice)(const Buffer& samples);
  /// As those of tile_codecs.hpp. `size` is in bytes, and `block` in samples.
  Buffer (*decode_rice)(const Buffer& code, std::int64_t count, int size, int block);
  Buffer (*decode_hcompress)(const Buffer& code, std::int64_t count, bool smooths);
};

inline constexpr int kRiceBlock = 32;

}  // namespace voxmill::io::fits
