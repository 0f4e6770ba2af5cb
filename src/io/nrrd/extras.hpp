// What a NRRD header says beyond the grid, on its way from one file to another.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/nrrd/header.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill::io::nrrd {

struct Extras {
  /// Of the channels; empty if unknown.
  std::string kind;
  /// From the coordinates of gradients, vectors or tensors to LPS.
  std::optional<Affine> frame;
  /// The dimension that a sequence of Slicer's runs along, which its keys name, or -1.
  int sequence = -1;
  /// Of the sequence's index.
  std::string label;
  std::string unit;
  std::vector<Pair> pairs;
};

/// For `ImageInfo::header`; null if there is nothing to carry.
std::shared_ptr<const Header> carry(const Extras& extras, const ImageInfo& info);

/// What still holds of an image that descends from a NRRD file.
Extras still_true(const ImageInfo& info);

}  // namespace voxmill::io::nrrd
