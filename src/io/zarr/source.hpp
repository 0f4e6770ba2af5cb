#pragma once

#include <memory>

#include "core/folder.hpp"
#include "io/zarr/layout.hpp"

namespace voxmill::io::zarr {

/// The chunks of the array in the folder that `watch` watches.
std::shared_ptr<graph::Source> array_source(Store store, os::FolderWatch watch, Layout layout,
                                            AxisOrder axes);

}  // namespace voxmill::io::zarr
