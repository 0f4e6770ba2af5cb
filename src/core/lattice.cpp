#include "core/lattice.hpp"

#include <algorithm>

#include "core/grid.hpp"

namespace voxmill {

Lattice::Lattice(const Shape& samples, const Shape& frame) : shape(samples), padded(samples) {
  for (const Axis axis : kAllAxes) padded[axis] += frame[axis] > 1 ? 1 : 0;
  // A short axis that came first would make the margins large, and the slabs of threads few.
  std::stable_partition(order.begin(), order.end() - 1,
                        [&](Axis axis) { return frame[axis] == 1 || frame[axis] >= 64; });
  std::int64_t places = 1;
  std::int64_t reach = 0;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = places;
    if (frame[*axis] > 1) reach += places;
    places *= padded[*axis];
  }
  margin = divide_up(reach + 1, 64) * 64;
  count = divide_up(places, 64) * 64 + 2 * margin;
}

std::vector<std::int64_t> Lattice::steps(int connectivity) const {
  Shape choices{};
  for (const Axis axis : kAllAxes) choices[axis] = padded[axis] > shape[axis] ? 3 : 1;
  std::vector<std::int64_t> steps;
  each_index(choices, [&](const Index& choice) {
    std::int64_t step = 0;
    for (const Axis axis : kAllAxes)
      step += (choice[axis] == 2 ? -1 : choice[axis]) * strides[axis];
    if (step > 0 && kAxisCount - std::ranges::count(choice, 0) <= connectivity)
      steps.push_back(step);
  });
  std::ranges::sort(steps);
  return steps;
}

Buffer Lattice::samples_in(Buffer places) const {
  places.shape = shape;
  places.strides = strides;
  places.offset += margin;
  return places;
}

}  // namespace voxmill
