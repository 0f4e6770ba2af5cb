// Moving samples between layouts on the host.
#pragma once

#include <cstdint>
#include <functional>

#include "voxmill/core/buffer.hpp"

namespace voxmill {

/// The buffers have one type and shape, and any strides. Large copies use all cores.
void copy_samples(const Buffer& from, const Buffer& to);

/// The same on this thread alone.
void copy_samples_serially(const Buffer& from, const Buffer& to);

/// The same samples without gaps, in the order tzyxc; a copy only if need be.
Buffer make_dense(const Buffer& pixels);

/// Calls `function` with each number below `count`, on all cores. It runs as part of the caller's
/// job, which may be cancelled between calls, and the caller may hold locks.
void in_parallel(std::int64_t count, const std::function<void(std::int64_t)>& function);

}  // namespace voxmill
