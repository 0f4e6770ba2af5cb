#pragma once

#include <optional>

#include "backends/device.hpp"
#include "runtime/walk.hpp"

namespace voxmill::runtime {

/// Opens the device on first use. A missing one is a `ValueError`.
Device& device_at(Place place);

/// Where to run `graph`, whose result is wanted at `destination`.
Device& choose_device(const Walk& graph, Place destination);

}  // namespace voxmill::runtime
