// Compressed images: a table with a row for each tile. The tiles are fetched here and not by
// CFITSIO, which believes the lengths within them and so crashes on a damaged file.
#pragma once

#include <memory>

#include "io/fits/module/table.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill::io::fits {

/// The samples before BSCALE and BZERO.
std::shared_ptr<graph::Source> tile_source(std::shared_ptr<const os::InputFile> file,
                                           const Hdu& hdu, const FileAxes& axes);

}  // namespace voxmill::io::fits
