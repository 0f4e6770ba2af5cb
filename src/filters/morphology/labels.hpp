// Morphology that keeps the objects of a label image apart.
#pragma once

#include "filters/morphology/element.hpp"

namespace voxmill::morphology {

/// Of objects that are equally near, the one whose nearest voxel is first in raster order wins.
Image dilate_labels(const Element& element, const Image& labels);
Image erode_labels(const Element& element, const Image& labels);
Image open_labels(const Element& element, const Image& labels);
Image close_labels(const Element& element, const Image& labels);

}  // namespace voxmill::morphology
