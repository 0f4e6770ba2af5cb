#include "voxmill/graph/operators/correlation.hpp"

#include "io/serial/operators.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::Correlation, type, shape, before, weights, border, outside)

const Stored<pattern::Correlation> kStored("correlation");

}  // namespace voxmill::io::serial
