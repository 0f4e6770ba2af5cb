// The patterns: all that a back end can do, as plain data. Filters are built from these.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "voxmill/core/border.hpp"
#include "voxmill/core/pixel_type.hpp"
#include "voxmill/core/shape.hpp"
#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Local. An expression over inputs at fixed offsets; with no offsets it is a map. The border is
/// never `constant`, which the expression itself spells out.
struct Stencil {
  Border border = Border::nearest;
  /// Each step but the first reads the result of the one before as input 0, with the border applied
  /// afresh. With several, nothing reaches along t or c, and a border that wraps has no indices.
  int steps = 1;
};

/// What a line filter does along one axis, over the samples from -radius to +radius.
struct Window {
  std::int64_t radius = 0;
  /// For `correlate`, 2 * radius + 1 numbers that the work type holds exactly; none to skip.
  std::vector<double> weights;

  bool active() const { return radius > 0 || !weights.empty(); }
  friend bool operator==(const Window&, const Window&) = default;
};

/// A window for each of t, z, y and x.
using Separable = std::array<Window, 4>;

/// The order in which a separable filter takes the axes.
inline constexpr std::array<Axis, 4> kLineOrder{kX, kY, kZ, kT};

/// Local. Separable filters of one input. The input is first extended past its edges by `border`,
/// along all axes; then each active window is applied, in `kLineOrder`.
struct Lines {
  enum class Kind : std::uint8_t {
    /// float32 or float64: s = w[0] * v[-radius], then s = fma(w[k], v[k - radius], s) for k = 1...
    correlate,
    /// Unsigned integers: the largest in the window.
    maximum
  };

  Kind kind = Kind::correlate;
  PixelType type = PixelType::float32;
  /// One result each. A node has one term; fusion gathers those that share an input.
  std::vector<Separable> terms;
  Border border = Border::nearest;
  /// The bits of the sample of `type` that a constant border holds.
  std::uint64_t outside = 0;

  /// The largest radius of any term along each axis.
  Index reach() const;
};

/// Local. The value at `rank`, counted from 0, of the sorted window around each sample.
struct Rank {
  /// An unsigned integer type.
  PixelType type = PixelType::uint8;
  /// 0 along c.
  Index radius{};
  std::int64_t rank = 0;
  Border border = Border::nearest;
  std::uint64_t outside = 0;
  /// Which samples of the box of 2 * radius + 1 are in the window, in raster order; empty for all.
  std::vector<std::uint8_t> footprint;
};

/// Whole-axis. The running sum of int64 values along x, each including its own.
struct Scan {};

/// Global. Reductions work in integers, where order cannot matter. They take y, x and those of t,
/// z and c that are in `over`. Their int64 table has length 1 along these, but x holds the results.
///
/// A fold has one result for each output of its expression: bool or any integer but uint64.
struct Fold {
  enum class Kind : std::uint8_t { sum, min, max };

  Axes over;
  std::vector<Kind> kinds;
};

/// Global. Counts each value of an integer expression from 0 to `bins` - 1, and skips the others.
struct Histogram {
  Axes over;
  std::int64_t bins = 0;
};

using Pattern = std::variant<Stencil, Lines, Rank, Scan, Fold, Histogram, SharedOperator>;

/// The operator that `pattern` is, or null.
inline const Operator* operator_of(const Pattern& pattern) {
  const auto* shared = std::get_if<SharedOperator>(&pattern);
  return shared != nullptr ? shared->get() : nullptr;
}

/// What a fold of no samples gives.
std::int64_t neutral(Fold::Kind kind);

}  // namespace voxmill::pattern
