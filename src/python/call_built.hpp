// Calls whose graph a function of Python's builds, such as those of users' stencils.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "python/call.hpp"

namespace voxmill::python {

/// Takes the arguments as images, with the GIL held.
using Builder = std::function<std::vector<Image>(const std::vector<Image>&)>;

/// As `call`, where every value is an image or an array. Returns a tuple of what `build` gives.
nb::object call_built(std::string_view name, std::span<const Keyword> values, const Builder& build);

}  // namespace voxmill::python
