#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graph/node.hpp"

namespace voxmill::runtime {

/// A node as it was when planning began; another thread may keep its pixels meanwhile.
struct Vertex {
  std::shared_ptr<const Node> node;
  std::optional<Buffer> pixels;
  std::vector<int> inputs;

  const ImageInfo& info() const { return node->info; }
  /// The pattern still to be applied, if that is what the node is.
  const Apply* apply() const { return pixels ? nullptr : std::get_if<Apply>(&node->recipe); }
};

/// All that some images depend on.
struct Walk {
  /// Each once, and after its inputs.
  std::vector<Vertex> vertices;
  std::vector<int> outputs;
};

Walk walk(std::span<const Image> images);

}  // namespace voxmill::runtime
