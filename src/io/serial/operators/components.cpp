#include "voxmill/graph/operators/components.hpp"

#include "io/serial/operators.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::Components, type, frame, neighbours, answer, least, outside)
const Stored<pattern::Components> kStoredComponents("components");

}  // namespace voxmill::io::serial
