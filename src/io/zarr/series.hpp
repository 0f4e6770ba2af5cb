// Which of a group's images is meant.
#pragma once

#include <string>
#include <vector>

#include "io/zarr/ome.hpp"

namespace voxmill::io::zarr {

/// An image or an array within a group.
struct Series {
  /// Its path from the group, or the number of one of the group's own multiscales.
  std::string name;
  /// What it calls itself; may be empty.
  std::string title;
  fs::path folder;
  /// Among the multiscales in its folder.
  std::size_t number = 0;
  bool is_array = false;
};

/// An image's multiscales and labels. Of any other group the images at any depth or, if there are
/// none, the arrays.
std::vector<Series> series_in(const Store& store, const Node& node);

/// Without `wanted`: the node itself if it is an image or an array, or else its only series.
Series choose_series(const Store& store, const Node& node,
                     const std::optional<std::string>& wanted);

}  // namespace voxmill::io::zarr
