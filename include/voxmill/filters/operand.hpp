#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <variant>

#include "voxmill/graph/image.hpp"

namespace voxmill {

/// An image or a number.
struct Operand {
  Operand(Image image) : value(std::move(image)) {}
  template <class T>
  Operand(T number) requires std::is_arithmetic_v<T> : value(Widest<T>(number)) {}

  std::variant<bool, std::int64_t, std::uint64_t, double, Image> value;

 private:
  template <class T>
  using Widest = std::conditional_t<
      std::is_floating_point_v<T>, double,
      std::conditional_t<std::is_same_v<T, bool> || std::is_same_v<T, std::uint64_t>, T,
                         std::int64_t>>;
};

}  // namespace voxmill
