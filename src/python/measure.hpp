// Python's `measure`, which can also run on a Dask cluster.
#pragma once

#include "python/call.hpp"

namespace voxmill::python {

/// The registry's step, with `client` added.
const Step& measure_step();

nb::object call_measure(const Step& step, std::span<const nb::handle> values,
                        std::span<const Keyword> keywords);

}  // namespace voxmill::python
