#pragma once

#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <cstdint>

#include "core/job.hpp"

namespace voxmill::io {

/// Calls `make` with 0, 1 and so on, on all cores, for as long as `is_wanted` holds of the number.
/// `use` gets the results one at a time and in order; at most `in_flight` exist at once. As with
/// `in_parallel`, it is part of the caller's job.
void run_pipeline(std::int64_t in_flight, const auto& is_wanted, const auto& make,
                  const auto& use) {
  using Result = decltype(make(0));
  using Mode = tbb::filter_mode;
  Job* const job = Job::current();
  std::int64_t started = 0;
  const auto first = [&](tbb::flow_control& control) {
    if (!is_wanted(started)) control.stop();
    return started++;
  };
  const auto second = [&](std::int64_t number) {
    const Job::Scope scope(job);
    stop_if_cancelled();
    return make(number);
  };
  const auto third = [&](Result result) {
    const Job::Scope scope(job);
    use(result);
  };
  // In a context of its own: cancelled with its caller's, it would return as if it were done.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_pipeline(in_flight,
                           tbb::make_filter<void, std::int64_t>(Mode::serial_in_order, first) &
                               tbb::make_filter<std::int64_t, Result>(Mode::parallel, second) &
                               tbb::make_filter<Result, void>(Mode::serial_in_order, third),
                           context);
  });
}

}  // namespace voxmill::io
