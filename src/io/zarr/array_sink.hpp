#pragma once

#include <memory>

#include "core/folder.hpp"
#include "io/zarr/layout_write.hpp"

namespace voxmill::io::zarr {

/// Writes the chunks of an array of `shape` to `name` in `folder`, which outlives the sink. With
/// `takes_whole_files` it asks for a shard at a time, so that other processes can write the others.
std::shared_ptr<graph::Sink> array_sink(os::OutputFolder& folder, fs::path name,
                                        const Packing& packing, const Shape& shape,
                                        bool takes_whole_files);

}  // namespace voxmill::io::zarr
