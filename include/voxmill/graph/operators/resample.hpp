// A change of grid in which each axis is sampled on its own.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "voxmill/core/border.hpp"
#include "voxmill/graph/interpolation.hpp"
#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// The samples that a stretch of results takes along one axis.
struct TapTable {
  std::int64_t width = 1;
  /// For each result, where its `width` samples begin, counted from the start of the domain.
  std::vector<std::int64_t> first;
  /// `width` for each result; none where a result is one sample as it is.
  std::vector<double> weights;
  /// The results that lie inside the image. The others have taps too, which go unused.
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Where along one axis the results are taken, and how.
struct Sampling {
  /// Of the input.
  std::int64_t length = 1;
  /// Result `i` lies at `start + i * step`.
  double start = 0;
  double step = 1;
  /// Not `label`. For `cubic` the input holds the coefficients of the spline.
  Interpolation kind = Interpolation::nearest;
  /// Weights to correlate with first, of which `(size - 1) / 2` come before a sample's own.
  std::vector<double> smoothing;
  /// What taps past the ends read. It is never `constant`, and wraps only if it `extends`.
  Border border = Border::nearest;
  /// Whether positions outside the image follow the border too. They are then not blended.
  bool extends = false;

  bool blends() const { return kind != Interpolation::nearest || !smoothing.empty(); }
  bool is_identity() const { return start == 0 && step == 1 && !blends(); }
  std::int64_t width() const;
  /// Exact at the multiples of a half that rounding would miss.
  double position(std::int64_t result) const;
  /// The first of the results from 0 up to `count` that lie inside the image, and their end.
  std::array<std::int64_t, 2> inside(std::int64_t count) const;
  /// The first sample that `count` results need, and how many. With a border that wraps they may
  /// pass the end.
  std::array<std::int64_t, 2> needed(std::int64_t from, std::int64_t count) const;
  TapTable taps(std::int64_t from, std::int64_t count, std::int64_t domain_start) const;
};

/// The order in which a resampling takes the axes.
inline constexpr std::array<Axis, 3> kResampleOrder{kY, kX, kZ};

/// Along each axis in `kResampleOrder`: s = -0, then s = fma(w, v, s) for each tap whose weight,
/// rounded to `type`, is not zero.
struct Resample final : Operator {
  /// An axis with more taps than this is the only one that its node changes.
  static constexpr std::int64_t kMostTaps = 8;

  /// Any type, or a float type if an axis blends.
  PixelType type = PixelType::float32;
  /// Along z, y and x.
  std::array<Sampling, 3> samplings;
  /// Of the input.
  std::int64_t channels = 1;
  /// The bits of the result at positions outside the image.
  std::uint64_t outside = 0;
  /// Whether the result is only the number of the channel with the largest value: the first of
  /// equals, or the first NaN. Then `type` is a float type, and no axis is long.
  bool argmax = false;

  Sampling& along(Axis axis) { return samplings[axis - kZ]; }
  const Sampling& along(Axis axis) const { return samplings[axis - kZ]; }
  bool blends() const;
  /// The axis with more than `kMostTaps`, if any.
  std::optional<Axis> long_axis() const;

  std::string describe() const override;
  Traits traits() const override;
  std::optional<Box> domain_for(const Box& box) const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

}  // namespace voxmill::pattern
