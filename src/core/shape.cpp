#include "voxmill/core/shape.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "voxmill/core/error.hpp"

namespace voxmill {

std::vector<Axis> parse_axes(std::string_view letters) {
  std::vector<Axis> axes;
  for (const char letter : letters) {
    const std::size_t axis = kAxisLetters.find(letter);
    if (axis == std::string_view::npos || std::ranges::count(letters, letter) > 1) {
      throw ValueError(fmt::format(
          "axes is \"{}\", but must be letters from tzyxc, each at most once", letters));
    }
    axes.push_back(static_cast<Axis>(axis));
  }
  return axes;
}

Axes::Axes(std::string_view letters) {
  for (const Axis axis : parse_axes(letters)) set(axis, true);
}

std::vector<Axis> Axes::list() const {
  std::vector<Axis> axes;
  axes.reserve(kAxisCount);
  for (const Axis axis : kAllAxes) {
    if (has(axis)) axes.push_back(axis);
  }
  return axes;
}

std::string Axes::letters() const {
  std::string letters;
  for (const Axis axis : list()) letters += kAxisLetters[axis];
  return letters;
}

std::string to_text(const Shape& shape, Axes axes) {
  std::vector<std::int64_t> lengths;
  for (const Axis axis : axes.list()) lengths.push_back(shape[axis]);
  return lengths.empty() ? "scalar" : fmt::to_string(fmt::join(lengths, "x"));
}

Box bounds(const Box& a, const Box& b) {
  Box both;
  for (const Axis axis : kAllAxes) {
    both.start[axis] = std::min(a.start[axis], b.start[axis]);
    both.shape[axis] = std::max(a.end(axis), b.end(axis)) - both.start[axis];
  }
  return both;
}

}  // namespace voxmill
