#pragma once

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "graph/node.hpp"

namespace voxmill::runtime {

/// A node as it was when planning began; another thread may keep its pixels meanwhile.
struct Vertex {
  std::shared_ptr<const Node> node;
  std::optional<Buffer> pixels;
  Node::Reader source;
  std::vector<int> inputs;

  const ImageInfo& info() const { return node->info; }
  bool is_leaf() const { return pixels || source; }
  /// The pattern or the view still to be applied, if that is what the node is.
  const Apply* apply() const { return is_leaf() ? nullptr : std::get_if<Apply>(&node->recipe); }
  const graph::View* view() const {
    return is_leaf() ? nullptr : std::get_if<graph::View>(&node->recipe);
  }
  const KernelOutput* kernel() const {
    return is_leaf() ? nullptr : std::get_if<KernelOutput>(&node->recipe);
  }
  /// Whether it is a raw kernel that needs all of its inputs at once.
  bool is_global() const { return kernel() != nullptr && !kernel()->call->halo; }
  bool reduces() const;
};

/// All that some images depend on.
struct Walk {
  /// Each once, and after its inputs.
  std::vector<Vertex> vertices;
  std::vector<int> outputs;
};

/// Nodes to be taken in place of others, whose pixels they give in another way.
using Substitutes = std::unordered_map<std::shared_ptr<const Node>, std::shared_ptr<const Node>>;

Walk walk(std::span<const Image> images, const Substitutes& substitutes = {});

}  // namespace voxmill::runtime
