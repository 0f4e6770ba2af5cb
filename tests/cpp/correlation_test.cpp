// The operator of dense correlation.
#include "voxmill/graph/operators/correlation.hpp"

#include "examples.hpp"
#include "samples.hpp"

namespace voxmill::test {
namespace {

using enum PixelType;
using pattern::Correlation;

std::vector<Bits> loops(const Correlation& box, const Pass& pass) {
  const Field field = extended(pass, box.border, box.outside);
  Shape order = box.shape;
  std::swap(order[kY], order[kX]);
  return stored(pass, {[&](const Index& own) {
                  Bits sum = 0;
                  each_position({{}, order}, [&](Index at) {
                    std::swap(at[kY], at[kX]);
                    const double weight = box.weights[place_in({{}, box.shape}, at)];
                    if (weight == 0) return;
                    for (const Axis axis : kAllAxes) at[axis] += own[axis] - box.before[axis];
                    sum = apply(expr::Op::fma, box.type, box.type,
                                expr::sample_bits(box.type, weight), field(at), sum);
                  });
                  return sum;
                }});
}

const Reference<Correlation> kReference(&loops);

/// The box is off centre, and every seventh weight is zero.
Pass dense(PixelType type, const Shape& size, Border border, const Shape& shape,
           Layout layout = Layout::dense) {
  auto box = std::make_shared<Correlation>();
  box->type = type;
  box->shape = size;
  box->border = border;
  box->outside = expr::sample_bits(type, 7.5);
  for (const Axis axis : kAllAxes) box->before[axis] = size[axis] / 3;
  for (std::int64_t k = 0; k < sample_count(size); ++k) {
    box->weights.push_back(k % 7 == 3 ? 0 : std::sin(static_cast<float>(k * k + 1)));
  }
  return make_pass(box, expr::identity(type), {noise(type, shape, layout)});
}

std::vector<Pass> samples() {
  return {dense(float32, {1, 3, 2, 4, 1}, Border::constant, {1, 4, 5, 9, 1}),
          dense(float32, {2, 2, 3, 19, 1}, Border::constant, {1, 1, 5, 9, 1}),
          dense(float64, {1, 1, 130, 2, 1}, Border::mirror, {1, 1, 5, 7, 1})};
}

const Samples kSamples(&samples);

TEST(Correlation, TakesAnyBox) {
  const std::vector<Shape> sizes{{1, 1, 3, 3, 1}, {1, 3, 3, 3, 1}, {1, 1, 1, 6, 1},
                                 {2, 1, 4, 1, 1}, {3, 2, 2, 2, 1}, {1, 1, 18, 3, 1}};
  const std::vector<Shape> shapes{
      {1, 1, 1, 1, 1}, {1, 6, 9, 67, 1}, {5, 3, 6, 11, 3}, {1, 1, 5, 1100, 1}};
  std::size_t turn = 0;
  for (const Shape& size : sizes) {
    for (const Shape& shape : shapes) {
      ++turn;
      Pass pass = dense(turn % 3 == 0 ? float64 : float32, size, pick(kBorders, turn), shape,
                        pick(kLayouts, turn));
      if (turn % 7 < 3) shrink(pass);
      expect_exact(pass);
    }
  }
}

}  // namespace
}  // namespace voxmill::test
