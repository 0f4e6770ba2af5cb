#include "io/serial/operators.hpp"
#include "voxmill/graph/operators/likeness.hpp"
#include "voxmill/graph/operators/recursion.hpp"
#include "voxmill/graph/operators/stencil_sums.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::Likeness, search, patch, footprint, channels, start, costs, border)
VOXMILL_FIELDS(pattern::Recursion, axis, gain, matrices, steady, forward, backward, lead, border,
               outside)
VOXMILL_FIELDS(pattern::StencilSums, axis, shape, reach)

namespace {

const Stored<pattern::Likeness> kLikeness("likeness");
const Stored<pattern::Recursion> kRecursion("recursion");
const Stored<pattern::StencilSums> kStencilSums("stencil_sums");

}  // namespace
}  // namespace voxmill::io::serial
