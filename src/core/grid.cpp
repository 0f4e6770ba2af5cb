#include "core/grid.hpp"

#include <algorithm>

namespace voxmill {

Grid::Grid(const Box& box, const Shape& part) : box_(box), part_(part) {
  for (const Axis axis : kAllAxes)
    counts_[axis] = divide_up(box.shape[axis], std::max<std::int64_t>(part[axis], 1));
}

Box Grid::operator[](std::int64_t number) const {
  Box part;
  for (int axis = kC; axis >= 0; --axis) {
    const std::int64_t before = number % counts_[axis] * part_[axis];
    part.start[axis] = box_.start[axis] + before;
    part.shape[axis] = std::min(part_[axis], box_.shape[axis] - before);
    number /= counts_[axis];
  }
  return part;
}

Shape leading_part(const Shape& shape, std::int64_t samples) {
  Shape part{};
  for (int axis = kC; axis >= 0; --axis) {
    part[axis] = std::max<std::int64_t>(std::min(samples, shape[axis]), 1);
    samples /= part[axis];
  }
  return part;
}

Grid stretches(const Box& box, const Shape& shape) {
  Shape stretch = kOneSample;
  for (int axis = kC; axis >= 0; --axis) {
    stretch[axis] = box.shape[axis];
    if (box.shape[axis] != shape[axis]) break;
  }
  return {box, stretch};
}

Box rounded_out(const Box& box, const Shape& chunk, const Shape& shape) {
  Box whole;
  for (const Axis axis : kAllAxes) {
    whole.start[axis] = box.start[axis] / chunk[axis] * chunk[axis];
    whole.shape[axis] = std::min(divide_up(box.end(axis), chunk[axis]) * chunk[axis], shape[axis]) -
                        whole.start[axis];
  }
  return whole;
}

Box overlap(const Box& a, const Box& b) {
  Box both;
  for (const Axis axis : kAllAxes) {
    both.start[axis] = std::max(a.start[axis], b.start[axis]);
    both.shape[axis] =
        std::max<std::int64_t>(std::min(a.end(axis), b.end(axis)) - both.start[axis], 0);
  }
  return both;
}

Box relative(Box box, const Index& origin) {
  for (const Axis axis : kAllAxes) box.start[axis] -= origin[axis];
  return box;
}

}  // namespace voxmill
