// The stored names of enumerators, in their order. A name never changes.
#pragma once

#include <array>
#include <string_view>

#include "graph/kernel.hpp"
#include "voxmill/core/geometry.hpp"
#include "voxmill/expr/program.hpp"
#include "voxmill/graph/patterns.hpp"

namespace voxmill::io::serial {

template <class Enum>
constexpr auto stored_names(Enum tag) {
  return names_of(tag);
}

template <class... Names>
constexpr auto list_of(Names... names) {
  return std::array{std::string_view(names)...};
}

constexpr auto stored_names(Axis /*tag*/) { return list_of("t", "z", "y", "x", "c"); }

constexpr auto stored_names(Frame /*tag*/) {
  return list_of("scanner", "aligned", "talairach", "mni", "other_template");
}

constexpr auto stored_names(pattern::Lines::Kind /*tag*/) {
  return list_of("correlate", "maximum");
}

constexpr auto stored_names(pattern::Fold::Kind /*tag*/) { return list_of("sum", "min", "max"); }

constexpr auto stored_names(KernelParameter::Role /*tag*/) {
  return list_of("in", "table", "inout", "out", "raw_out", "scalar");
}

constexpr auto stored_names(expr::Op /*tag*/) {
  return list_of("input", "constant", "parameter", "index", "convert", "reinterpret", "abs", "sqrt",
                 "floor", "trunc", "rint", "add", "subtract", "multiply", "divide", "min", "max",
                 "bit_and", "bit_or", "bit_xor", "shift_left", "shift_right", "equal", "less",
                 "less_equal", "select", "fma");
}
static_assert(stored_names(expr::Op{}).size() == static_cast<std::size_t>(expr::Op::fma) + 1,
              "a new operation needs a name here");

}  // namespace voxmill::io::serial
