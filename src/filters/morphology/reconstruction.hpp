// What the steps that build on grey reconstruction share.
#pragma once

#include "filters/objects/objects.hpp"

namespace voxmill {

/// The reconstruction by dilation of `seed` under `limit`, on the grid of `info`. Both are keys of
/// one unsigned type, which the result has too; inputs are as in `graph::map`.
Image reconstructed_keys(const Scope& scope, int connectivity, const ImageInfo& info,
                         const std::vector<Image>& inputs, const expr::Value& seed,
                         const expr::Value& limit);

/// As `to_key`, but NaN has the least key, so that nothing passes it. `from_key` undoes it.
expr::Value passing_key(const expr::Value& sample, expr::Order order = expr::Order::ascending);

}  // namespace voxmill
