// A hook made ready for the interpreter. One routine serves all the threads of a pass.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "backends/cpu/simd/kernels.hpp"
#include "backends/cpu/source.hpp"
#include "backends/device.hpp"

namespace voxmill::cpu {

struct RoutineOptions {
  /// Where the hook's inputs lie in the image.
  Box domain;
  Border border = Border::nearest;
  /// How many of the program's first inputs are a pattern's results.
  std::size_t results = 0;
};

/// Values are numbered by their position in the program.
struct Routine {
  /// One read of an input, shared by the values that differ only by a short way along x.
  struct Fetch {
    struct Tap {
      std::int32_t value = 0;
      std::int64_t bytes = 0;
    };

    Source source;
    std::vector<Tap> taps;
    /// Samples from the first tap to the last.
    std::int64_t spread = 0;
    std::int64_t spare = 0;
    /// Whether it needs for one row what the next fetch had for the row above.
    bool inherits = false;
  };

  /// The values that change equally often, and how to compute them.
  struct Stage {
    /// Constants, parameters and indices.
    std::vector<std::int32_t> leaves;
    std::vector<Fetch> fetches;
    std::vector<Step> steps;
  };

  /// A value that is a result of the pattern.
  struct Result {
    std::int32_t value = 0;
    std::size_t number = 0;
    std::int64_t size = 0;
  };

  enum Rate : std::uint8_t { kOnce, kEachRow, kEachSample };

  Routine(const Hook& hook, const RoutineOptions& options);

  expr::Program program;

  Box domain;
  std::vector<Rate> rates;
  std::array<Stage, 3> stages;
  std::vector<Result> results;
  /// Whether any fetch does.
  bool inherits = false;
  /// How many samples to evaluate at once, so that the values in use fit the first cache.
  std::int64_t block = 0;
  /// Where each value that needs memory lies in a thread's scratch, and the size of that.
  std::vector<std::int64_t> homes;
  std::int64_t scratch_bytes = 0;
};

}  // namespace voxmill::cpu
