// What a pass must give, by plain loops that follow the headers and share no code with a back end.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "backends/device.hpp"
#include "core/by_kind.hpp"

namespace voxmill::test {

/// A sample in the low bytes, the rest zero.
using Bits = std::uint64_t;

/// Visits a box in raster order.
void each_position(const Box& box, const std::function<void(const Index&)>& function);

Bits bits_at(const Buffer& buffer, const Index& position);

/// One operation. `from` is the type of the last operand.
Bits apply(expr::Op op, PixelType to, PixelType from, Bits a, Bits b = 0, Bits c = 0);

using Field = std::function<Bits(const Index&)>;

/// The sample that a border puts at `at`; nothing for a constant one.
std::optional<Index> inside(Index at, const Shape& shape, Border border);
/// Where `at` comes in the raster order of `box`.
std::int64_t place_in(const Box& box, const Index& at);
Box grown(Box box, const Index& radius);
/// Computes `field` over `box` now, to be looked up later.
Field tabulate(const Box& box, const Field& field);
/// The outputs of a hook at one sample of its inputs, which follow `results`.
std::vector<Bits> evaluate(const Hook& hook, const Index& at, const Index& origin = {},
                           Border border = Border::nearest, const std::vector<Bits>& results = {});
/// The load hook's values, continued past the edges.
Field extended(const Pass& pass, Border border, Bits outside);
/// The output that the store hook makes of `results`, which count from the domain's start.
std::vector<Bits> stored(const Pass& pass, const std::vector<Field>& results);

using References = ByKind<struct InLoops, pattern::Operator, std::vector<Bits>, const Pass&>;
/// One of these, beside the function, gives an operator's output.
template <class Kind>
using Reference = References::Case<Kind>;

/// The samples of the output in raster order. The inputs are on the host.
std::vector<Bits> reference(const Pass& pass);

}  // namespace voxmill::test
