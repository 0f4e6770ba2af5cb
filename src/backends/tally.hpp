#pragma once

#include <atomic>
#include <cstdint>

namespace voxmill {

/// The running totals behind `counters()`.
struct Tally {
  std::atomic<std::int64_t> passes, samples, bytes_uploaded, bytes_downloaded, kernels_compiled;
};

inline Tally tally;

}  // namespace voxmill
