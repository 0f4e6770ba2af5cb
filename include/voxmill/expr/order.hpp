// Order keys: unsigned integers that sort as samples of any type do. With them the patterns that
// only compare (running maxima, ranks, extremes) need no signed or float variant.
#pragma once

#include "voxmill/expr/value.hpp"

namespace voxmill::expr {

enum class Order : std::uint8_t { ascending, descending };

/// The unsigned type of the same size.
constexpr PixelType key_type(PixelType type) { return integer_type(size_of(type), false); }

/// The key of `sample`. -0 is below +0, and NaN has the largest key in either order.
Value to_key(const Value& sample, Order order = Order::ascending);

/// The key of `number` once it is converted to `type`.
std::uint64_t key_of(PixelType type, long double number, Order order = Order::ascending);

/// The sample of `type` that has this key.
Value from_key(const Value& key, PixelType type, Order order = Order::ascending);

}  // namespace voxmill::expr
