// Integer expressions that GPU compilers have got wrong, and a search for more.
#include <random>
#include <utility>

#include "passes.hpp"

namespace voxmill::test {
namespace {

using expr::input;
using expr::Value;

constexpr Shape kShape{1, 1, 1, 999, 1};

TEST(Compilers, CompareAValueWithItsClampedSelf) {
  const Value a = input(0, PixelType::int32);
  const Value clamped = max(min(a, expr::parameter(PixelType::int32, 1 << 30)), 0);
  expect_exact(make_pass(pattern::Stencil{}, compile(select(clamped == a, clamped, -1)),
                         {noise(PixelType::int32, kShape)}));
}

TEST(Compilers, TakeTheMagnitudeOfAByte) {
  const Value a = input(0, PixelType::int8);
  const Value magnitude = convert(reinterpret(max(a, -a), PixelType::uint8), PixelType::uint64);
  expect_exact(make_pass(
      pattern::Stencil{}, compile(select(a < 0, magnitude / input(1, PixelType::uint64), 5)),
      {noise(PixelType::int8, kShape),
       generated(PixelType::uint64, kShape, [](const Index& at) { return at[kX] % 5; })}));
}

// Short chains of the idioms that optimisers look for, folded into one number.
Value tangle(PixelType type, std::mt19937& random) {
  Value total = expr::constant(PixelType::uint64, 0);
  for (int chain = 0; chain < 8; ++chain) {
    Value a = input(0, type);
    Value b = input(1, type);
    for (int step = 0; step < 4; ++step) {
      const Value c = std::array{
          b, b, expr::constant(a.type(), pick(std::array{0, 1, -1, 127, 255, -128}, random())),
          expr::parameter(a.type(), random() % 300)}[random() % 4];
      const std::array results{a + c,
                               a - c,
                               a * c,
                               a / c,
                               min(a, c),
                               max(a, c),
                               max(a, -a),
                               max(min(a, c), 0),
                               a >> c,
                               a << c,
                               a ^ c,
                               select(a == c, b, a),
                               select(a < c, -a, b),
                               select(a <= c, a, c)};
      b = std::exchange(a, pick(results, random()));
      if (random() % 3 > 0) continue;
      const PixelType to = integer_type(1 << random() % 4, random() % 2 == 0);
      a = size_of(to) <= size_of(a.type()) && random() % 2 == 0 ? reinterpret(a, to)
                                                                : convert(a, to);
      b = convert(b, to);
    }
    total = total * 1000003 +
            convert(reinterpret(a, integer_type(size_of(a.type()), false)), PixelType::uint64);
  }
  return total;
}

class TangledIntegers : public testing::TestWithParam<int> {};

TEST_P(TangledIntegers, GiveTheRightBits) {
  std::mt19937 random(GetParam());
  const PixelType type = integer_type(1 << GetParam() / 2, GetParam() % 2 == 1);
  // Half the samples are near zero, where values meet.
  const auto sample = [&](const Index& at) -> Bits {
    return at[kX] % 2 == 0 ? Bits{random()} << 32 | random() : Bits{random() % 9} - 4;
  };
  for (int program = 0; program < (is_exhaustive() ? 40 : 8); ++program) {
    SCOPED_TRACE(program);
    expect_exact(make_pass(pattern::Stencil{}, compile(tangle(type, random)),
                           {generated(type, kShape, sample), generated(type, kShape, sample)}));
  }
}

INSTANTIATE_TEST_SUITE_P(EveryType, TangledIntegers, testing::Range(0, 8));

}  // namespace
}  // namespace voxmill::test
