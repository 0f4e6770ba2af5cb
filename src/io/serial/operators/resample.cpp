#include "voxmill/graph/operators/resample.hpp"

#include "io/serial/operators.hpp"
#include "voxmill/graph/operators/project.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::Sampling, length, start, step, kind, smoothing, border, extends)
VOXMILL_FIELDS(pattern::Resample, type, samplings, channels, outside, argmax)
VOXMILL_FIELDS(pattern::Project, kind, type, axis, begin, end, block)

const Stored<pattern::Resample> kResample("resample");
const Stored<pattern::Project> kProject("project");

}  // namespace voxmill::io::serial
