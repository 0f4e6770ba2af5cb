// Where the samples of a NRRD file lie, and how they are encoded.
#pragma once

#include <vector>

#include "io/nrrd/header.hpp"
#include "io/samples.hpp"

namespace voxmill::io::nrrd {

/// `attached` is what follows the header, which is used unless that names other files.
Image read_data(const Text& header, const ImageInfo& info, const Order& order,
                const SampleFile& attached, bool allow_outside);

}  // namespace voxmill::io::nrrd
