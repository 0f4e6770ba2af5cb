// Where the parts of a concatenation go.
#pragma once

#include "backends/device.hpp"
#include "voxmill/graph/operators/join.hpp"

namespace voxmill {

/// Calls `copy(from, to)` for each table that has samples, and its place in the output.
void each_part(const pattern::Concatenate& parts, const Pass& pass, const auto& copy) {
  Index start{};
  for (const Table& table : pass.tables) {
    if (table.buffer.bytes() == 0) continue;
    copy(table.buffer, pass.output.crop({start, table.buffer.shape}));
    start[parts.axis] += table.buffer.shape[parts.axis];
  }
}

}  // namespace voxmill
