#pragma once

#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// An operator for which any sample may depend on any other of its *frame*. It keeps the grid and
/// has no tables. A frame that is too large for a pass is done in blocks: unless the operator is
/// `Iterative`, its load program has one output and a `Blockwise` is registered for it.
class Global : public Operator {
 public:
  /// The image's length along the axes that the operator works along, and 1 along the others.
  virtual Shape frame_shape() const = 0;
};

/// A global operator whose blocks exchange their rims until none changes. Its load program may have
/// several outputs, and a `Roundwise` is registered for it.
class Iterative : public Global {};

}  // namespace voxmill::pattern
