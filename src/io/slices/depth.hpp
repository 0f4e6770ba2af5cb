#pragma once

#include "voxmill/io/files.hpp"

namespace voxmill::io {

/// For a stack whose files give the size of a pixel but no distance between slices, so that 1
/// stands in for it. Says so, unless the user's options make up for it.
void warn_of_depth(const ImageInfo& info, const ReadOptions& options);

}  // namespace voxmill::io
