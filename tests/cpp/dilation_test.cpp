// Maxima over windows of any shape.
#include "voxmill/graph/operators/dilation.hpp"

#include <random>

#include "examples.hpp"
#include "samples.hpp"

namespace voxmill::test {
namespace {

using expr::Op;
using pattern::Chord;
using pattern::Dilation;
using pattern::Envelope;

Index shifted(Index at, const Index& offset) {
  for (const Axis axis : kAllAxes) at[axis] += offset[axis];
  return at;
}

Field bordered(const Pass& pass, const Index& reach, Border border, Bits outside) {
  return tabulate(grown({pass.offset, pass.output.shape}, reach), extended(pass, border, outside));
}

std::vector<Bits> dilate(const Dilation& dilation, const Pass& pass) {
  const Field field = bordered(pass, dilation.reach(), dilation.border, dilation.outside);
  return stored(pass, {[&](const Index& centre) {
                  Bits most = 0;
                  for (const Chord& chord : dilation.chords) {
                    Index at = shifted(centre, chord.start);
                    for (std::int64_t k = 0; k < chord.length; ++k, ++at[kX]) {
                      most = std::max(most, field(at));
                    }
                  }
                  return most;
                }});
}

std::vector<Bits> raise(const Envelope& envelope, const Pass& pass) {
  const Field field = bordered(pass, envelope.reach(), envelope.border, envelope.outside);
  const PixelType type = envelope.type;
  return stored(pass, {[&](const Index& centre) {
                  std::optional<Bits> most;
                  for (const auto& [offset, height] : envelope.taps) {
                    const Bits sum =
                        apply(Op::add, type, type, field(shifted(centre, offset)), height);
                    most = apply(Op::max, type, type, most.value_or(sum), sum);
                  }
                  return most.value_or(0);
                }});
}

const Reference<Dilation> kDilations(&dilate);
const Reference<Envelope> kEnvelopes(&raise);

std::vector<Chord> ball(const Index& radius) {
  std::vector<Chord> chords;
  each_position(grown({{}, kOneSample}, {radius[kT], radius[kZ], radius[kY]}), [&](Index at) {
    double left = 1;
    for (const Axis axis : {kT, kZ, kY}) {
      left -=
          std::pow(static_cast<double>(at[axis]) / (static_cast<double>(radius[axis]) + 0.1), 2);
    }
    if (left < 0) return;
    at[kX] = -std::lround(static_cast<double>(radius[kX]) * std::sqrt(left));
    chords.push_back({at, 1 - 2 * at[kX]});
  });
  return chords;
}

// Off centre, with gaps in its rows and whole rows missing.
std::vector<Chord> ragged(const Index& radius) {
  std::minstd_rand random(7);
  const auto below = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(random()) % limit;
  };
  std::vector<Chord> chords;
  const Box rows{{-radius[kT], -radius[kZ], -radius[kY]},
                 {radius[kT] + 1, radius[kZ] + radius[kZ] / 2 + 1, radius[kY] + 1, 1, 1}};
  each_position(rows, [&](Index at) {
    if (!chords.empty() && below(3) == 0) return;
    for (at[kX] = below(radius[kX] + 1) - radius[kX]; at[kX] <= radius[kX];) {
      chords.push_back({at, 1 + below(radius[kX] + 1 - at[kX])});
      at[kX] = chords.back().end() + 1 + below(radius[kX] + 1);
    }
  });
  return chords;
}

// Few keys are large, so that a wrong window would show. bool stands for binary keys.
Pass dilation_pass(PixelType type, std::vector<Chord> chords, Border border, const Shape& shape,
                   Layout layout = Layout::dense) {
  auto dilation = std::make_shared<Dilation>();
  dilation->is_binary = type == PixelType::boolean;
  dilation->type = integer_type(size_of(type), false);
  dilation->border = border;
  dilation->outside = dilation->is_binary ? 1 : 200;
  std::int64_t area = 0;
  for (const Chord& chord : chords) area += chord.length;
  dilation->chords = std::move(chords);
  const Buffer uniform = noise(PixelType::uint64, shape);
  const auto sample = [&](const Index& at) -> Bits {
    const Bits bits = bits_at(uniform, at);
    const bool is_peak = bits % (area + 1) == 0;
    if (dilation->is_binary) return is_peak ? 1 : 0;
    return bits >> (64 - 8 * size_of(type) + (is_peak ? 0 : 3));
  };
  return make_pass(dilation, expr::identity(dilation->type),
                   {generated(dilation->type, shape, sample, layout)});
}

Pass envelope_pass(PixelType type, const Index& radius, Border border, const Shape& shape) {
  auto envelope = std::make_shared<Envelope>();
  envelope->type = type;
  envelope->border = border;
  envelope->outside = expr::sample_bits(type, 500);
  for (const Chord& chord : ragged(radius)) {
    envelope->taps.push_back({chord.start, expr::sample_bits(type, 30.5L * chord.length)});
  }
  return make_pass(envelope, expr::identity(type), {noise(type, shape)});
}

constexpr std::array kTypes{PixelType::uint16, PixelType::boolean, PixelType::uint32,
                            PixelType::uint8, PixelType::uint64};

const Samples kSamples([]() -> std::vector<Pass> {
  const Shape shape{1, 2, 5, 9, 1};
  return {dilation_pass(PixelType::uint16, ball({0, 1, 2, 2}), Border::nearest, shape),
          dilation_pass(PixelType::boolean, ragged({0, 0, 1, 2}), Border::constant, shape),
          dilation_pass(PixelType::uint8, ragged({0, 0, 1, 12}), Border::constant, {1, 1, 5, 9, 1}),
          envelope_pass(PixelType::float32, {0, 1, 1, 2}, Border::constant, shape)};
});

TEST(Dilation, TakesAnyWindow) {
  const std::vector<Index> radii{{0, 0, 2, 2}, {0, 2, 3, 4},  {2, 0, 0, 1}, {1, 1, 1, 1},
                                 {0, 3, 0, 0}, {0, 0, 0, 40}, {0, 0, 13, 3}};
  const std::vector<Shape> shapes{
      {1, 1, 1, 1, 1}, {3, 4, 5, 23, 3}, {1, 3, 37, 70, 1}, {1, 2, 3, 1100, 1}};
  for (std::size_t r = 0; r < radii.size(); ++r) {
    for (std::size_t s = 0; s < shapes.size(); ++s) {
      SCOPED_TRACE(testing::PrintToString(radii[r]));
      const Border border = pick(kBorders, r + s);
      expect_exact(dilation_pass(pick(kTypes, r), ball(radii[r]), border, shapes[s]));
      Pass part = dilation_pass(pick(kTypes, r + s), ragged(radii[r]), border, shapes[s],
                                pick(kLayouts, r + 2 * s));
      shrink(part);
      expect_exact(part);
    }
  }
}

TEST(Envelope, TakesAnyTaps) {
  constexpr std::array kSums{PixelType::float32, PixelType::uint64, PixelType::float64};
  const std::vector<Index> radii{{0, 2, 3, 4}, {0, 0, 0, 30}, {2, 1, 0, 0}, {0, 0, 9, 0}, {}};
  for (std::size_t r = 0; r < radii.size(); ++r) {
    for (const Shape& shape : {Shape{2, 3, 4, 5, 3}, Shape{1, 2, 19, 300, 1}}) {
      Pass pass = envelope_pass(pick(kSums, r), radii[r], pick(kBorders, r), shape);
      expect_exact(pass);
      shrink(pass);
      expect_exact(pass);
    }
  }
}

}  // namespace
}  // namespace voxmill::test
