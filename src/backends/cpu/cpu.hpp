#pragma once

#include <string>

#include "backends/device.hpp"

namespace voxmill::cpu {

Device& device();

/// The threads and the instruction set in use, as in "2 threads, AVX3".
std::string description();

/// How many threads share a pass.
int thread_count();

}  // namespace voxmill::cpu
