// Checks of the arrays that lie over a window: footprints, heights and kernels.
#pragma once

#include <span>

#include "filters/windows.hpp"

namespace voxmill {

/// An argument of the scope's step, with `lengths` along the scope's axes.
struct ArrayArgument {
  const Scope& scope;
  std::string_view name;
  std::span<const std::int64_t> lengths;

  /// Refuses another rank, a shape that does not hold `count` values, and too many or none.
  Shape shape(std::size_t count) const;
  [[noreturn]] void reject(std::string_view requirement) const;
};

}  // namespace voxmill
