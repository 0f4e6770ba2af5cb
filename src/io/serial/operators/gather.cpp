#include "voxmill/graph/operators/gather.hpp"

#include "io/serial/operators.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::Gather, source, type, map, pushes, along, mode, grid_mode, outside)

namespace {
const Stored<pattern::Gather> kStored("gather");
}  // namespace

}  // namespace voxmill::io::serial
