#include "voxmill/graph/operators/drainage.hpp"

#include "io/serial/operators.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::Drainage, type, frame, connectivity)
const Stored<pattern::Drainage> kStoredDrainage("drainage");

}  // namespace voxmill::io::serial
