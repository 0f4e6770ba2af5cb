#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace voxmill {

/// How a line `a b c d` continues past its ends. The names are SciPy's.
enum class Border : std::uint8_t {
  nearest,  ///< a a a | a b c d | d d d
  reflect,  ///< c b a | a b c d | d c b
  mirror,   ///< d c b | a b c d | c b a
  wrap,     ///< b c d | a b c d | a b c
  constant  ///< k k k | a b c d | k k k, where k is `cval`
};

constexpr std::array<std::string_view, 5> names_of(Border /*tag*/) {
  return {"nearest", "reflect", "mirror", "wrap", "constant"};
}

}  // namespace voxmill
