#include "voxmill/graph/operators/nearest.hpp"

#include "io/serial/operators.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::Gap, answer, length, reach)
VOXMILL_FIELDS(pattern::Parabolas, answer, axis, length, weight, cap)

namespace {

const Stored<pattern::Gap> kGap("gap");
const Stored<pattern::Parabolas> kParabolas("parabolas");

}  // namespace
}  // namespace voxmill::io::serial
