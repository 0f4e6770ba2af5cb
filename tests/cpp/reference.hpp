// What a pass must give, by plain loops that follow the headers and share no code with a back end.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "backends/device.hpp"

namespace voxmill::test {

/// A sample in the low bytes, the rest zero.
using Bits = std::uint64_t;

/// Visits a box in raster order.
void each_position(const Box& box, const std::function<void(const Index&)>& function);

Bits bits_at(const Buffer& buffer, const Index& position);

/// One operation. `from` is the type of the last operand.
Bits apply(expr::Op op, PixelType to, PixelType from, Bits a, Bits b = 0, Bits c = 0);

/// The samples of the output in raster order. The inputs are on the host.
std::vector<Bits> reference(const Pass& pass);

}  // namespace voxmill::test
