// The CPU's interpreter keeps floats in registers while their bits are worked on.
#include <random>

#include "passes.hpp"

namespace voxmill::test {
namespace {

using expr::Value;

/// Values are used again at random, as floats or as words. None is NaN, whose bits are not fixed.
expr::Program tangle(PixelType type, std::mt19937& random) {
  const PixelType word = integer_type(size_of(type), random() % 4 == 0);
  std::vector<Value> values{expr::input(0, type), expr::input(1, type), expr::parameter(type, 3)};
  const auto any = [&] { return random() % 2 == 0 ? values.back() : pick(values, random()); };
  Value words = reinterpret(values[0], word);
  for (int step = 0; step < 12; ++step) {
    const Value a = any();
    const Value b = any();
    const Value bits = reinterpret(a, word);
    const Value other = reinterpret(b, word);
    values.push_back(pick(std::array{a + b, b - a, abs(a), sqrt(abs(a)), fma(a, 0.5, b),
                                     reinterpret(min(bits, other), type)},
                          random()));
    words = words + pick(std::array{bits + other, bits - other, bits & other, bits << other,
                                    other << 3, bits},
                         random());
  }
  return compile(words + reinterpret(values.back(), word));
}

TEST(Chains, MixFloatsAndTheirBits) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same on every run
  const Shape shape{1, 1, 1, 330, 1};
  for (int turn = 0; turn < 20; ++turn) {
    const PixelType type = turn % 2 == 0 ? PixelType::float32 : PixelType::float64;
    expect_exact(make_pass(pattern::Stencil{}, tangle(type, random),
                           {noise(type, shape), noise(type, shape, Layout::reversed)}));
  }
}

}  // namespace
}  // namespace voxmill::test
