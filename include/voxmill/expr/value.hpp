// Per-voxel maths written with ordinary operators. A `Value` records operations instead of doing
// them, C++ loops unroll, and `compile` flattens the record. See `Op` for what each one computes.
#pragma once

#include <memory>
#include <span>
#include <type_traits>

#include "voxmill/expr/program.hpp"

namespace voxmill::expr {

template <class T>
concept Number = std::is_arithmetic_v<T>;

/// The bits of `number` as a sample of `type`, converted as `Op::convert` would.
std::uint64_t sample_bits(PixelType type, long double number);

class Value {
 public:
  struct Record;

  /// A bare number: a constant that takes the type of the values that it is combined with.
  template <Number T>
  Value(T number) : number_(static_cast<long double>(number)) {}
  /// Applies `instruction` to `operands`, whose types the caller has checked.
  Value(const Instruction& instruction, std::span<const Value> operands);

  /// Throws for a bare number.
  PixelType type() const;
  /// This value, or for a bare number a constant of `type`.
  Value or_constant(PixelType type) const;
  const Record* record() const { return record_.get(); }

 private:
  std::shared_ptr<const Record> record_;
  long double number_ = 0;  // Holds every 64-bit integer and every double.
};

Value input(int number, PixelType type, const Offset& offset = {});
Value constant(PixelType type, long double number);
Value parameter(PixelType type, long double number);
Value index(Axis axis);

Value convert(const Value& a, PixelType type);
Value reinterpret(const Value& a, PixelType type);
Value abs(const Value& a);
Value sqrt(const Value& a);
Value floor(const Value& a);
Value trunc(const Value& a);
Value rint(const Value& a);
Value min(const Value& a, const Value& b);
Value max(const Value& a, const Value& b);
Value select(const Value& condition, const Value& yes, const Value& no);
Value fma(const Value& a, const Value& b, const Value& c);
Value is_nan(const Value& a);

// Operands must have one type; a mismatch throws `TypeError`.
Value operator-(const Value& a);
Value operator~(const Value& a);
Value operator!(const Value& a);
Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);
Value operator&(const Value& a, const Value& b);
Value operator|(const Value& a, const Value& b);
Value operator^(const Value& a, const Value& b);
Value operator<<(const Value& a, const Value& b);
Value operator>>(const Value& a, const Value& b);
Value operator==(const Value& a, const Value& b);
Value operator!=(const Value& a, const Value& b);
Value operator<(const Value& a, const Value& b);
Value operator<=(const Value& a, const Value& b);
Value operator>(const Value& a, const Value& b);
Value operator>=(const Value& a, const Value& b);

/// Flattens `outputs`; equal subexpressions are computed once.
Program compile(std::span<const Value> outputs);
inline Program compile(const Value& output) { return compile({&output, 1}); }

}  // namespace voxmill::expr
