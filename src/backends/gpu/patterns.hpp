// Each pattern's choice of kernel and of launch shape. A file here pairs with those in kernels/.
#pragma once

#include "backends/gpu/gpu_device.hpp"
#include "core/by_kind.hpp"

namespace voxmill::gpu {

void run(GpuDevice& device, const Pass& pass, const pattern::Stencil& stencil);
void run(GpuDevice& device, const Pass& pass, const pattern::Lines& lines);
void run(GpuDevice& device, const Pass& pass, const pattern::Rank& rank);
void run(GpuDevice& device, const Pass& pass, const pattern::Scan& scan);
void run(GpuDevice& device, const Pass& pass, const pattern::Fold& fold);
void run(GpuDevice& device, const Pass& pass, const pattern::Histogram& histogram);

using Operators = ByKind<struct OnGpu, pattern::Operator, void, GpuDevice&, const Pass&>;
/// One of these, beside the function, says how an operator runs.
template <class Kind>
using Runs = Operators::Case<Kind>;

inline void run(GpuDevice& device, const Pass& pass, const pattern::SharedOperator& given) {
  Operators::call(*given, device, pass);
}

/// Whether one march does all of `lines`.
bool can_march(const pattern::Lines& lines, const Shape& shape, const Limits& limits);

/// A stencil that reads at no offset.
void run_map(GpuDevice& device, const Pass& pass);

/// One window of any length.
void run_long_window(GpuDevice& device, const Pass& pass, const pattern::Lines& lines);

/// The type in which kernels hold keys of `type`.
constexpr PixelType key_word(PixelType type) {
  return size_of(type) == 8 ? PixelType::uint64 : PixelType::uint32;
}

}  // namespace voxmill::gpu
