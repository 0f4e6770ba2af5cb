// For global operators that cannot take all the frames of a pass at once.
#pragma once

#include "backends/device.hpp"
#include "core/grid.hpp"
#include "core/lattice.hpp"

namespace voxmill {

/// Calls `function` with a pass over each part of the domain that has this shape and some of the
/// output. Its output is a view, and so need not be dense.
void each_batch(const Pass& pass, const Shape& shape, const auto& function) {
  const Grid batches({{}, pass.domain.shape}, shape);
  for (std::int64_t k = 0; k < batches.count(); ++k) {
    const Box batch = batches[k];
    const Box wanted = overlap(batch, {pass.offset, pass.output.shape});
    if (sample_count(wanted.shape) == 0) continue;
    Pass part = pass;
    for (Buffer& input : part.load.inputs) input = input.crop(batch);
    for (const Axis axis : kAllAxes) part.domain.start[axis] += batch.start[axis];
    part.domain.shape = batch.shape;
    part.offset = relative(wanted, batch.start).start;
    part.output = pass.output.crop(relative(wanted, pass.offset));
    function(part);
  }
}

/// As many of the frames in `shape` as have a lattice of fewer than 2^31 places, or one.
inline Shape batch_within(Shape shape, const Shape& frame) {
  for (const Axis axis : {kC, kT, kZ, kY, kX}) {
    while (shape[axis] > frame[axis] && Lattice(shape, frame).count >= std::int64_t{1} << 31)
      shape[axis] = divide_up(shape[axis], 2);
  }
  return shape;
}

}  // namespace voxmill
