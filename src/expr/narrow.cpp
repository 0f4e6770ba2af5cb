#include "expr/narrow.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

namespace voxmill::expr {
namespace {

/// A value is a whole number from `low` to `high`.
struct Bounds {
  long double low = 0;
  long double high = 0;

  bool holds(const Bounds& other) const { return low <= other.low && other.high <= high; }
};
using Known = std::optional<Bounds>;

/// The whole numbers that a type holds exactly.
Bounds whole_numbers(PixelType type) {
  return with_sample(type, []<class T>(T /*zero*/) {
    using Limits = std::numeric_limits<T>;
    const long double largest = std::ldexp(1.0L, Limits::digits);
    return Limits::is_integer ? Bounds{static_cast<long double>(Limits::lowest()), largest - 1}
                              : Bounds{-largest, largest};
  });
}

Bounds joined(const Bounds& a, const Bounds& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

long double number_in(const Instruction& step) {
  return with_sample(step.type, [&](auto sample) {
    std::memcpy(&sample, &step.immediate, sizeof sample);
    return static_cast<long double>(sample);
  });
}

// A parameter counts as anything of its size, so that a new value seldom needs a new kernel.
Known bounds_of_number(const Instruction& step) {
  const long double number = number_in(step);
  if (number != std::trunc(number)) return std::nullopt;
  if (step.op == Op::constant) return Bounds{number, number};
  for (const long double size : {0x1p8L, 0x1p16L, 0x1p32L}) {
    if (std::abs(number) < size) return Bounds{number < 0 ? 1 - size : 0, size - 1};
  }
  return std::nullopt;
}

Known bounds_of(Op op, const Bounds& a, const Bounds& b) {
  switch (op) {
    case Op::convert:
    case Op::reinterpret:
      return a;
    case Op::abs:
      return Bounds{0, std::max(-a.low, a.high)};
    case Op::add:
      return Bounds{a.low + b.low, a.high + b.high};
    case Op::subtract:
      return Bounds{a.low - b.high, a.high - b.low};
    case Op::multiply: {
      const auto [low, high] =
          std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
      return Bounds{low, high};
    }
    case Op::min:
    case Op::max:
    case Op::select:
      return joined(a, b);
    case Op::less:
      return a.high < b.low ? Known({1, 1}) : std::nullopt;
    default:
      return std::nullopt;
  }
}

class Narrower {
 public:
  explicit Narrower(const Program& program) : program_(program) {}

  Value run() && {
    for (const Instruction& step : program_.code) {
      const Known known = find_bounds(step);
      Value least = rewrite(step, known);
      values_.push_back(convert(least, step.type));
      least_.push_back(std::move(least));
      bounds_.push_back(known);
    }
    return values_[program_.outputs[0]];
  }

 private:
  PixelType type_at(std::int32_t value) const { return program_.code[value].type; }

  // The operands that a result is made of: for a choice, not its condition.
  static std::pair<std::int32_t, std::int32_t> sources(const Instruction& step) {
    const int last = operand_count(step.op) - 1;
    return {step.operands[std::max(last - 1, 0)], step.operands[last]};
  }

  bool always_chooses_first(const Instruction& step) const {
    if (step.op != Op::select) return false;
    const Known& condition = bounds_[step.operands[0]];
    return condition && condition->low == 1;
  }

  // Nothing if the value may be a fraction, or may have been rounded, saturated or wrapped.
  Known exact_bounds(const Instruction& step) const {
    Known known;
    if (step.op == Op::constant && is_float(step.type)) return bounds_of_number(step);
    if (step.op == Op::constant || step.op == Op::parameter) {
      known = bounds_of_number(step);
    } else if (always_chooses_first(step)) {
      known = bounds_[step.operands[1]];
    } else if (operand_count(step.op) > 0) {
      const auto [a, b] = sources(step);
      const bool changes_value =
          step.op == Op::reinterpret && (is_float(step.type) || is_float(type_at(a)));
      if (bounds_[a] && bounds_[b] && !changes_value)
        known = bounds_of(step.op, *bounds_[a], *bounds_[b]);
    }
    return known && whole_numbers(step.type).holds(*known) ? known : std::nullopt;
  }

  Known find_bounds(const Instruction& step) const {
    const Known known = exact_bounds(step);
    return known || is_float(step.type) ? known : whole_numbers(step.type);
  }

  // The step's value, perhaps in a smaller type than its own.
  Value rewrite(const Instruction& step, const Known& known) const {
    if (always_chooses_first(step)) return least_[step.operands[1]];
    if (operand_count(step.op) == 0) return repeated(step, values_);
    const auto [a, b] = sources(step);
    if (is_float(type_at(a)) || type_at(a) == PixelType::boolean) return repeated(step, values_);
    const bool is_exact = !is_float(step.type) && exact_bounds(step);
    if (step.op == Op::convert || step.op == Op::reinterpret) {
      if (is_exact) return least_[a];
      return step.op == Op::convert ? convert(least_[a], step.type) : repeated(step, values_);
    }
    const bool compares = step.op >= Op::equal && step.op <= Op::less_equal;
    if (!compares && !is_exact) return repeated(step, values_);
    Bounds all = joined(bounds_[a].value(), bounds_[b].value());
    if (!compares) all = joined(all, known.value());
    for (int bytes = 2; bytes < size_of(type_at(a)); bytes *= 2) {
      const PixelType type = integer_type(bytes, all.low < 0);
      if (!whole_numbers(type).holds(all)) continue;
      std::vector operands{convert(least_[a], type), convert(least_[b], type)};
      if (step.op == Op::select) operands.insert(operands.begin(), values_[step.operands[0]]);
      return {{.op = step.op, .type = compares ? step.type : type}, operands};
    }
    return repeated(step, values_);
  }

  const Program& program_;
  std::vector<Value> values_;
  std::vector<Value> least_;
  std::vector<Known> bounds_;
};

}  // namespace

Value repeated(const Instruction& instruction, std::span<const Value> earlier) {
  std::vector<Value> operands;
  operands.reserve(3);
  for (int k = 0; k < operand_count(instruction.op); ++k)
    operands.push_back(earlier[instruction.operands[k]]);
  return {instruction, operands};
}

Value narrowed(const Program& program) { return Narrower(program).run(); }

}  // namespace voxmill::expr
