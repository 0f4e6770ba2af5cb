// Operators: the patterns that the runtime knows only by what they say of themselves. Each is a
// struct of plain data in a header of graph/operators, and each back end registers how it runs it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "voxmill/expr/program.hpp"
#include "voxmill/graph/image.hpp"

namespace voxmill::pattern {

/// What the runtime needs in order to fuse, tile and cost a pattern.
struct Traits {
  /// Which of the maps around it may fold into the pattern's pass.
  enum class Hooks : std::uint8_t {
    /// The load program stays as the filter wrote it.
    none,
    /// Any maps before it, which may use `Op::index`.
    load,
    /// Short maps before it and after it, none of which uses `Op::index`.
    both
  };

  Hooks hooks = Hooks::both;
  /// The halo, and whether the border wraps around.
  Index reach{};
  bool wraps = false;
  /// The axes along which any sample of the result needs all of the domain.
  Axes whole;
  /// Roughly, for each sample.
  double operations = 0;
  /// Bytes of the device's memory that a pass holds while it runs, for each sample of its domain.
  double scratch = 0;
};

/// An operator takes in the values of a load program over its domain, which need not have the
/// result's shape, and may read further images, its *tables*, anywhere.
class Operator {
 public:
  virtual ~Operator() = default;

  /// A few words for `explain`.
  virtual std::string describe() const = 0;
  virtual Traits traits() const = 0;
  /// The part of the domain that `box` of the result needs, never empty. Nothing means `box` with
  /// the halo and the whole axes of `traits`.
  virtual std::optional<Box> domain_for(const Box& /*box*/) const { return std::nullopt; }
  /// The part of table `k` that `box` of the result needs, never empty. Nothing means all of it.
  virtual std::optional<Box> table_for(const Box& /*box*/, std::size_t /*k*/) const {
    return std::nullopt;
  }
  /// Whether a back end can run a node that was read from a stored graph, and stay in bounds.
  virtual bool fits(const expr::Program& load, const Shape& domain,
                    std::span<const ImageInfo> tables, const ImageInfo& result) const = 0;
};

/// Shared, since a pass is copied for every tile.
using SharedOperator = std::shared_ptr<const Operator>;

}  // namespace voxmill::pattern
