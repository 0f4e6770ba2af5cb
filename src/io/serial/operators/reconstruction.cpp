#include "voxmill/graph/operators/reconstruction.hpp"

#include "io/serial/operators.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::Reconstruction, type, frame, connectivity)
const Stored<pattern::Reconstruction> kStoredReconstruction("reconstruction");

}  // namespace voxmill::io::serial
