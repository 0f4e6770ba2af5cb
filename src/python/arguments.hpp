// Python's values as the registry's arguments, and back.
#pragma once

#include <optional>

#include "filters/declare.hpp"
#include "python/arrays.hpp"
#include "voxmill/filters/registry.hpp"

namespace voxmill::python {

bool takes_dtype(const Parameter& parameter);

/// None, text, or a number of Python's or NumPy's; nothing for any other value.
std::optional<Argument> to_single(nb::handle value);

/// The value of a parameter that takes no image: numbers, text, a path, a dtype, or lists of them.
Argument to_argument(nb::handle value, const Parameter& parameter, std::string_view step);

nb::object from_argument(const Argument& argument);

/// The value of an option of a function that is no step in the registry.
template <class T>
std::optional<T> to_option(const char* step, const char* name, nb::handle value) {
  if (value.is_none()) return std::nullopt;
  Parameter parameter{.name = name};
  Converter<T>::describe(parameter);
  const Argument argument = to_argument(value, parameter, step);
  try {
    return Converter<T>::from_argument(argument);
  } catch (const Error&) {
    refuse(step, name, to_text(argument), parameter.takes);
  }
}

}  // namespace voxmill::python
