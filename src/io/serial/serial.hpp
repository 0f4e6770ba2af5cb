// The serial form of a graph: CBOR and a CRC-32. It is stored by users, so whatever a release has
// written must stay readable: things go by name, and a new field needs a default.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/walk.hpp"

namespace voxmill::io {

/// Whether the vertex holds what bytes cannot name: pixels, or a source other than a file. The
/// caller carries these beside the bytes, in the order of the vertices.
bool is_attached(const runtime::Vertex& vertex);

std::vector<std::uint8_t> serialise(const runtime::Walk& graph);

/// The same vertices under the same numbers. Opens the files, and throws `FileError` if one has
/// changed, or `ValueError` for bytes that are damaged or of a later version.
runtime::Walk deserialise(std::span<const std::uint8_t> bytes, std::span<const Image> attached);

}  // namespace voxmill::io
