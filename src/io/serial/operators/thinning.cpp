#include "voxmill/graph/operators/thinning.hpp"

#include "io/serial/operators.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::Thinning, has_strangers, frame)
const Stored<pattern::Thinning> kStoredThinning("thinning");

}  // namespace voxmill::io::serial
