// Python's values as the registry's arguments, and back.
#pragma once

#include <optional>

#include "python/arrays.hpp"
#include "voxmill/filters/registry.hpp"

namespace voxmill::python {

bool takes_dtype(const Parameter& parameter);

/// None, text, or a number of Python's or NumPy's; nothing for any other value.
std::optional<Argument> to_single(nb::handle value);

/// The value of a parameter that takes no image: numbers, text, a path, a dtype, or lists of them.
Argument to_argument(nb::handle value, const Parameter& parameter, std::string_view step);

nb::object from_argument(const Argument& argument);

}  // namespace voxmill::python
