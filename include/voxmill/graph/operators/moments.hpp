#pragma once

#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Local. Summarises float32 values in runs of `kRun` along y, counted from the image's first row.
/// Each run gives three rows of the float64 result, in which NaN is left out: its count `n`, its
/// mean and the sum of its squared distances from that; the last two are 0 where `n` is.
///
/// With `d` the distance of each value from the first, in float64, `s += d` and `q += d * d` go
/// down the run. The mean is `first + s / n` and the sum `q - s * (s / n)`.
struct Moments final : Operator {
  static constexpr std::int64_t kRun = 128;

  Moments() = default;
  explicit Moments(std::int64_t image_rows) : rows(image_rows) {}

  std::int64_t runs() const { return (rows + kRun - 1) / kRun; }

  std::string describe() const override;
  Traits traits() const override;
  std::optional<Box> domain_for(const Box& box) const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;

  std::int64_t rows = 1;
};

}  // namespace voxmill::pattern
