// The patterns on the CPU, a file for each kind.
#pragma once

#include "backends/device.hpp"
#include "core/by_kind.hpp"

namespace voxmill::cpu {

void run(const pattern::Stencil& stencil, const Pass& pass);
void run(const pattern::Lines& lines, const Pass& pass);
void run(const pattern::Rank& rank, const Pass& pass);
void run(const pattern::Scan& scan, const Pass& pass);
void run(const pattern::Fold& fold, const Pass& pass);
void run(const pattern::Histogram& histogram, const Pass& pass);

using Operators = ByKind<struct OnCpu, pattern::Operator, void, const Pass&>;
/// One of these, beside the function, says how an operator runs.
template <class Kind>
using Runs = Operators::Case<Kind>;

inline void run(const pattern::SharedOperator& given, const Pass& pass) {
  Operators::call(*given, pass);
}

/// As `Device::fuses`.
bool fuses(const pattern::Lines& lines, const Shape& shape);

}  // namespace voxmill::cpu
