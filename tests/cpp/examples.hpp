// Patterns and passes with made-up parameters.
#pragma once

#include <cmath>

#include "passes.hpp"

namespace voxmill::test {

/// Windows along t, z, y and x. Weights have no symmetry, and differ with `variant`.
inline pattern::Separable windows(const Index& radius, bool weighted, int variant = 0) {
  pattern::Separable term;
  for (const Axis axis : pattern::kLineOrder) {
    term[axis].radius = radius[axis];
    for (std::int64_t k = 0; weighted && radius[axis] > 0 && k <= 2 * radius[axis]; ++k) {
      term[axis].weights.push_back(std::sin(static_cast<float>(k * k + axis + variant + 1)));
    }
  }
  return term;
}

inline pattern::Lines correlation(PixelType type, const Index& radius, Border border) {
  return {pattern::Lines::Kind::correlate,
          type,
          {windows(radius, true)},
          border,
          expr::sample_bits(type, 7.5)};
}

inline pattern::Lines maximum(PixelType type, const Index& radius, Border border) {
  const Bits high = Bits{250} << (8 * size_of(type) - 8);
  return {pattern::Lines::Kind::maximum, type, {windows(radius, false)}, border, high};
}

inline pattern::Rank median(PixelType type, const Index& radius, Border border) {
  std::int64_t count = 1;
  for (const std::int64_t r : radius) count *= 2 * r + 1;
  return {type, radius, count / 2, border, Bits{100} << (8 * size_of(type) - 8)};
}

template <class Filter>
Pass plain(const Filter& filter, const Shape& shape, Layout layout = Layout::dense) {
  return make_pass(filter, expr::identity(filter.type), {noise(filter.type, shape, layout)});
}

/// Gives the pass a table of `results` for each slice.
inline Pass tabled(Pass pass, Axes over, std::int64_t results) {
  for (const Axis axis : over.list()) pass.output.shape[axis] = 1;
  pass.output.shape[kX] = results;
  pass.output.type = PixelType::int64;
  return pass;
}

inline Pass counting(const expr::Value& bin, const Buffer& image, Axes over, std::int64_t bins) {
  return tabled(make_pass(pattern::Histogram{over, bins}, compile(bin), {image}), over, bins);
}

}  // namespace voxmill::test
