#include "runtime/split.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace voxmill::runtime {
namespace {

// What the windows make of a constant border, with the roundings that a device would make.
template <class T>
std::uint64_t filter_constant(std::uint64_t bits, const pattern::Separable& windows) {
  T value{};
  std::memcpy(&value, &bits, sizeof value);
  for (const Axis axis : pattern::kLineOrder) {
    const std::vector<double>& weights = windows[axis].weights;
    if (weights.empty()) continue;
    T sum = static_cast<T>(weights[0]) * value;
    for (std::size_t k = 1; k < weights.size(); ++k) {
      sum = std::fma(static_cast<T>(weights[k]), value, sum);
    }
    value = sum;
  }
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

}  // namespace

bool can_split(const Vertex& vertex) {
  const auto* lines =
      vertex.apply() != nullptr ? std::get_if<pattern::Lines>(&vertex.apply()->pattern) : nullptr;
  return lines != nullptr && std::ranges::count_if(lines->terms[0], &pattern::Window::active) >= 2;
}

std::pair<std::shared_ptr<const Node>, std::shared_ptr<const Node>> split_last_axis(
    const Node& node, Node::Inputs inputs) {
  const auto& apply = std::get<Apply>(node.recipe);
  const auto& lines = std::get<pattern::Lines>(apply.pattern);
  Axis last = kX;
  for (const Axis axis : pattern::kLineOrder) {
    if (lines.terms[0][axis].active()) last = axis;
  }
  pattern::Lines early = lines;
  pattern::Lines late{lines.kind, lines.type, {{}}, lines.border, lines.outside};
  std::swap(early.terms[0][last], late.terms[0][last]);
  if (lines.kind == pattern::Lines::Kind::correlate && lines.border == Border::constant) {
    late.outside = lines.type == PixelType::float32
                       ? filter_constant<float>(lines.outside, early.terms[0])
                       : filter_constant<double>(lines.outside, early.terms[0]);
  }
  const auto make = [&](pattern::Lines part, expr::Program load, Node::Inputs from) {
    return std::make_shared<const Node>(node.info,
                                        Apply{std::move(part), std::move(load), apply.domain},
                                        Node::State{.inputs = std::move(from)});
  };
  const auto first = make(std::move(early), apply.program, std::move(inputs));
  return {first, make(std::move(late), expr::identity(lines.type), {first})};
}

}  // namespace voxmill::runtime
