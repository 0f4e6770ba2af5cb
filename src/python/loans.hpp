// CUDA memory that two libraries use on different streams. Pools reuse a block as soon as it is
// dropped, so whoever gives one back first orders the owner's later work after its own.
#pragma once

#include "python/arrays.hpp"

namespace voxmill::python {

/// Makes all streams wait for Voxmill's work when `array`, of the library with this `from_dlpack`,
/// is let go.
void guard_input(Array& array, nb::handle library);

/// Says that the library's current stream waits for all that is queued so far. If that is also the
/// stream on which it frees and writes, inputs that this thread lets go next need nothing more.
void note_ordered(nb::handle library, Place place);

/// The buffer for a consumer on another stream: when it is let go, Voxmill's work waits for all.
Buffer guarded_output(Buffer buffer);

}  // namespace voxmill::python
