// One launch of a raw kernel, as every back end takes it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/grid.hpp"
#include "graph/kernel.hpp"
#include "voxmill/core/buffer.hpp"

namespace voxmill {

/// The words that come before the parameters' own, and those of an array.
inline constexpr int kLeadingWords = 10;
inline constexpr int kArrayWords = 6;

/// The blocks that cover `items` or, for a kernel with a block shape, the samples of `shape`.
inline std::int64_t count_blocks(const KernelCode& code, std::int64_t items, const Shape& shape) {
  if (code.block == Shape{}) return divide_up(items, std::int64_t{code.threads});
  std::int64_t blocks = shape[kT];
  for (const Axis axis : {kZ, kY, kX}) blocks *= divide_up(shape[axis], code.block[axis]);
  return blocks;
}

struct KernelLaunch {
  const KernelCode& code;
  std::span<const std::uint64_t> scalars;
  /// The part of the image that the first output holds.
  Box domain;
  std::int64_t items = 0;
  /// A dense buffer on the device for each parameter that is no scalar.
  std::vector<Buffer> arrays;
  /// Those that start as zeros; none is empty.
  std::vector<Buffer> cleared;

  std::int64_t blocks() const { return count_blocks(code, items, domain.shape); }

  /// What kernel/dialect.inc reads, and then each scalar's bits or each array's start and shape. A
  /// start is an address on the host, and an offset in samples on a device.
  std::vector<std::int64_t> words() const {
    std::vector<std::int64_t> all;
    all.reserve(kLeadingWords + kArrayWords * code.parameters.size());
    all.insert(all.end(), {blocks(), items});
    all.insert(all.end(), domain.start.begin(), domain.start.end());
    for (const Axis axis : {kZ, kY, kX})
      all.push_back(code.block[axis] == 0 ? 1 : divide_up(domain.shape[axis], code.block[axis]));
    auto scalar = scalars.begin();
    auto array = arrays.begin();
    for (const KernelParameter& parameter : code.parameters) {
      if (parameter.role == KernelParameter::Role::scalar) {
        all.push_back(static_cast<std::int64_t>(*scalar++));
        continue;
      }
      all.push_back(array->place.is_host() ? reinterpret_cast<std::intptr_t>(array->address())
                                           : array->offset);
      all.insert(all.end(), array->shape.begin(), array->shape.end());
      ++array;
    }
    return all;
  }
};

}  // namespace voxmill
