#include "io/slices/depth.hpp"

#include <fmt/format.h>

#include "core/file.hpp"
#include "io/holds.hpp"

namespace voxmill::io {

void warn_of_depth(const ImageInfo& info, const ReadOptions& options) {
  const Geometry& geometry = info.geometry;
  if (!geometry.calibrated() || info.shape[kZ] == 1 || options.spacing || options.affine ||
      options.like || (options.axes && options.axes->find('z') == std::string::npos)) {
    return;
  }
  warn(
      fmt::format("read: {0} gives no distance between slices, so 1{1} is taken; if it is another, "
                  "pass spacing DISTANCE,{2:.6g},{3:.6g} (in {1})",
                  os::in_quotes(info.name), name_of(geometry.unit), geometry.spacing(kY),
                  geometry.spacing(kX)));
}

}  // namespace voxmill::io
