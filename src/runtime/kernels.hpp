// Raw kernels in a plan. Each output has a stage, and the first of a call launches for all.
#pragma once

#include <span>
#include <vector>

#include "runtime/regions.hpp"

namespace voxmill::runtime {

/// Sets `launched` in the region of the first stage of each call, and `launcher` in them all.
void find_launches(const Plan& plan, Regions& regions);

/// Whether the stage's kernel has to run for its region. A global one runs even for empty outputs.
bool launches(const Stage& stage, const Region& region);

/// What a launch over `domain` takes of an array of `shape`, or makes of it.
Box kernel_box(const KernelCall& call, const Box& domain, const Shape& shape);

/// The same for input number `k`, which may be a table.
Box kernel_input_box(const KernelCall& call, const Box& domain, std::size_t k, const Shape& shape);

/// Roughly, the operations of a launch.
double kernel_work(const KernelCall& call, const Box& domain);

/// Gives each output's `kernel_box`. The inputs are on the lane's device, with any strides.
std::vector<Buffer> run_kernel(Device& lane, const KernelCall& call, const Box& domain,
                               std::span<const Buffer> inputs);

}  // namespace voxmill::runtime
