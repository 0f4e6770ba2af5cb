// The class `use`.
#pragma once

#include "python/bindings.hpp"
#include "voxmill/runtime/settings.hpp"

namespace voxmill::python {

/// The devices, budget and trace of this thread's `with` blocks, for another thread to take on.
Settings settings_in_force();

void bind_settings(nb::module_& module);

}  // namespace voxmill::python
