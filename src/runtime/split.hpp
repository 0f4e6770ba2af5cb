#pragma once

#include <utility>

#include "runtime/walk.hpp"

namespace voxmill::runtime {

/// Whether the vertex is a separable filter along several axes.
bool can_split(const Vertex& vertex);

/// Such a filter of `inputs` as two that give the same bits: all but its last axis, and then that
/// axis.
std::pair<std::shared_ptr<const Node>, std::shared_ptr<const Node>> split_last_axis(
    const Node& node, Node::Inputs inputs);

}  // namespace voxmill::runtime
