// For global operators that copy what they load into arrays of their own.
#pragma once

#include "backends/cpu/interpreter.hpp"
#include "backends/cpu/tiling.hpp"

namespace voxmill::cpu {

/// Evaluates `load` over a domain of one channel. `take(at, count, interpreter)` is called, on any
/// thread, when the interpreter's outputs hold `count` samples along x from `at` of the domain on.
void each_loaded(const Hook& load, const Box& domain, std::int64_t threads, const auto& take) {
  const Routine routine(load, {.domain = domain});
  const Grid parts({{}, domain.shape}, leading_part(domain.shape, 1 << 17));
  share(parts.count(), threads, [&](Tasks& tasks) {
    Interpreter interpreter(routine);
    while (const auto task = tasks.next()) {
      const Box part = parts[*task];
      each_row(part, [&](const Row& row) {
        for (std::int64_t x = part.start[kX]; x < part.end(kX); x += routine.block) {
          const std::int64_t count = std::min(routine.block, part.end(kX) - x);
          interpreter.evaluate(row, {x, count});
          take(Index{row[kT], row[kZ], row[kY], x, 0}, count, interpreter);
        }
      });
    }
  });
}

}  // namespace voxmill::cpu
