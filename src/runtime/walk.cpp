#include "runtime/walk.hpp"

#include <unordered_map>
#include <utility>

namespace voxmill::runtime {

// Depth first with a stack of its own, since a loop in a user's program makes a very deep graph.
Walk walk(std::span<const Image> images) {
  struct Visit {
    Vertex vertex;
    Node::Inputs inputs;
  };
  Walk result;
  std::unordered_map<const Node*, int> numbers;
  std::vector<Visit> stack;
  result.vertices.reserve(8);
  stack.reserve(8);
  const auto enter = [&](const std::shared_ptr<const Node>& node) {
    Node::State state = node->state();
    stack.push_back({{node, std::move(state.pixels), {}}, std::move(state.inputs)});
  };

  for (const Image& image : images) {
    if (!numbers.contains(image.node().get())) enter(image.node());
    while (!stack.empty()) {
      auto& [vertex, inputs] = stack.back();
      if (vertex.inputs.size() == inputs.size()) {
        numbers[vertex.node.get()] = static_cast<int>(result.vertices.size());
        result.vertices.push_back(std::move(vertex));
        stack.pop_back();
      } else if (const auto known = numbers.find(inputs[vertex.inputs.size()].get());
                 known != numbers.end()) {
        vertex.inputs.push_back(known->second);
      } else {
        enter(inputs[vertex.inputs.size()]);
      }
    }
    result.outputs.push_back(numbers[image.node().get()]);
  }
  return result;
}

}  // namespace voxmill::runtime
