#include "io/zarr/layout.hpp"

#include <limits>
#include <numeric>

namespace voxmill::io::zarr {

std::string Layout::key(const Extents& position) const {
  std::string key = has_key_prefix ? "c" : "";
  for (const std::int64_t number : position) {
    if (!key.empty()) key += separator;
    key += std::to_string(number);
  }
  return key.empty() ? "0" : key;
}

Extents Layout::position(const AxisOrder& axes, const Index& at) const {
  Extents position(axes.size());
  for (std::size_t d = 0; d < axes.size(); ++d) {
    if (axes[d]) position[d] = at[*axes[d]] / chunk[d];
  }
  return position;
}

std::int64_t Layout::chunk_bytes() const { return product(chunk, size_of(type)); }

Buffer Layout::view(const AxisOrder& axes, Buffer bytes) const {
  bytes.type = type;
  bytes.shape = along_axes(axes, chunk);
  bytes.strides = dense_strides(bytes.shape);
  const Extents strides = strides_of(chunk, coding.order);
  for (std::size_t d = 0; d < axes.size(); ++d) {
    if (axes[d] && chunk[d] > 1) bytes.strides[*axes[d]] = strides[d];
  }
  return bytes;
}

std::int64_t product(const Extents& lengths, std::int64_t factor) {
  for (const std::int64_t length : lengths) {
    if (__builtin_mul_overflow(factor, length, &factor)) {
      return std::numeric_limits<std::int64_t>::max();
    }
  }
  return factor;
}

Extents strides_of(const Extents& shape, const std::vector<std::size_t>& order) {
  Extents strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t k = order.size(); k-- > 0; stride *= shape[order[k]]) strides[order[k]] = stride;
  return strides;
}

Shape along_axes(const AxisOrder& axes, const Extents& lengths) {
  Shape shape = kOneSample;
  for (std::size_t d = 0; d < axes.size(); ++d) {
    if (axes[d]) shape[*axes[d]] = lengths[d];
  }
  return shape;
}

std::vector<std::size_t> ascending(std::size_t rank) {
  std::vector<std::size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace voxmill::io::zarr
