#pragma once

#include "backends/cpu/source.hpp"
#include "backends/device.hpp"

namespace voxmill::cpu {

/// Where the entries for a row of a pass's domain begin in its table, which follows the domain
/// along `axes` unless it has length 1 there.
template <class T>
const T* entries_for(const Buffer& table, const Row& row, Axes axes) {
  Index at{};
  for (const Axis axis : {kT, kZ, kY}) {
    if (axes.has(axis) && table.shape[axis] > 1) at[axis] = row[axis];
  }
  return table.data<T>(at);
}

/// The samples from one channel's entries to the next one's.
inline std::int64_t channel_stride(const Buffer& table) {
  return table.shape[kC] > 1 ? table.strides[kC] : 0;
}

}  // namespace voxmill::cpu
