#include "graph/node.hpp"

#include <utility>

namespace voxmill {

Node::Node(ImageInfo description, Recipe how, State state)
    : info(std::move(description)), recipe(std::move(how)), state_(std::move(state)) {}

// Unlinks in a loop: destructors that call each other would overflow the stack on a long chain.
Node::~Node() {
  Inputs doomed = std::move(state_.inputs);
  while (!doomed.empty()) {
    const std::shared_ptr<const Node> node = std::move(doomed.back());
    doomed.pop_back();
    if (node.use_count() > 1) continue;
    const std::lock_guard lock(node->mutex_);
    for (auto& input : node->state_.inputs) doomed.push_back(std::move(input));
    node->state_.inputs.clear();
  }
}

Node::State Node::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Node::replace(State state) const {
  const std::lock_guard lock(mutex_);
  std::swap(state, state_);
}

const ImageInfo& Image::info() const { return node_->info; }

std::vector<std::int64_t> Image::shape() const {
  std::vector<std::int64_t> lengths;
  for (const Axis axis : axes().list()) lengths.push_back(info().shape[axis]);
  return lengths;
}

}  // namespace voxmill
