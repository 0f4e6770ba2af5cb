// The outputs, halo and number of threads of a raw kernel's call.
#pragma once

#include <span>

#include "graph/kernel.hpp"
#include "voxmill/filters/kernel.hpp"

namespace voxmill::raw {

/// Refuses radii that no image could take.
void check_halo(std::string_view kernel, std::span<const std::int64_t> radii);

/// Fills in the rest of a call that has its code. `halo` is empty for a global kernel.
void lay_out(KernelCall& call, std::span<const Image> inputs, std::span<const std::int64_t> halo,
             const LaunchOptions& launch);

}  // namespace voxmill::raw
