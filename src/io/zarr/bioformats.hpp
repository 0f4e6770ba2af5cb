#pragma once

#include "io/zarr/ome.hpp"

namespace voxmill::io::zarr {

/// Before OME-Zarr 0.4, bioformats2raw kept the size of voxels in a file of OME-XML. Adds that to
/// the attributes of such a series, as 0.4 has it.
void add_calibration(const Store& store, Multiscale& image, const AxisOrder& axes);

}  // namespace voxmill::io::zarr
