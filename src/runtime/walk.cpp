#include "runtime/walk.hpp"

#include <array>
#include <memory_resource>
#include <utility>

#include "backends/device.hpp"

namespace voxmill::runtime {

bool Vertex::reduces() const { return apply() != nullptr && is_reduction(apply()->pattern); }

// Depth first with a stack of its own, since a loop in a user's program makes a very deep graph.
Walk walk(std::span<const Image> images, const Substitutes& substitutes) {
  struct Visit {
    Vertex vertex;
    Node::Inputs inputs;
  };
  std::array<std::byte, 4096> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  std::pmr::unordered_map<const Node*, int> numbers(&memory);
  std::pmr::vector<Visit> stack(&memory);
  Walk result;
  result.vertices.reserve(4);
  stack.reserve(8);

  // The number of a node that has been visited. Any other goes on the stack.
  const auto enter = [&](const std::shared_ptr<const Node>& given) -> std::optional<int> {
    const std::shared_ptr<const Node>* node = &given;
    for (auto other = substitutes.find(given); other != substitutes.end();
         other = substitutes.find(*node))
      node = &other->second;
    if (const auto known = numbers.find(node->get()); known != numbers.end()) return known->second;
    Node::State state = (*node)->state();
    stack.push_back(
        {{*node, std::move(state.pixels), std::move(state.source)}, std::move(state.inputs)});
    return std::nullopt;
  };

  for (const Image& image : images) {
    std::optional<int> number = enter(image.node());
    while (!stack.empty()) {
      auto& [vertex, inputs] = stack.back();
      if (number) vertex.inputs.push_back(*number);
      if (vertex.inputs.size() < inputs.size()) {
        number = enter(inputs[vertex.inputs.size()]);
        continue;
      }
      number = numbers[vertex.node.get()] = static_cast<int>(result.vertices.size());
      result.vertices.push_back(std::move(vertex));
      stack.pop_back();
    }
    result.outputs.push_back(number.value());
  }
  return result;
}

}  // namespace voxmill::runtime
