// `write` as Python has it, which also fills arrays and saves tables.
#pragma once

#include "python/call.hpp"

namespace voxmill::python {

/// The registry's step, with the arrays in its help and `axes` as a last parameter.
const Step& write_step();

/// As `call`, for that step.
nb::object call_write(const Step& step, std::span<const nb::handle> values,
                      std::span<const Keyword> keywords);

}  // namespace voxmill::python
