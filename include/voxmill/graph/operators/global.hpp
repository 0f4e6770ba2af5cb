#pragma once

#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// An operator for which any sample may depend on any other of its *frame*. It keeps the grid, and
/// its load program has one output. A frame that is too large for a pass is done in blocks, so a
/// `Blockwise` is registered for each such operator.
class Global : public Operator {
 public:
  /// The image's length along the axes that the operator works along, and 1 along the others.
  virtual Shape frame_shape() const = 0;
};

}  // namespace voxmill::pattern
