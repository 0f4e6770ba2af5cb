#include "voxmill/graph/operators/per_label.hpp"

#include "io/serial/operators.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::PerLabel, shape, frames, label_type, value_type, positions, products,
               bounds, exits, table_shape, sum, squares, extremes)
const Stored<pattern::PerLabel> kStoredPerLabel("per_label");

}  // namespace voxmill::io::serial
