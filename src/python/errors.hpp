#pragma once

#include <exception>

#include "python/bindings.hpp"

namespace voxmill::python {

/// Makes a C++ exception Python's current one. Voxmill's become the built-in classes of the same
/// meaning, and a `FileError` the subclass of `OSError` for its errno.
void set_python_error(const std::exception_ptr& error) noexcept;

void bind_errors(nb::module_& module);

}  // namespace voxmill::python
