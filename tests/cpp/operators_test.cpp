// The C++ spellings of the per-voxel steps; what the steps compute is tested from Python.
#include <gtest/gtest.h>

#include <vector>

#include "voxmill/filters/arithmetic.hpp"
#include "voxmill/filters/asimage.hpp"
#include "voxmill/filters/calc.hpp"
#include "voxmill/filters/logic.hpp"
#include "voxmill/filters/maths.hpp"
#include "voxmill/filters/statistics.hpp"
#include "voxmill/filters/threshold.hpp"
#include "voxmill/runtime/compute.hpp"
#include "voxmill/runtime/devices.hpp"

namespace voxmill {
namespace {

using Numbers = std::vector<double>;

Numbers numbers_of(const Image& image) {
  const Use host("cpu");
  const Buffer pixels = copy_pixels(astype(image, PixelType::float64));
  return {pixels.data<double>(), pixels.data<double>() + sample_count(pixels.shape)};
}

Image three_bytes() {
  const std::array<std::uint8_t, 3> samples{1, 4, 225};
  return asimage({.data = samples.data(), .type = PixelType::uint8, .shape = {3}});
}

TEST(Operators, DoArithmetic) {
  const Image a = three_bytes();
  EXPECT_EQ(numbers_of(a + a * 2 - 5), (Numbers{-2, 7, 670}));
  EXPECT_EQ(numbers_of(-a % 7), (Numbers{6, 3, 6}));
  EXPECT_EQ(numbers_of(30 / sqrt(a)), (Numbers{30, 15, 2}));
  EXPECT_EQ(numbers_of((((a << 2) | 1) ^ (a >> 1)) & ~a), (Numbers{4, 19, 20}));
  EXPECT_EQ(numbers_of(calc("a - b", {{"a", a}, {"b", 0.5}})), (Numbers{0.5, 3.5, 224.5}));
}

TEST(Operators, Compare) {
  const Image a = three_bytes();
  EXPECT_EQ(numbers_of(a == 4), (Numbers{0, 1, 0}));
  EXPECT_EQ(numbers_of(a != 4), (Numbers{1, 0, 1}));
  EXPECT_EQ(numbers_of(a < 4), (Numbers{1, 0, 0}));
  EXPECT_EQ(numbers_of(a <= 4), (Numbers{1, 1, 0}));
  EXPECT_EQ(numbers_of(4 > a), (Numbers{1, 0, 0}));
  EXPECT_EQ(numbers_of(!(a >= 4)), (Numbers{1, 0, 0}));
}

TEST(Threshold, TakesEachKindOfLevel) {
  const Image a = three_bytes();
  EXPECT_EQ(numbers_of(threshold(a, {.above = 1, .below = 100.5})), (Numbers{0, 1, 0}));
  EXPECT_EQ(numbers_of(threshold(a, {.above = AutoThreshold::otsu})), (Numbers{0, 0, 1}));
  EXPECT_EQ(numbers_of(threshold(a, {.below = statistics(a).mean})), (Numbers{1, 1, 0}));
}

}  // namespace
}  // namespace voxmill
