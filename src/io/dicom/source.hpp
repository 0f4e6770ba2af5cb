#pragma once

#include <memory>
#include <vector>

#include "io/dicom/stack.hpp"
#include "voxmill/graph/image.hpp"
#include "voxmill/graph/io.hpp"

namespace voxmill::io::dicom {

/// The stack's volumes lie along t.
std::shared_ptr<const graph::Source> stack_source(Stack stack, PixelType type);

/// Even slices from those of `source`, which `info` describes and which lie at `depths`. Changes
/// `info` to describe the result. Labels take the nearest slice.
std::shared_ptr<const graph::Source> resampled(std::shared_ptr<const graph::Source> source,
                                               std::vector<double> depths, ImageInfo& info);

}  // namespace voxmill::io::dicom
