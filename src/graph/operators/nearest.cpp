#include "voxmill/graph/operators/nearest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace voxmill::pattern {
namespace {

/// Each thread of a CPU holds a few lines, which counts only where they are longer than this.
constexpr std::int64_t kShortLine = 1 << 14;

Traits along(Axis axis, std::int64_t length, std::int64_t reach, Traits traits) {
  if (reach < length - 1) {
    traits.reach[axis] = reach;
  } else {
    traits.whole = {axis};
  }
  if (length > kShortLine) traits.scratch += 16;
  return traits;
}

std::string describe_along(Axis axis, std::int64_t length, std::int64_t reach) {
  return fmt::format("along {}{}", kAxisLetters[axis],
                     reach < length - 1 ? fmt::format(", radius {}", reach) : "");
}

}  // namespace

std::int64_t steps_within(std::int64_t cost, std::int64_t weight, std::int64_t most) {
  const std::int64_t square = cost / weight;
  auto steps = static_cast<std::int64_t>(std::sqrt(static_cast<double>(square))) + 1;
  while (steps > 0 && steps > square / steps) --steps;
  return std::min(steps, most);
}

std::string Gap::describe() const {
  return fmt::format("{} {}", answer == Answer::nonzero ? "nearest label" : "distance",
                     describe_along(kX, length, reach));
}

// The scratch is a bit for each sample.
Traits Gap::traits() const {
  return along(kX, length, reach, {.hooks = Traits::Hooks::load, .operations = 8, .scratch = 0.25});
}

bool Gap::fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
               const ImageInfo& result) const {
  const auto is_unsigned = [](PixelType type) {
    return type == integer_type(size_of(type), false);
  };
  const int bits = std::min(8 * size_of(result.type), 62);
  return load.outputs.size() == 1 && load.reach() == Index{} && domain == result.shape &&
         tables.empty() && length == domain[kX] && reach >= 0 && reach < length &&
         (is_unsigned(load.type()) || load.type() == PixelType::boolean) &&
         (answer == Answer::nonzero ? result.type == load.type()
                                    : is_unsigned(result.type) && (reach + 1) >> bits == 0);
}

std::int64_t Parabolas::reach() const { return steps_within(cap - 1, weight, length - 1); }

bool Parabolas::is_held_by(PixelType type) const {
  const double span = static_cast<double>(length) + kMargin;
  const double most = static_cast<double>(cap) + 2 * static_cast<double>(weight) * span * span;
  return (type == PixelType::int32 && most < 0x1p31) ||
         (type == PixelType::int64 && most < 0x1.fp62);
}

std::string Parabolas::describe() const {
  return fmt::format("{} {}", answer == Answer::tag ? "nearest label" : "distance",
                     describe_along(axis, length, reach()));
}

// The scratch is the winner of every eighth sample.
Traits Parabolas::traits() const {
  return along(axis, length, reach(), {.operations = 40, .scratch = 0.75});
}

bool Parabolas::fits(const expr::Program& load, const Shape& domain,
                     std::span<const ImageInfo> tables, const ImageInfo& result) const {
  const std::size_t values = answer == Answer::cost ? 1 : 2;
  return axis < kX && length == domain[axis] && length > 0 && weight > 0 && cap > 0 &&
         is_held_by(result.type) && load.outputs.size() == values && load.type() == result.type &&
         load.type(values - 1) == result.type && load.reach() == Index{} &&
         !load.uses(expr::Op::index) && domain == result.shape && tables.empty();
}

}  // namespace voxmill::pattern
