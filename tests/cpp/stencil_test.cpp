#include <random>

#include "passes.hpp"

namespace voxmill::test {
namespace {

using expr::input;
using expr::Value;

constexpr PixelType kFloat = PixelType::float32;
const std::vector<Shape> kShapes{{1, 1, 1, 1, 1},   {2, 3, 5, 7, 1},   {1, 1, 3, 2500, 1},
                                 {1, 4, 6, 131, 3}, {3, 1, 200, 1, 1}, {1, 5, 1, 1, 70},
                                 {1, 2, 5, 256, 1}};

TEST(Map, ReadsAnyStrides) {
  const Value a = convert(input(0, PixelType::int16), kFloat);
  const Value b = convert(input(2, PixelType::float64), kFloat);
  const expr::Program program =
      compile(convert(a / b * expr::parameter(kFloat, 0.3), PixelType::uint8));
  for (const Shape& shape : kShapes) {
    for (const Layout layout : kLayouts) {
      const Buffer first = noise(PixelType::int16, shape, layout);
      const Buffer unused = noise(PixelType::uint8, shape);
      Pass pass =
          make_pass(pattern::Stencil{}, program, {first, unused, noise(PixelType::float64, shape)});
      expect_exact(pass);
      shrink(pass);
      expect_exact(pass);
      expect_exact(make_pass(pattern::Stencil{}, expr::identity(first.type), {first}));
    }
  }
}

TEST(Map, ReadsALargeImageInFortranOrder) {
  for (const Shape& shape : {Shape{1, 70, 9, 131, 2}, Shape{1, 1, 300, 257, 1}}) {
    const Buffer image = noise(kFloat, shape, Layout::transposed);
    expect_exact(make_pass(pattern::Stencil{}, expr::identity(kFloat), {image}));
  }
}

TEST(Map, BroadcastsAlongAnyAxes) {
  const Shape shape{2, 3, 4, 70, 3};
  const Value scale = sqrt(abs(input(1, kFloat))) + 1;
  for (int kept = 0; kept < 1 << kAxisCount; ++kept) {
    Shape small = shape;
    for (const Axis axis : kAllAxes) small[axis] = (kept >> axis & 1) != 0 ? shape[axis] : 1;
    const std::vector inputs{noise(kFloat, shape), broadcast(noise(kFloat, small), shape)};
    expect_exact(make_pass(pattern::Stencil{}, compile(input(0, kFloat) * scale), inputs));
    expect_exact(make_pass(pattern::Stencil{}, compile(scale), inputs));
  }
}

TEST(Map, CountsIndicesFromTheDomain) {
  Value all = input(0, PixelType::int64);
  for (const Axis axis : kAllAxes) all = all * 1009 + expr::index(axis);
  for (const Value& value : {all, expr::index(kZ), expr::index(kX)}) {
    for (const Shape& shape : kShapes) {
      Pass pass = make_pass(pattern::Stencil{}, compile(value), {noise(PixelType::int64, shape)});
      pass.domain.start = {1, 5'000'000'000, 3, 6'000'000'000, 0};
      expect_exact(pass);
      shrink(pass);
      expect_exact(pass);
    }
  }
}

// Values are used once, twice or much later, on either side of each operation.
TEST(Map, RunsTangledArithmetic) {
  std::mt19937 random(1);
  for (int program = 0; program < 6; ++program) {
    const PixelType type = program % 2 == 0 ? kFloat : PixelType::float64;
    std::vector<Value> values{input(0, type), input(1, type), expr::parameter(type, 0.7)};
    const auto any = [&] { return random() % 2 == 0 ? values.back() : pick(values, random()); };
    Value total = values[0];
    for (int i = 0; i < 60; ++i) {
      const std::array<Value, 3> v{any(), any(), any()};
      const std::array results{v[0] + v[1],        v[0] - v[1],          v[0] * v[1],
                               v[0] / (v[1] + 3),  v[0] + v[1] * v[2],   v[0] - v[1] * v[2],
                               v[0] * v[1] - v[2], fma(v[0], v[1], v[2])};
      const Value result = pick(results, random());
      values.push_back(i % 3 == 0 ? max(min(result, 9), -9) : result);
      if (i % 4 == 3) total = total * 0.5 + max(min(values.back(), 1e6), -1e6);
    }
    const Shape shape{1, 1, 1, 2500, 1};
    const auto small = [&](const Index&) {
      return expr::sample_bits(type, static_cast<int>(random() % 4001) / 1e3 - 2);
    };
    expect_exact(make_pass(pattern::Stencil{}, compile(total),
                           {generated(type, shape, small), generated(type, shape, small)}));
  }
}

TEST(Stencil, FoldsOffsetsAtTheEdges) {
  const std::vector<expr::Offset> offsets{{0, 0, 0, -1, 0},  {0, 0, 0, 1, 0},  {0, -1, 1, 2, 0},
                                          {0, -1, 1, -3, 0}, {1, 0, -9, 0, 0}, {0, 0, 0, 700, 0},
                                          {0, 0, 0, 1, -1}};
  Value sum = input(0, kFloat);
  for (const expr::Offset& offset : offsets) sum = sum * 0.9 + input(0, kFloat, offset);
  sum = sum - input(1, kFloat, {0, 1, 0, -1, 0}) * input(1, kFloat, {0, 1, 0, 1, 0});
  std::size_t turn = 0;
  for (const Border border : {Border::nearest, Border::reflect, Border::mirror, Border::wrap}) {
    for (const Shape& shape : kShapes) {
      const Buffer rows = broadcast(noise(kFloat, {1, shape[kZ], shape[kY], 1, 1}), shape);
      Pass pass = make_pass(pattern::Stencil{border}, compile(sum), {noise(kFloat, shape), rows});
      expect_exact(pass);
      pass.load.inputs[0] = noise(kFloat, shape, pick(kLayouts, ++turn));
      shrink(pass);
      expect_exact(pass);
    }
  }
}

TEST(Stencil, TakesEveryNeighbourOfABox) {
  Value sum = input(0, kFloat);
  for (int k = 0; k < 45; ++k)
    sum = sum + input(0, kFloat, {0, k / 15 - 1, k / 3 % 5 - 2, k % 3 - 1, 0}) * (k - 20);
  std::size_t turn = 0;
  for (const Shape& shape : kShapes) {
    expect_exact(make_pass(pattern::Stencil{Border::reflect}, compile(sum),
                           {noise(kFloat, shape, pick(kLayouts, turn++))}));
  }
}

TEST(Stencil, SharesALargeImageAmongThreads) {
  const PixelType type = PixelType::int16;
  for (const expr::Offset& offset : {expr::Offset{0, 1, 0, 0, 0}, expr::Offset{0, -1, 1, 1, 0}}) {
    expect_exact(make_pass(pattern::Stencil{Border::mirror},
                           compile(input(0, type, offset) - input(0, type)),
                           {noise(type, {1, 37, 131, 127, 1})}));
  }
}

}  // namespace
}  // namespace voxmill::test
