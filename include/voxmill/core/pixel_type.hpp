#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace voxmill {

/// The type of one sample. A `boolean` takes one byte, 0 or 1.
enum class PixelType : std::uint8_t {
  boolean,
  uint8,
  int8,
  uint16,
  int16,
  uint32,
  int32,
  uint64,
  int64,
  float32,
  float64
};

/// NumPy's names, in the order of the enumerators.
constexpr std::array<std::string_view, 11> names_of(PixelType /*tag*/) {
  return {"bool",  "uint8",  "int8",  "uint16",  "int16",  "uint32",
          "int32", "uint64", "int64", "float32", "float64"};
}

/// The name of a value of any enumeration that has a `names_of`.
template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

namespace detail {
using Samples = std::tuple<bool, std::uint8_t, std::int8_t, std::uint16_t, std::int16_t,
                           std::uint32_t, std::int32_t, std::uint64_t, std::int64_t, float, double>;
}

/// Calls `function` with a zero of the C++ type that `type` stands for.
template <std::size_t first = 0, class Function>
constexpr decltype(auto) with_sample(PixelType type, Function&& function) {
  if constexpr (first + 1 < std::tuple_size_v<detail::Samples>) {
    if (static_cast<std::size_t>(type) != first) return with_sample<first + 1>(type, function);
  }
  return function(std::tuple_element_t<first, detail::Samples>{});
}

/// The pixel type that stands for the C++ type `T`.
template <class T, std::size_t first = 0>
constexpr PixelType pixel_type_of() {
  if constexpr (std::is_same_v<T, std::tuple_element_t<first, detail::Samples>>) {
    return static_cast<PixelType>(first);
  } else {
    return pixel_type_of<T, first + 1>();
  }
}

/// Bytes in one sample.
constexpr int size_of(PixelType type) {
  return with_sample(type, [](auto zero) { return static_cast<int>(sizeof zero); });
}

constexpr bool is_float(PixelType type) { return type >= PixelType::float32; }

/// True for the signed integers and the floats.
constexpr bool is_signed(PixelType type) {
  return with_sample(type, [](auto zero) { return std::is_signed_v<decltype(zero)>; });
}

/// The integer type of 1, 2, 4 or 8 bytes.
constexpr PixelType integer_type(int bytes, bool has_sign) {
  const int doublings = bytes == 8 ? 3 : bytes / 2;
  return static_cast<PixelType>(1 + 2 * doublings + (has_sign ? 1 : 0));
}

}  // namespace voxmill
