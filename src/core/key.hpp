#pragma once

#include <string>

namespace voxmill {

/// Appends the bytes of values that have no padding, as for a cache's key or a kernel's arguments.
template <class... T>
void append_bytes(std::string& bytes, const T&... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

}  // namespace voxmill
