// What `watershed` and `split_touching` share.
#pragma once

#include "filters/objects/objects.hpp"

namespace voxmill {

/// As `label`.
Image numbered(const Scope& scope, int connectivity, const Image& image);

/// Divides a landscape that has no pit but its markers. `depths` are keys that fall as it rises,
/// and `wide` says that 32 bits have no room for one more. Only `mask`, which is bool, takes part.
/// Without `markers`, which are integers, the regional minima are numbered.
Image basins_of(const Scope& scope, int connectivity, const Image& depths, bool wide,
                const std::optional<Image>& mask, const std::optional<Image>& markers);

}  // namespace voxmill
