// What a node that was read from bytes must satisfy, so that running it stays within its buffers.
#pragma once

#include <span>
#include <string_view>

#include "graph/node.hpp"

namespace voxmill::io::serial {

/// Throws `ValueError` with `fault` unless `holds`.
void require(bool holds, std::string_view fault);

void check(const ImageInfo& info, const Node::Recipe& recipe, const Node::Inputs& inputs);

}  // namespace voxmill::io::serial
