// Every operation on every combination of awkward values.
#include <algorithm>
#include <cmath>
#include <limits>

#include "passes.hpp"

namespace voxmill::test {
namespace {

using expr::Op;
using expr::Value;

std::vector<Bits> edge_values(PixelType type) {
  std::vector<long double> numbers{0, 0.1L, 0.5L, 1, 1.5L, 2, 2.5L, 3, 7, 9, 33, 63, 65};
  // The limits of each integer type and of each float's whole numbers, and their neighbours.
  for (const int power : {7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64}) {
    const long double limit = std::ldexp(1.0L, power);
    numbers.insert(numbers.end(), {limit - 1, limit - 0.5L, limit, limit + 1});
  }
  // Next to a tie, which rounding twice gets wrong; and the last floats below 2^31 and 2^63.
  numbers.insert(numbers.end(), {0x1p62L + 0x1p38L + 1, 0x1p63L + 0x1p39L + 1, 0x1.fffffep30L,
                                 0x1.fffffep62L, 0x1.fffffep-2L});
  using Single = std::numeric_limits<float>;
  using Double = std::numeric_limits<double>;
  numbers.insert(numbers.end(),
                 {Single::denorm_min(), Single::min(), Single::max(), Double::denorm_min(),
                  Double::min(), Double::max(), Double::infinity(), Double::quiet_NaN()});
  std::vector<Bits> values;
  for (const long double number : numbers) {
    values.insert(values.end(),
                  {expr::sample_bits(type, number), expr::sample_bits(type, -number)});
  }
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

Value operation(Op op, PixelType type, const std::vector<Value>& operands) {
  return {expr::Instruction{op, type}, operands};
}

/// The result of each operation with two or three operands.
std::vector<Value> binary_results(const Value& a, const Value& b, const Value& c) {
  const PixelType type = a.type();
  std::vector<Value> results{operation(Op::equal, PixelType::boolean, {a, b})};
  std::vector<Op> ops{Op::min, Op::max};
  if (!is_float(type)) ops.insert(ops.end(), {Op::bit_and, Op::bit_or, Op::bit_xor});
  if (type != PixelType::boolean) {
    ops.insert(ops.end(), {Op::add, Op::subtract, Op::multiply, Op::divide});
    if (!is_float(type)) ops.insert(ops.end(), {Op::shift_left, Op::shift_right});
    results.insert(results.end(), {a < b, a <= b});
  }
  for (const Op op : ops) results.push_back(operation(op, type, {a, b}));
  results.push_back(select(results[0], c, b));
  if (is_float(type)) results.insert(results.end(), {fma(a, b, c), fma(a, b, -(a * b))});
  return results;
}

std::vector<Value> unary_results(const Value& a) {
  std::vector<Value> results;
  for (std::size_t number = 0; number < names_of(PixelType{}).size(); ++number) {
    const auto to = static_cast<PixelType>(number);
    if (to == a.type()) continue;
    results.push_back(operation(Op::convert, to, {a}));
    const bool low_bits = !is_float(to) && !is_float(a.type()) && size_of(to) < size_of(a.type());
    if (to != PixelType::boolean && (low_bits || size_of(to) == size_of(a.type()))) {
      results.push_back(operation(Op::reinterpret, to, {a}));
    }
  }
  if (is_float(a.type()))
    results.insert(results.end(), {abs(a), sqrt(a), floor(a), trunc(a), rint(a)});
  return results;
}

/// One program for all of `results`, since a GPU compiles each: plane z has the bits of result z.
expr::Program by_plane(const std::vector<Value>& results) {
  Value chosen = expr::constant(PixelType::uint64, 0);
  for (std::size_t z = 0; z < results.size(); ++z) {
    Value bits = results[z];
    if (bits.type() != PixelType::boolean)
      bits = reinterpret(bits, integer_type(size_of(bits.type()), false));
    if (is_float(results[z].type())) bits = select(is_nan(results[z]), 12345, bits);
    chosen = select(expr::index(kZ) == z, convert(bits, PixelType::uint64), chosen);
  }
  return compile(chosen);
}

class Operations : public testing::TestWithParam<int> {
 protected:
  /// Input 0 has the edge values along x, input 1 along y, and input 2 a mixture.
  void check(const std::vector<Value>& results, bool pairs) const {
    const std::vector<Bits> values = edge_values(type_);
    const std::int64_t count = std::ssize(values);
    const Shape plane{1, 1, pairs ? count : 1, count, 1};
    const auto input = [&](std::int64_t along_x, std::int64_t along_y) {
      const auto sample = [&](const Index& at) {
        return pick(values, at[kX] * along_x + at[kY] * along_y);
      };
      return broadcast(generated(type_, plane, sample),
                       {1, std::ssize(results), plane[kY], count, 1});
    };
    expect_exact(
        make_pass(pattern::Stencil{}, by_plane(results), {input(1, 0), input(0, 1), input(3, 5)}));
  }
  Value input(int number) const { return expr::input(number, type_); }

 private:
  PixelType type_ = static_cast<PixelType>(GetParam());
};

TEST_P(Operations, OnOneOperand) { check(unary_results(input(0)), false); }

TEST_P(Operations, OnSeveralOperands) { check(binary_results(input(0), input(1), input(2)), true); }

INSTANTIATE_TEST_SUITE_P(EveryType, Operations, testing::Range(0, 11), [](const auto& type) {
  return std::string(name_of(static_cast<PixelType>(type.param)));
});

}  // namespace
}  // namespace voxmill::test
