#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "voxmill/core/pixel_type.hpp"
#include "voxmill/core/shape.hpp"

namespace voxmill {

enum class Backend : std::uint8_t { cpu, cuda, opencl };

constexpr std::array<std::string_view, 3> names_of(Backend /*tag*/) {
  return {"cpu", "cuda", "opencl"};
}

/// Which device holds some memory.
struct Place {
  Backend backend = Backend::cpu;
  int number = 0;

  bool is_host() const { return backend == Backend::cpu; }
  friend bool operator==(Place, Place) = default;
};

/// "cpu", "cuda:0" or "opencl:1".
std::string to_text(Place place);

/// The strides of samples stored without gaps in the order tzyxc.
Index dense_strides(const Shape& shape);

/// A strided view of samples on the host or a device. Copies share the samples.
struct Buffer {
  /// Keeps the samples alive. `get()` is a host address, a CUDA device address or a `cl_mem`.
  std::shared_ptr<void> memory;
  Place place;
  PixelType type = PixelType::uint8;
  Shape shape{};
  /// In samples; may be zero or negative.
  Index strides{};
  /// Samples from `memory` to the sample at position zero.
  std::int64_t offset = 0;

  /// The address of the sample at `position`. Not for OpenCL memory.
  std::byte* address(const Index& position = {}) const {
    std::int64_t samples = offset;
    for (const Axis axis : kAllAxes) samples += position[axis] * strides[axis];
    return static_cast<std::byte*>(memory.get()) + samples * size_of(type);
  }
  template <class T>
  T* data(const Index& position = {}) const {
    return reinterpret_cast<T*>(address(position));
  }
  std::int64_t bytes() const { return sample_count(shape) * size_of(type); }
  bool is_dense() const;
  Buffer crop(const Box& box) const;
};

/// Bytes in a dense buffer. Throws `MemoryError` where 64 bits cannot count them.
std::int64_t checked_bytes(PixelType type, const Shape& shape);

/// A dense host buffer from the pool, aligned to 64 bytes and not cleared.
Buffer allocate_host(PixelType type, const Shape& shape);

}  // namespace voxmill
