#include "filters/objects/objects.hpp"

#include "core/grid.hpp"
#include "filters/labels/keys.hpp"
#include "graph/header.hpp"

namespace voxmill {

using expr::Value;

Value key_of(const Value& sample, bool has_marks) {
  const bool is_wide = size_of(sample.type()) + (has_marks ? 1 : 0) > 4;
  return convert(label_key(sample), is_wide ? PixelType::uint64 : PixelType::uint32);
}

Image foreground_of(const Image& image) {
  if (image.dtype() == PixelType::boolean) return image;
  return graph::map(image, [](const Value& own) { return convert(own, PixelType::boolean); });
}

Image only_where(const Image& mask, const Image& image) {
  if (image.dtype() == PixelType::boolean) return mask;
  return graph::map(image.info(), {mask, image},
                    select(expr::input(0, PixelType::boolean), expr::input(1, image.dtype()), 0));
}

pattern::Components components_of(const Scope& scope, const Shape& shape, int connectivity) {
  pattern::Components components;
  for (const Axis axis : scope.axes()) components.frame[axis] = shape[axis];
  each_index({3, 3, 3, 3, 1}, [&](const Index& at) {
    expr::Offset offset{};
    int steps = 0;
    for (const Axis axis : {kT, kZ, kY, kX}) {
      offset[axis] = static_cast<std::int32_t>(at[axis]) - 1;
      if (offset[axis] != 0) steps += components.frame[axis] > 1 ? 1 : kAllNeighbours + 1;
    }
    if (offset < expr::Offset{} && steps <= connectivity) components.neighbours.push_back(offset);
  });
  return components;
}

std::vector<expr::Offset> neighbours_in(const Scope& scope, const Shape& shape, int connectivity) {
  const std::vector earlier = components_of(scope, shape, connectivity).neighbours;
  std::vector offsets = earlier;
  for (expr::Offset offset : earlier) {
    for (std::int32_t& step : offset) step = -step;
    offsets.push_back(offset);
  }
  return offsets;
}

Image answer_for(pattern::Components components, const Image& image,
                 const std::optional<Image>& marks, PixelType type) {
  const bool has_keys = has_labels(image);
  std::vector inputs{image};
  if (has_keys && marks && size_of(image.dtype()) == 8) {
    // Numbers leave a bit for the mark, which these labels may not.
    pattern::Components numbering = components;
    numbering.answer = pattern::Components::Answer::number;
    inputs[0] = answer_for(std::move(numbering), image, {}, PixelType::int64);
  }
  const Value sample = expr::input(0, inputs[0].dtype());
  Value value = has_keys ? key_of(sample, marks.has_value()) : convert(sample, PixelType::boolean);
  if (marks) {
    if (!has_keys) value = convert(value, PixelType::uint8);
    value = value + value + convert(expr::input(1, PixelType::boolean), value.type());
    inputs.push_back(*marks);
  }
  ImageInfo info = image.info();
  info.type = type;
  info.labels = type != PixelType::boolean;
  if (info.labels) info.header = renumbered(info.header);
  components.type = value.type();
  return graph::operate(info, std::make_shared<pattern::Components>(std::move(components)),
                        info.shape, inputs, {&value, 1});
}

Image marked_objects(const Scope& scope, int connectivity, const Image& mask, const Image& marks) {
  pattern::Components components = components_of(scope, mask.info().shape, connectivity);
  components.answer = pattern::Components::Answer::marked;
  return answer_for(std::move(components), mask, marks);
}

}  // namespace voxmill
