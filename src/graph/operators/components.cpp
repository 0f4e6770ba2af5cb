#include "voxmill/graph/operators/components.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/grid.hpp"
#include "voxmill/core/error.hpp"

namespace voxmill::pattern {

bool Components::joins(const expr::Offset& offset) const {
  expr::Offset back{};
  for (const Axis axis : kAllAxes) back[axis] = -offset[axis];
  return std::ranges::count(neighbours, std::min(offset, back)) > 0;
}

void Components::check_count(std::int64_t count, PixelType result) {
  const long double most = with_sample(
      result, []<class T>(T /*zero*/) -> long double { return std::numeric_limits<T>::max(); });
  if (count <= most) return;
  throw ValueError(fmt::format("label: there are {} objects, but dtype {} holds at most {}", count,
                               name_of(result), static_cast<std::int64_t>(most)));
}

std::string Components::describe() const {
  return fmt::format("components of {} neighbours, {}", 2 * neighbours.size(), name_of(answer));
}

Traits Components::traits() const {
  Traits traits{.hooks = Traits::Hooks::load, .operations = 10};
  for (const Axis axis : kAllAxes) traits.whole.set(axis, frame[axis] > 1);
  // A run takes a word, and may be a component. Rows are padded to words of bits.
  const double runs = !has_keys() && joins({0, 0, 0, 1, 0}) ? 0.5 : 1;
  const auto width = static_cast<double>(std::max<std::int64_t>(frame[kX], 1));
  traits.scratch = runs * (has_keys() ? 24 : 8) + 0.5 + 64 / width;
  // A pass numbers its runs in 31 bits, so no memory is enough for a larger frame.
  const auto rows = static_cast<double>(sample_count(frame)) / width;
  const auto padded = static_cast<double>(frame[kX] <= 32 ? width : divide_up(frame[kX], 32) * 32);
  if (rows * padded > 0x1p31 - 0x1p20) traits.scratch = 0x1p48;
  return traits;
}

bool Components::fits(const expr::Program& load, const Shape& domain,
                      std::span<const ImageInfo> tables, const ImageInfo& result) const {
  const auto spans = [&](Axis axis) { return frame[axis] == 1 || frame[axis] == domain[axis]; };
  const auto is_earlier = [](const expr::Offset& offset) {
    return offset < expr::Offset{} && offset[kC] == 0 && std::ranges::min(offset) >= -1 &&
           std::ranges::max(offset) <= 1;
  };
  const PixelType mask = has_marks() ? PixelType::uint8 : PixelType::boolean;
  return load.outputs.size() == 1 && load.type() == type && load.reach() == Index{} &&
         (type == mask || type == PixelType::uint32 || type == PixelType::uint64) &&
         tables.empty() && result.shape == domain && frame[kC] == 1 &&
         std::ranges::all_of(kAllAxes, spans) && neighbours.size() <= 40 &&
         std::ranges::all_of(neighbours, is_earlier) && !is_float(result.type) &&
         (answer == Answer::number) == (result.type != PixelType::boolean);
}

}  // namespace voxmill::pattern
