#pragma once

#include <span>

#include "runtime/shaping.hpp"
#include "voxmill/runtime/compute.hpp"

namespace voxmill::runtime {

/// The request for `outputs`, whose walk is `graph`, under the budget of this thread's job.
Request request_for(const Walk& graph, std::span<const Output> outputs,
                    std::span<const Place> named);

std::vector<Output> kept(std::span<const Image> images);
std::vector<Image> images_of(std::span<const Output> outputs);

}  // namespace voxmill::runtime
