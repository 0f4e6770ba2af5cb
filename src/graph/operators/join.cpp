#include "voxmill/graph/operators/join.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "graph/traits.hpp"
#include "voxmill/graph/build.hpp"

namespace voxmill::pattern {

std::string Join::describe() const {
  return reach == Index{} ? "join channels" : "join channels, " + describe_reach(reach);
}

// A map that fused below an offset would run again for every neighbour.
Traits Join::traits() const {
  return {.hooks = reach == Index{} ? Traits::Hooks::load : Traits::Hooks::none,
          .reach = reach,
          .wraps = border == Border::wrap,
          .whole = {kC}};
}

bool Join::fits(const expr::Program& load, const Shape& domain, std::span<const ImageInfo> tables,
                const ImageInfo& result) const {
  Shape shape = domain;
  shape[kC] = std::ssize(load.outputs);
  const auto is_typed = [&](std::int32_t output) { return load.code[output].type == result.type; };
  return tables.empty() && domain[kC] == 1 && shape == result.shape && reach == load.reach() &&
         border != Border::constant && std::ranges::all_of(load.outputs, is_typed);
}

std::string Concatenate::describe() const {
  return fmt::format("concatenate along {}", kAxisLetters[axis]);
}

Traits Concatenate::traits() const { return {.hooks = Traits::Hooks::none}; }

std::optional<Box> Concatenate::table_for(const Box& box, std::size_t k) const {
  const std::int64_t first = k == 0 ? 0 : ends[k - 1];
  const std::int64_t start = std::max(box.start[axis], first);
  const std::int64_t end = std::min(box.end(axis), ends[k]);
  if (start >= end) return Box{};
  Box part = box;
  part.start[axis] = start - first;
  part.shape[axis] = end - start;
  return part;
}

bool Concatenate::fits(const expr::Program& /*load*/, const Shape& domain,
                       std::span<const ImageInfo> tables, const ImageInfo& result) const {
  if (tables.size() != ends.size() || domain != result.shape) return false;
  std::int64_t end = 0;
  for (std::size_t k = 0; k < ends.size(); ++k) {
    Shape shape = tables[k].shape;
    end += std::exchange(shape[axis], domain[axis]);
    if (end != ends[k] || shape != domain || tables[k].type != result.type) return false;
  }
  return end == domain[axis];
}

}  // namespace voxmill::pattern

namespace voxmill::graph {

Image join(ImageInfo info, const std::vector<Image>& inputs, std::span<const expr::Value> values,
           Border border) {
  const auto channels = std::make_shared<pattern::Join>();
  channels->reach = expr::compile(values).reach();
  channels->border = border;
  const Shape domain = info.shape;
  info.type = values[0].type();
  info.axes.set(kC, true);
  info.shape[kC] = std::ssize(values);
  return operate(std::move(info), channels, domain, inputs, values);
}

Image concatenate(ImageInfo info, const std::vector<Image>& parts, Axis axis) {
  const auto all = std::make_shared<pattern::Concatenate>();
  all->axis = axis;
  for (std::int64_t end = 0; const Image& part : parts)
    all->ends.push_back(end += part.info().shape[axis]);
  const Shape domain = info.shape;
  const expr::Value unused = expr::constant(info.type, 0);
  return operate(std::move(info), all, domain, {}, {&unused, 1}, parts);
}

}  // namespace voxmill::graph
