// One call of a step from Python.
#pragma once

#include <span>
#include <vector>

#include "python/arrays.hpp"
#include "voxmill/filters/registry.hpp"

namespace voxmill::python {

/// A keyword that is no parameter's name, for a step that takes named operands.
struct Keyword {
  std::string_view name;
  nb::handle value;
};

/// Calls `step` with one value for each parameter; a null or missing one is the default.
///
/// With an `Image` among them the result is lazy, so arrays in memory beside it are snapshots. With
/// arrays alone the work runs at once, reads them in place and returns their kind of array.
nb::object call(const Step& step, std::span<const nb::handle> values,
                std::span<const Keyword> keywords = {});

}  // namespace voxmill::python
