#include "voxmill/expr/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "expr/assembler.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::expr {

struct Value::Record {
  Instruction instruction;
  std::array<std::shared_ptr<const Record>, 3> operands;
};

namespace {

// The kinds of type that an operation takes, as bits.
constexpr unsigned kBools = 1;
constexpr unsigned kIntegers = 2;
constexpr unsigned kFloats = 4;
constexpr unsigned kNumbers = kIntegers | kFloats;
constexpr unsigned kAnything = kBools | kNumbers;

// The one type of the operands that are not bare numbers.
PixelType shared_type(std::string_view name, unsigned kinds,
                      std::initializer_list<const Value*> operands) {
  std::optional<PixelType> type;
  for (const Value* operand : operands) {
    if (operand->record() == nullptr) continue;
    if (type && *type != operand->type()) {
      throw TypeError(fmt::format("{}: the operands are {} and {}, but must have one type", name,
                                  name_of(*type), name_of(operand->type())));
    }
    type = operand->type();
  }
  if (!type) throw TypeError(fmt::format("{}: every operand is a bare number, with no type", name));
  const unsigned kind = is_float(*type)               ? kFloats
                        : *type == PixelType::boolean ? kBools
                                                      : kIntegers;
  if ((kinds & kind) == 0)
    throw TypeError(fmt::format("{} does not take {}", name, name_of(*type)));
  return *type;
}

template <class... Values>
Value apply(std::string_view name, Op op, unsigned kinds, const Values&... operands) {
  const PixelType type = shared_type(name, kinds, {&operands...});
  const bool compares = op == Op::equal || op == Op::less || op == Op::less_equal;
  return {{.op = op, .type = compares ? PixelType::boolean : type},
          std::array{operands.or_constant(type)...}};
}

struct Flattener {
  std::int32_t flatten(const Value::Record* record) {
    const auto next = static_cast<std::int32_t>(seen.size());
    const std::int32_t number =
        numbers.find_or_add(reinterpret_cast<std::uintptr_t>(record), next,
                            [&](std::int32_t other) { return seen[other].first == record; });
    if (number != next) return seen[number].second;
    seen.emplace_back(record, 0);
    Instruction instruction = record->instruction;
    for (int k = 0; k < operand_count(instruction.op); ++k) {
      instruction.operands[k] = flatten(record->operands[k].get());
    }
    return seen[number].second = assembler.add(instruction);
  }

  Assembler assembler;
  /// Each record, with its position in the program.
  std::vector<std::pair<const Value::Record*, std::int32_t>> seen;
  PositionTable numbers;
};

}  // namespace

std::uint64_t sample_bits(PixelType type, long double number) {
  return with_sample(type, [number]<class T>(T sample) {
    if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, bool>) {
      sample = static_cast<T>(number);
    } else if (!std::isnan(number)) {
      using Limits = std::numeric_limits<T>;
      sample =
          static_cast<T>(std::clamp<long double>(std::rint(number), Limits::min(), Limits::max()));
    }
    std::uint64_t bits = 0;
    std::memcpy(&bits, &sample, sizeof sample);
    return bits;
  });
}

Value::Value(const Instruction& instruction, std::span<const Value> operands) {
  auto record = std::make_shared<Record>();
  record->instruction = instruction;
  for (std::size_t k = 0; k < operands.size(); ++k) record->operands[k] = operands[k].record_;
  record_ = std::move(record);
}

PixelType Value::type() const {
  if (!record_) throw TypeError(fmt::format("the bare number {} has no type", number_));
  return record_->instruction.type;
}

Value Value::or_constant(PixelType type) const { return record_ ? *this : constant(type, number_); }

Value input(int number, PixelType type, const Offset& offset) {
  return {{Op::input, type, {}, offset, static_cast<std::uint64_t>(number)}, {}};
}

Value constant(PixelType type, long double number) {
  return {{.op = Op::constant, .type = type, .immediate = sample_bits(type, number)}, {}};
}

Value parameter(PixelType type, long double number) {
  return {{.op = Op::parameter, .type = type, .immediate = sample_bits(type, number)}, {}};
}

Value index(Axis axis) {
  return {{.op = Op::index, .type = PixelType::int64, .immediate = axis}, {}};
}

