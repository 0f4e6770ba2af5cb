// Labels as uint16, which Fiji and PNG prefer to the int32 that steps give.
#pragma once

#include "io/format.hpp"

namespace voxmill::io {

/// As `create` for `write`. Where the format prefers it, the labels are kept until all have come,
/// and then saved as uint16 if they fit.
std::shared_ptr<graph::Sink> create_narrowest(const Format& format, const ImageInfo& info,
                                              const std::filesystem::path& path,
                                              const WriteOptions& options);

}  // namespace voxmill::io
