// The settings in force, and the jobs that run under them.
#pragma once

#include <functional>
#include <vector>

#include "core/job.hpp"
#include "voxmill/core/buffer.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill::runtime {

/// The devices that the user named for this thread; none for "auto".
std::vector<Place> named_devices();

/// Gives `job` this thread's budget and trace.
void configure(Job& job);

/// Calls the interrupt check, and this thread's progress callback with the state of `job`.
void report(const Job& job);
void check_interrupt();
void tell_progress(const Job& job);

/// Runs `work` on this thread as a job under its settings, and throws the first cause of a failure.
void run_job(const std::function<void()>& work);

}  // namespace voxmill::runtime
