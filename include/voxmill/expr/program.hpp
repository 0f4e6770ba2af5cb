// The per-voxel maths in flat form: what back ends run. Every operation has one exact result for
// every input, so all devices agree bit for bit (any NaN counts as any other).
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "voxmill/core/pixel_type.hpp"
#include "voxmill/core/shape.hpp"

namespace voxmill::expr {

/// Operands and result have one type unless said. Float results are rounded to nearest, with
/// denormals kept. Integer results wrap; the arithmetic that users see widens first.
enum class Op : std::uint8_t {
  // No operands.
  input,      ///< Input number `immediate`, read at `offset` from the current sample.
  constant,   ///< The bits in `immediate`, built into kernels.
  parameter,  ///< The same, but passed to kernels, so that a new value needs no new kernel.
  index,      ///< The int64 position of the current sample along axis `immediate` of the image.
  // One operand.
  convert,      ///< To any type: nearest (ties to even) and saturated; NaN to 0; to bool, `!= 0`.
  reinterpret,  ///< The same bits as a type of that size, or an integer's low bits. Not to bool.
  abs,          ///< Floats only, as are the next four.
  sqrt,
  floor,
  trunc,
  rint,
  // Two operands. Only min, max, the three bit operations and equal take bool.
  add,
  subtract,
  multiply,
  divide,  ///< Integers: towards zero; x / 0 is 0; the lowest value / -1 wraps.
  min,     ///< Floats: NaN if either is NaN, and -0 is below +0. Likewise max.
  max,
  bit_and,  ///< Integers and bool, as are the next two.
  bit_or,
  bit_xor,
  shift_left,   ///< Integers; the count is taken modulo the width.
  shift_right,  ///< The same; keeps the sign of a signed type.
  equal,        ///< To bool, as are the next two; false if either is NaN.
  less,
  less_equal,
  // Three operands.
  select,  ///< The second operand where the first, a bool, is true, else the third.
  fma,     ///< Floats: a * b + c, rounded once.
};

constexpr int operand_count(Op op) {
  if (op >= Op::select) return 3;
  if (op >= Op::add) return 2;
  return op >= Op::convert ? 1 : 0;
}

/// Steps along t, z, y, x and c.
using Offset = std::array<std::int32_t, kAxisCount>;

struct Instruction {
  Op op = Op::constant;
  PixelType type = PixelType::boolean;
  /// Positions of earlier instructions; unused ones are 0.
  std::array<std::int32_t, 3> operands{};
  Offset offset{};
  /// A constant's or parameter's sample is in the low bytes, and the rest are zero.
  std::uint64_t immediate = 0;

  friend bool operator==(const Instruction&, const Instruction&) = default;
};

/// Instructions in an order that they can run in, none unused.
struct Program {
  std::vector<Instruction> code;
  /// Positions in `code`.
  std::vector<std::int32_t> outputs;

  PixelType type(std::size_t output = 0) const { return code[outputs[output]].type; }
  /// The largest offset along each axis, in either direction.
  Index reach() const;
  bool uses(Op op) const;
  /// The input that the only output repeats unchanged, if that is all the program does.
  std::optional<int> copied_input() const;
  /// Appends bytes that are equal for programs that differ only in their parameters' values.
  void append_key(std::string& key) const;
};

/// The program that repeats its one input.
Program identity(PixelType type);

}  // namespace voxmill::expr
