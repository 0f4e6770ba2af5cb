// Exact order statistics, by radix selection: each pass counts the next digits of the keys that
// begin as the wanted ones do.
#pragma once

#include <functional>

#include "filters/reductions/reducer.hpp"

namespace voxmill::reductions {

/// A row of `count` samples for each group: those at the int64 ranks that `ranks` gives, along x,
/// from the number of samples that count. The ranks ascend, or come in pairs of equal or adjacent
/// ones that do.
Image samples_at(Reducer& reducer, std::int64_t count,
                 const std::function<Value(const Value& size)>& ranks);

}  // namespace voxmill::reductions
