// The operators that make, read and cut tables.
#include "io/serial/operators.hpp"
#include "voxmill/graph/operators/lookup.hpp"
#include "voxmill/graph/operators/moments.hpp"
#include "voxmill/graph/operators/partition.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::Lookup, kind, table)
VOXMILL_FIELDS(pattern::Blend, image, cells, table)
VOXMILL_FIELDS(pattern::Moments, rows)
VOXMILL_FIELDS(pattern::Partition, length, parts)

namespace {

const Stored<pattern::Lookup> kLookup("lookup");
const Stored<pattern::Blend> kBlend("blend");
const Stored<pattern::Moments> kMoments("moments");
const Stored<pattern::Partition> kPartition("partition");

}  // namespace
}  // namespace voxmill::io::serial
