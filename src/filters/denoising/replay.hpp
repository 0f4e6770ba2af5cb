// Repeats steps on other images, which costs far less than building their expressions again.
#pragma once

#include <map>

#include "graph/node.hpp"

namespace voxmill::denoising {

class Replay {
 public:
  /// `other` has the shape and type of `original`. It may be the same image.
  void substitute(const Image& original, const Image& other) {
    made_[original.node()] = other.node();
  }

  /// `result` was just built, and from nothing but the originals.
  Image operator()(const Image& result) { return Image(remake(result.node())); }

 private:
  using Shared = std::shared_ptr<const Node>;

  Shared remake(const Shared& node) {
    if (const auto known = made_.find(node); known != made_.end()) return known->second;
    Node::State state = node->state();
    for (Shared& input : state.inputs) input = remake(input);
    return made_[node] = std::make_shared<const Node>(node->info, node->recipe, std::move(state));
  }

  std::map<Shared, Shared> made_;
};

}  // namespace voxmill::denoising