Value convert(const Value& a, PixelType type) {
  Value typed = a.or_constant(type);
  if (typed.type() == type) return typed;
  return {{.op = Op::convert, .type = type}, {&typed, 1}};
}

Value reinterpret(const Value& a, PixelType type) {
  if (a.type() == type) return a;
  const bool narrows = !is_float(a.type()) && !is_float(type) && size_of(type) < size_of(a.type());
  if (type == PixelType::boolean || (size_of(type) != size_of(a.type()) && !narrows)) {
    throw TypeError(
        fmt::format("{} cannot be reinterpreted as {}", name_of(a.type()), name_of(type)));
  }
  return {{.op = Op::reinterpret, .type = type}, {&a, 1}};
}

Value abs(const Value& a) { return apply("abs", Op::abs, kFloats, a); }
Value sqrt(const Value& a) { return apply("sqrt", Op::sqrt, kFloats, a); }
Value floor(const Value& a) { return apply("floor", Op::floor, kFloats, a); }
Value trunc(const Value& a) { return apply("trunc", Op::trunc, kFloats, a); }
Value rint(const Value& a) { return apply("rint", Op::rint, kFloats, a); }
Value min(const Value& a, const Value& b) { return apply("min", Op::min, kAnything, a, b); }
Value max(const Value& a, const Value& b) { return apply("max", Op::max, kAnything, a, b); }
Value is_nan(const Value& a) { return !apply("is_nan", Op::equal, kAnything, a, a); }

Value select(const Value& condition, const Value& yes, const Value& no) {
  shared_type("select", kBools, {&condition});
  const PixelType type = shared_type("select", kAnything, {&yes, &no});
  return {{.op = Op::select, .type = type},
          std::array{condition, yes.or_constant(type), no.or_constant(type)}};
}

Value fma(const Value& a, const Value& b, const Value& c) {
  return apply("fma", Op::fma, kFloats, a, b, c);
}

// Subtracting from -0 flips the sign of both zeros.
Value operator-(const Value& a) { return -0.0 - a; }
Value operator!(const Value& a) { return apply("!", Op::bit_xor, kBools, a, Value(1)); }

Value operator~(const Value& a) {
  return a ^ (is_signed(a.type()) ? -1.0L : std::numeric_limits<long double>::infinity());
}

Value operator+(const Value& a, const Value& b) { return apply("+", Op::add, kNumbers, a, b); }
Value operator-(const Value& a, const Value& b) { return apply("-", Op::subtract, kNumbers, a, b); }
Value operator*(const Value& a, const Value& b) { return apply("*", Op::multiply, kNumbers, a, b); }
Value operator/(const Value& a, const Value& b) { return apply("/", Op::divide, kNumbers, a, b); }
Value operator&(const Value& a, const Value& b) { return apply("&", Op::bit_and, ~kFloats, a, b); }
Value operator|(const Value& a, const Value& b) { return apply("|", Op::bit_or, ~kFloats, a, b); }
Value operator^(const Value& a, const Value& b) { return apply("^", Op::bit_xor, ~kFloats, a, b); }
Value operator<<(const Value& a, const Value& b) {
  return apply("<<", Op::shift_left, kIntegers, a, b);
}
Value operator>>(const Value& a, const Value& b) {
  return apply(">>", Op::shift_right, kIntegers, a, b);
}
Value operator==(const Value& a, const Value& b) { return apply("==", Op::equal, kAnything, a, b); }
Value operator!=(const Value& a, const Value& b) { return !(a == b); }
Value operator<(const Value& a, const Value& b) { return apply("<", Op::less, kNumbers, a, b); }
Value operator<=(const Value& a, const Value& b) {
  return apply("<=", Op::less_equal, kNumbers, a, b);
}
Value operator>(const Value& a, const Value& b) { return b < a; }
Value operator>=(const Value& a, const Value& b) { return b <= a; }

Program compile(std::span<const Value> outputs) {
  Flattener flattener;
  flattener.seen.reserve(32);
  std::vector<std::int32_t> results;
  results.reserve(outputs.size());
  for (const Value& output : outputs) {
    shared_type("an expression", kAnything, {&output});
    results.push_back(flattener.flatten(output.record()));
  }
  return std::move(flattener.assembler).finish(std::move(results));
}

}  // namespace voxmill::expr
