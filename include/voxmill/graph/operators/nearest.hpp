// The steps of a distance transform, each along one axis. They work in exact integers, and of
// equally near samples the one with the lowest position wins.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "voxmill/graph/operator.hpp"

namespace voxmill::pattern {

/// Along x. Finds the nearest sample of some kind, at most `reach` steps away. The loaded values
/// are *keys*: bool or unsigned integers.
struct Gap final : Operator {
  enum class Answer : std::uint8_t {
    /// The steps to a key that is not zero, or `reach` + 1, in an unsigned type that holds that.
    to_nonzero,
    /// The same to a key that differs from the sample's own.
    to_other,
    /// The nearest key that is not zero, or 0.
    nonzero
  };

  Answer answer = Answer::to_nonzero;
  /// Of the image along x.
  std::int64_t length = 1;
  /// Less than `length`.
  std::int64_t reach = 0;

  std::string describe() const override;
  Traits traits() const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

constexpr std::array<std::string_view, 3> names_of(Gap::Answer /*tag*/) {
  return {"to_nonzero", "to_other", "nonzero"};
}

/// Along t, z or y, in int32 or int64. Each sample j has a *cost* from 0 to `cap`, and offers the
/// sample i that cost plus `weight` * (i - j)^2. The least offer wins.
struct Parabolas final : Operator {
  /// All but the first take a second loaded value, the *tag*.
  enum class Answer : std::uint8_t {
    /// The offer.
    cost,
    /// The same, where the cost of j counts only if its tag is that of i.
    cost_within,
    /// The winner's tag, or 0 if its offer is `cap`.
    tag
  };

  /// Back ends may work out offers this far past the end of a line.
  static constexpr std::int64_t kMargin = 32;

  Answer answer = Answer::cost;
  Axis axis = kY;
  /// Of the image along `axis`.
  std::int64_t length = 1;
  std::int64_t weight = 1;
  std::int64_t cap = 1;

  /// The most steps at which an offer can be less than `cap`.
  std::int64_t reach() const;
  /// Whether all sums stay within `type`.
  bool is_held_by(PixelType type) const;

  std::string describe() const override;
  Traits traits() const override;
  bool fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
            const ImageInfo& result) const override;
};

constexpr std::array<std::string_view, 3> names_of(Parabolas::Answer /*tag*/) {
  return {"cost", "cost_within", "tag"};
}

/// The most steps, up to `most`, for which `weight` * steps^2 is at most `cost`.
std::int64_t steps_within(std::int64_t cost, std::int64_t weight, std::int64_t most);

}  // namespace voxmill::pattern
