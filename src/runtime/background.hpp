// The work that `compute` starts: one job at a time, in order, on a thread of its own.
#pragma once

#include <functional>
#include <span>

#include "runtime/walk.hpp"

namespace voxmill::runtime {

/// Queues `work`, which makes `images` keep their pixels, as a job under this thread's settings.
void start_in_background(std::span<const Image> images, std::function<void()> work);

/// Whether nothing is queued, and no failure is waiting to be thrown.
bool is_background_idle();

/// The walk of the images, once the jobs for anything in it are done. Throws what those threw.
Walk settled_walk(std::span<const Image> images);

/// Waits for every job, and throws the first failure that has not been thrown yet.
void wait_for_background();

}  // namespace voxmill::runtime
