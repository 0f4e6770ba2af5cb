// Moving samples between layouts on the host.
#pragma once

#include <cstdint>
#include <functional>

#include "voxmill/core/buffer.hpp"

namespace voxmill {

/// The buffers have one type and shape, and any strides. Large copies use all cores.
void copy_samples(const Buffer& from, const Buffer& to);

using CopyBytes = void (*)(std::byte* to, const std::byte* from, std::int64_t bytes);

/// The same on this thread alone. Stretches go through `copy_bytes`, if it is given.
void copy_samples_serially(const Buffer& from, const Buffer& to, CopyBytes copy_bytes = nullptr);

/// The same samples without gaps, in the order tzyxc; a copy only if need be.
Buffer make_dense(const Buffer& pixels);

/// Calls `function` with each number below `count`, on all cores. It runs as part of the caller's
/// job, which may be cancelled between calls, and the caller may hold locks.
void in_parallel(std::int64_t count, const std::function<void(std::int64_t)>& function);

}  // namespace voxmill
