// Rewrites of a pass that keep its result and suit its memory to long rows, which is what every
// pattern here runs fastest on.
#pragma once

#include "backends/device.hpp"

namespace voxmill::cpu {

/// Replaces inputs whose rows would take a cache line for each sample, as in Fortran order, by
/// copies.
void copy_transposed_inputs(Hook& hook);

/// Merges into x the axes that the pattern and the hooks do not tell from x, where strides allow.
/// Then, where x is short and no window runs along it, treats it as the channels and y as x.
void lengthen_rows(Pass& pass);

}  // namespace voxmill::cpu
