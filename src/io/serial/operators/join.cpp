#include "voxmill/graph/operators/join.hpp"

#include "io/serial/operators.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::Join, reach, border)
VOXMILL_FIELDS(pattern::Concatenate, axis, ends)

const Stored<pattern::Join> kStoredJoin("join");
const Stored<pattern::Concatenate> kStoredConcatenate("concatenate");

}  // namespace voxmill::io::serial
