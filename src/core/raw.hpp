// Boxes of a dense image that lies in a file. Offsets count bytes from the image's first sample.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "voxmill/core/buffer.hpp"

namespace voxmill {

using ReadBytes = std::function<void(std::int64_t offset, std::span<std::byte> bytes)>;
using WriteBytes = std::function<void(std::int64_t offset, std::span<const std::byte> bytes)>;

/// A dense buffer of `box`, in an image of `shape`. `read` is called on all cores, for whole
/// samples.
Buffer read_raw(PixelType type, const Shape& shape, const Box& box, const ReadBytes& read);

/// `pixels` are those of `box`, and have any strides.
void write_raw(const Shape& shape, const Box& box, const Buffer& pixels, const WriteBytes& write);

/// The memory of a host buffer that has no gaps.
inline std::span<std::byte> bytes_of(const Buffer& buffer) {
  return {buffer.address(), static_cast<std::size_t>(buffer.bytes())};
}

}  // namespace voxmill
