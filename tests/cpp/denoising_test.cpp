// The operators behind the denoising filters.
#include <bit>
#include <cmath>

#include "passes.hpp"
#include "samples.hpp"
#include "voxmill/graph/operators/likeness.hpp"
#include "voxmill/graph/operators/recursion.hpp"
#include "voxmill/graph/operators/stencil_sums.hpp"

namespace voxmill::test {
namespace {

using enum PixelType;
using pattern::Likeness;
using pattern::Recursion;
using pattern::StencilSums;

template <class T>
using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T>
T value_of(Bits bits) {
  return std::bit_cast<T>(static_cast<Word<T>>(bits));
}

template <class T>
Bits bits_of(T value) {
  return std::bit_cast<Word<T>>(value);
}

Index moved(Index at, const Index& by) {
  for (const Axis axis : kAllAxes) at[axis] += by[axis];
  return at;
}

template <class T>
T weight_of(T total) {
  constexpr T kBias = std::numeric_limits<T>::max_exponent - 1;
  const T x = total > 0 ? std::min<T>(total, 1) : 0;
  const T rounder = T{1.5} / std::numeric_limits<T>::epsilon() - kBias;
  const T whole = std::fma(x, kBias, rounder);
  const T rest = std::fma(x, kBias, rounder - whole);
  std::vector<double> terms{0x1.3a02cep-7, 0x1.c9fc46p-5, 0x1.ec0378p-3, 0x1.62e12cp-1};
  if (sizeof(T) == 8) terms = {2.5678435993488196e-11};
  for (int k = 12; k > 1 && sizeof(T) == 8; --k)
    terms.push_back(terms.back() * (k / std::log(2.0)));
  T series = 0;
  for (const double term : terms) series = std::fma(series, rest, static_cast<T>(term));
  return value_of<T>(bits_of(std::fma(series, rest, T{1})) +
                     (bits_of(whole) << (std::numeric_limits<T>::digits - 1)));
}

TEST(Falloff, IsAnExponentialFromExactlyZeroToExactlyOne) {
  for (double x = 0.02; x < 1; x += 1e-4) {
    const auto narrow = static_cast<float>(x);
    EXPECT_NEAR(weight_of(narrow) / std::exp2(127 * (narrow - 1.0)), 1, 3.1e-6);
    EXPECT_NEAR(static_cast<double>(weight_of(x) / std::exp2(1023 * (x - 1.0L))), 1, 1e-15);
  }
  EXPECT_EQ(std::pair(weight_of(0.0F), weight_of(1.0F)), std::pair(0.0F, 1.0F));
  EXPECT_EQ(std::pair(weight_of(0.0), weight_of(1.0)), std::pair(0.0, 1.0));
}

template <class T>
Bits likeness_at(const Likeness& likeness, const Field& field, const Index& centre) {
  const auto [pt, pz, py, px, pc] = likeness.patch;
  const auto [rt, rz, ry, rx, rc] = likeness.search;
  const std::int64_t first_channel = likeness.channels > 1 ? -centre[kC] : 0;
  T weights = 0;
  T sum = 0;
  // In this box, x comes before y.
  each_position(grown({{}, kOneSample}, {0, rz, rx, ry, 0}), [&](const Index& turned) {
    const Index offset{0, turned[kZ], turned[kX], turned[kY], 0};
    const auto difference = [&](const Index& at) {
      return value_of<T>(field(moved(at, offset))) - value_of<T>(field(at));
    };
    T total = 0;
    for (std::int64_t z = -pz; z <= pz; ++z) {
      T plane = 0;
      for (std::int64_t y = -py; y <= py; ++y) {
        auto row = static_cast<T>(
            likeness.start_at(pixel_type_of<T>(), offset[kZ], offset[kY], offset[kX]));
        const Box box{moved(centre, {0, z, y, -px, first_channel}),
                      {1, 1, 1, 2 * px + 1, likeness.channels}};
        each_position(
            box, [&](const Index& at) { row = std::fma(-difference(at), difference(at), row); });
        plane += row;
      }
      total += plane;
    }
    weights += weight_of(total);
    sum = std::fma(weight_of(total), difference(centre), sum);
  });
  return bits_of(sum * (1 / weights));
}

std::vector<Bits> weigh(const Likeness& likeness, const Pass& pass) {
  const Field field = tabulate(grown({{}, pass.domain.shape}, likeness.reach()),
                               extended(pass, likeness.border, 0));
  const auto in_type =
      pass.load.program.type() == float32 ? likeness_at<float> : likeness_at<double>;
  return stored(pass, {[&](const Index& at) { return in_type(likeness, field, at); }});
}

template <class T>
std::vector<T> recur_line(const Recursion& recursion, const Field& field, Index at,
                          std::int64_t length) {
  const auto sample = [&](std::int64_t i) {
    return at[recursion.axis] = i, value_of<T>(field(at));
  };
  std::vector<T> results(length);
  for (const int direction : {1, -1}) {
    const std::int64_t first = direction > 0 ? -recursion.lead : length - 1 + recursion.lead;
    std::array<T, 4> state{};
    for (int k = 0; k < 4; ++k) state[k] = static_cast<T>(recursion.steady[k]) * sample(first);
    for (std::int64_t i = first; direction > 0 ? i < length : i >= 0; i += direction) {
      const bool is_inside = i >= 0 && i < length;
      const auto respond = [&](const std::array<double, 4>& weights) {
        for (int k = 0; k < 4; ++k) results[i] = std::fma(T(weights[k]), state[k], results[i]);
      };
      if (is_inside && direction < 0) respond(recursion.backward);
      const T gained = static_cast<T>(recursion.gain) * sample(i);
      for (const std::size_t k : {0, 2}) {
        const auto m = [&](int j) { return static_cast<T>(recursion.matrices[2 * k + j]); };
        const auto [a, b] = std::pair(state[k], state[k + 1]);
        state[k] = std::fma(m(0), a, std::fma(m(1), b, gained));
        state[k + 1] = std::fma(m(3), b, m(2) * a);
      }
      if (is_inside && direction > 0) respond(recursion.forward);
      if (!is_inside || (direction > 0 ? i + 1 : i) % Recursion::kStretch != 0) continue;
      for (T& part : state)
        part = std::abs(part) < (sizeof(T) == 8 ? 0x1p-1000 : 0x1p-120) ? 0 : part;
    }
  }
  return results;
}

template <class T>
std::vector<Bits> recur_in(const Recursion& recursion, const Pass& pass) {
  const Field field = extended(pass, recursion.border, recursion.outside);
  Box lines{{}, pass.domain.shape};
  const std::int64_t length = std::exchange(lines.shape[recursion.axis], 1);
  std::vector<std::vector<T>> results;
  each_position(lines, [&](const Index& at) {
    results.push_back(recur_line<T>(recursion, field, at, length));
  });
  return stored(pass, {[&](Index at) {
                  const std::int64_t i = std::exchange(at[recursion.axis], 0);
                  return bits_of(results[place_in(lines, at)][i]);
                }});
}

std::vector<Bits> recur(const Recursion& recursion, const Pass& pass) {
  return (pass.load.program.type() == float32 ? recur_in<float> : recur_in<double>)(recursion,
                                                                                    pass);
}

std::vector<Bits> add_up(const StencilSums& sums, const Pass& pass) {
  const PixelType type = pass.output.type;
  const std::int64_t start = pass.domain.start[sums.axis];
  std::vector<Bits> output;
  each_position({pass.offset, pass.output.shape}, [&](Index at) {
    const std::int64_t first = (start + at[sums.axis]) * StencilSums::kBlock;
    Bits sum = 0;
    for (std::int64_t i = first; i < std::min(first + StencilSums::kBlock, sums.shape[sums.axis]);
         ++i) {
      at[sums.axis] = i - start;
      sum = apply(expr::Op::add, type, type, sum, evaluate(pass.load, at, pass.domain.start)[0]);
    }
    output.push_back(sum);
  });
  return output;
}

const Reference<Likeness> kLikeness(&weigh);
const Reference<Recursion> kRecursion(&recur);
const Reference<StencilSums> kStencilSums(&add_up);

/// The samples are scaled so that weights take all their values.
Pass weighing(PixelType type, const Shape& shape, const Index& search, const Index& patch,
              bool joint, Border border, Layout layout = Layout::dense) {
  auto likeness = std::make_shared<Likeness>();
  likeness->search = search;
  likeness->patch = patch;
  likeness->channels = joint ? shape[kC] : 1;
  likeness->start = 1.01 / static_cast<double>((2 * patch[kZ] + 1) * (2 * patch[kY] + 1));
  likeness->costs = {1e-3, 2e-4, 3e-4};
  likeness->border = border;
  const double scale = patch == Index{} ? 6e-4 : 4e-5;
  return make_pass(likeness, compile(expr::input(0, type) * scale), {noise(type, shape, layout)});
}

Pass recurring(PixelType type, const Shape& shape, Axis axis, Border border, std::int64_t lead,
               Layout layout = Layout::dense) {
  auto recursion = std::make_shared<Recursion>();
  recursion->axis = axis;
  recursion->gain = 0.3;
  recursion->matrices = {0.9, -0.1, 0.2, 0.8, 0.01, -0.03, 0.04, 0.02};
  recursion->steady = {1, 2, -3, 4};
  recursion->forward = {0.5, -0.6, 0.7, 0.8};
  recursion->backward = {0.1, 0.2, 0.3, -0.4};
  recursion->lead = lead;
  recursion->border = border;
  recursion->outside = expr::sample_bits(type, 7.5);
  return make_pass(recursion, expr::identity(type), {noise(type, shape, layout)});
}

/// The blocks from number `first` on.
Pass summing(PixelType type, const Shape& shape, Axis axis, std::int64_t first) {
  auto sums = std::make_shared<StencilSums>();
  sums->axis = axis;
  sums->shape = shape;
  sums->reach = {0, 1, 1, 1, 0};
  Box box{{}, sums->result_shape()};
  box.start[axis] = first;
  box.shape[axis] -= first;
  const Box domain = sums->domain_for(box).value();
  const expr::Value value =
      expr::input(0, type, {0, 1, -1, 0, 0}) * convert(expr::index(axis), type) -
      expr::input(0, type, {0, -1, 1, 1, 0});
  Pass pass = make_pass(sums, compile(value), {noise(type, domain.shape)});
  pass.domain = domain;
  pass.offset[axis] = first - domain.start[axis];
  pass.output.shape = box.shape;
  return pass;
}

std::vector<Pass> samples() {
  return {weighing(float32, {1, 1, 5, 9, 3}, {0, 0, 2, 1}, {}, true, Border::constant),
          weighing(float32, {1, 3, 3, 4, 1}, {0, 1, 0, 1}, {0, 1, 1, 1}, false, Border::mirror),
          weighing(float64, {1, 2, 1, 2, 2}, {0, 0, 120, 0}, {}, true, Border::reflect),
          recurring(float32, {1, 1, 3, 40, 2}, kX, Border::reflect, 5),
          recurring(float64, {1, 1, 35, 9, 1}, kY, Border::constant, 1),
          summing(float32, {1, 35, 2, 3, 1}, kZ, 1)};
}

const Samples kSamples(&samples);

TEST(Likeness, TakesAnyWindowBorderAndLayout) {
  const std::array<Index, 4> patches{{{}, {0, 1, 1, 1}, {}, {0, 0, 2, 1}}};
  for (std::size_t turn = 0; turn < 20; ++turn) {
    const auto channels = static_cast<std::int64_t>(1 + turn % 3);
    const Shape shape =
        turn % 4 == 2 ? Shape{1, 1, 35, 270 / channels, channels} : Shape{2, 6, 10, 5, channels};
    Pass pass =
        weighing(turn % 7 == 3 ? float64 : float32, shape, {0, turn % 4 < 2 ? 1 : 0, 1, 2},
                 pick(patches, turn), turn % 8 != 1, pick(kBorders, turn), pick(kLayouts, turn));
    if (turn % 3 == 1) shrink(pass);
    expect_exact(pass);
  }
}

TEST(Recursion, TakesAnyAxisBorderAndLength) {
  for (std::size_t turn = 0; turn < 20; ++turn) {
    const auto axis = static_cast<Axis>(turn % 4);
    Shape shape{2, 1, 3, 37, static_cast<std::int64_t>(1 + turn % 3)};
    shape[axis] = pick(std::array{70, 1, 1100, 2, 64, 7, 33}, turn);
    if (shape[axis] > 1000 && axis != kX) shape[kX] = 3;
    Pass pass = recurring(turn % 3 == 1 ? float64 : float32, shape, axis, pick(kBorders, turn),
                          pick(std::array{0, 9, 80}, turn), pick(kLayouts, turn));
    if (turn >= 10) shrink(pass);
    expect_exact(pass);
  }
}

TEST(Recursion, ComesToRestInZeros) {
  Pass pass = recurring(float32, {1, 1, 1, 1500, 1}, kX, Border::nearest, 0);
  pass.load.inputs[0] = generated(float32, pass.domain.shape, [](const Index& at) {
    return bits_of(at[kX] == 1 ? 1.0F : 0.0F);
  });
  EXPECT_EQ(reference(pass).back(), 0U);
  expect_exact(pass);
}

TEST(StencilSums, CountBlocksFromTheStartOfTheImage) {
  for (const std::int64_t first : {0, 2}) {
    expect_exact(summing(float64, {2, 3, 50, 70, 2}, kY, first));
    expect_exact(summing(float32, {1, 48, 5, 9, 1}, kZ, first));
  }
}

}  // namespace
}  // namespace voxmill::test
