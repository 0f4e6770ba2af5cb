// Labels that are written into the store of their image, as "a.ome.zarr/labels/cells".
#pragma once

#include <memory>

#include "io/zarr/layout_write.hpp"
#include "io/zarr/level.hpp"

namespace voxmill::io::zarr {

class LabelPlace {
 public:
  /// Null unless `path` is a name in the folder "labels" of a Zarr node. Makes that folder.
  static std::unique_ptr<LabelPlace> at(const fs::path& path);

  explicit LabelPlace(const fs::path& path);
  /// Removes the folder "labels" if it made it and nothing came of it.
  ~LabelPlace();
  LabelPlace(const LabelPlace&) = delete;
  LabelPlace& operator=(const LabelPlace&) = delete;

  /// Marks `info` as labels, gives it the image's geometry, and takes the image's version and
  /// number of levels where none are given. Refuses what does not fit. Returns the shapes for the
  /// levels.
  std::vector<Shape> fit(ImageInfo& info, WriteOptions& options) const;
  /// `axes` with the spatial ones in the image's order, by which viewers lay them over it.
  AxisOrder in_order(AxisOrder axes) const;
  /// Adds the name and the way back to the image.
  void link(Json& attributes, OmeVersion version) const;
  /// Enters labels that have been written with these `documents` in the lists of the store.
  void announce(const Documents& documents, OmeVersion version) const;

 private:
  /// Those of the image's levels, as far as a pyramid can follow them.
  std::vector<Shape> shapes_like_image(const Shape& finest) const;

  Store store_;
  fs::path labels_;
  Multiscale image_;
  Level finest_;
  bool has_made_folder_ = false;
};

}  // namespace voxmill::io::zarr
