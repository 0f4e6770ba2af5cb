#include "voxmill/graph/operators/dilation.hpp"

#include "io/serial/operators.hpp"

namespace voxmill::io::serial {

VOXMILL_FIELDS(pattern::Chord, start, length)
VOXMILL_FIELDS(pattern::Dilation, type, is_binary, chords, border, outside)
VOXMILL_FIELDS(pattern::Envelope::Tap, offset, height)
VOXMILL_FIELDS(pattern::Envelope, type, taps, border, outside)

namespace {

const Stored<pattern::Dilation> kDilation("dilation");
const Stored<pattern::Envelope> kEnvelope("envelope");

}  // namespace
}  // namespace voxmill::io::serial
