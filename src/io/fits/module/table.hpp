// What CFITSIO does for the library: it finds the HDUs, and codes tiles.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/file.hpp"
#include "io/fits/cards.hpp"
#include "io/fits/layout.hpp"
#include "voxmill/graph/io.hpp"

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
  /// Offsets in the file, after gzip if it has that.
  std::int64_t start = 0;
  std::int64_t data_start = 0;
};

struct Cfitsio {
  static constexpr std::string_view kModule = "fits";

  /// Shows `visit` one HDU after another, for as long as it returns true.
  void (*each_hdu)(const os::InputFile& file, const std::function<bool(Hdu)>& visit);
  /// The samples of a compressed image, before BSCALE and BZERO.
  std::shared_ptr<graph::Source> (*tiles)(std::shared_ptr<const os::InputFile> file, const Hdu& hdu,
                                          const FileAxes& axes);
  /// The Rice code of dense integers of up to 32 bits, in blocks of `kRiceBlock`.
  Buffer (*rice)(const Buffer& samples);
};

inline constexpr int kRiceBlock = 32;

}  // namespace voxmill::io::fits
