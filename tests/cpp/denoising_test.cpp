// The operators behind the denoising filters.
#include <bit>
#include <cmath>

#include "backends/gpu/gpu_device.hpp"
#include "backends/gpu/opencl/opencl.hpp"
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
  constexpr T kHalvings = 2 * std::numeric_limits<T>::max_exponent;
  const T x = std::clamp<T>(total, 0.5, 1);
  const T whole = std::floor((x - T{0.5}) * kHalvings);
  const T rest = x - T{0.5} - whole / kHalvings;
  std::vector<double> terms{-0x1.bfbc1ep+25, 0x1.b401ecp+20, -0x1.ea684cp+14, 0x1.62d93ap+8};
  if (sizeof(T) == 8) terms = {2.9299592807969012e+35};
  for (int k = 15; k > 1 && sizeof(T) == 8; --k)
    terms.push_back(terms.back() * (k / (-2048 * std::log(2.0))));
  terms.back() -= kHalvings;
  T series = 0;
  for (const double term : terms) series = std::fma(series, rest, static_cast<T>(term));
  const T count = std::ldexp((x - T{0.5}) * kHalvings, std::numeric_limits<T>::digits - 1);
  return value_of<T>(bits_of(-std::fma(series, rest, T{-2})) - static_cast<Bits>(count));
}

TEST(Falloff, IsAnExponentialFromExactlyTwoToExactlyZero) {
  for (int step = 0; step < 4900; ++step) {
    const double x = 0.5 + step * 1e-4;
    const auto narrow = static_cast<float>(x);
    EXPECT_NEAR(weight_of(narrow) / std::exp2(129 - 256.0 * narrow), 1, 3.3e-6);
    EXPECT_NEAR(static_cast<double>(weight_of(x) / std::exp2(1025 - 2048.0L * x)), 1, 1e-15);
  }
  EXPECT_EQ(std::pair(weight_of(0.5F), weight_of(1.0F)), std::pair(2.0F, 0.0F));
  EXPECT_EQ(std::pair(weight_of(0.5), weight_of(1.0)), std::pair(2.0, 0.0));
}

template <class T>
Bits likeness_at(const Likeness& likeness, const Field& field, const Index& centre) {
  const auto [pt, pz, py, px, pc] = likeness.patch;
  const std::int64_t first_channel = likeness.channels > 1 ? -centre[kC] : 0;
  T weights = 0;
  T sum = 0;
  for (const Likeness::Neighbour& neighbour : likeness.neighbours(pixel_type_of<T>())) {
    const Index offset{0, neighbour.z, neighbour.y, neighbour.x, 0};
    const auto difference = [&](const Index& at) {
      return value_of<T>(field(moved(at, offset))) - value_of<T>(field(at));
    };
    T total = 0;
    for (std::int64_t z = -pz; z <= pz; ++z) {
      T plane = 0;
      for (std::int64_t y = -py; y <= py; ++y) {
        auto row = static_cast<T>(neighbour.start);
        const Box box{moved(centre, {0, z, y, -px, first_channel}),
                      {1, 1, 1, 2 * px + 1, likeness.channels}};
        each_position(
            box, [&](const Index& at) { row = std::fma(difference(at), difference(at), row); });
        plane += row;
      }
      total += plane;
    }
    weights += weight_of(total);
    sum = std::fma(weight_of(total), difference(centre), sum);
  }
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
  likeness->start = (border == Border::reflect ? 0.49 : 0.5) /
                    static_cast<double>((2 * patch[kZ] + 1) * (2 * patch[kY] + 1));
  likeness->costs = {1e-3, 2e-4, 3e-4};
  likeness->border = border;
  for (std::int64_t k = 0; border == Border::mirror && k < likeness->places(); ++k)
    likeness->footprint.push_back(k % 3 == 0 || k == likeness->places() / 2 ? 1 : 0);
  const double scale = patch == Index{} ? 4e-4 : 3e-5;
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

// As a GPU, so that it gets the long runs that only those do.
TEST(Likeness, IsCleanUnderOclgrind) {
  const std::vector<gpu::Card>& cards = gpu::survey(Backend::opencl).cards;
  if (cards.empty() || !cards[0].name.starts_with("Oclgrind")) GTEST_SKIP() << "ctest runs this";
  gpu::Card card = cards[0];
  card.is_gpu = true;
  static gpu::GpuDevice device({Backend::opencl, 0}, card, gpu::opencl::open(0));
  for (const Pass& pass :
       {weighing(float32, {1, 1, 9, 5, 1}, {0, 0, 6, 1}, {}, false, Border::wrap),
        weighing(float32, {1, 5, 5, 3, 1}, {0, 1, 0, 0}, {0, 1, 1, 2}, false, Border::nearest)}) {
    expect_exact(pass, [](const auto& check) { check(device); });
  }
}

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

TEST(Likeness, GivesSomeOfTheChannelsThatShareTheirWeights) {
  for (const std::int64_t first : {1, 0, 2}) {
    const Index patch{0, 0, first % 2, 0};
    Pass pass = weighing(float32, {2, 1, 9, 70, 3}, {0, 0, 1, 1}, patch, true, Border::nearest);
    pass.offset[kC] = first;
    pass.output.shape[kC] = 1 + first % 2;
    pass.store = {compile(expr::input(0, float32) + expr::input(1, float32)),
                  {noise(float32, pass.output.shape)}};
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
