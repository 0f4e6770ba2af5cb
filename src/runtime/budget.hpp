// How a job's memory is shared out. On the host and on each device, half is for the tiles at work,
// three eighths for what outlasts a tile, and the rest for the buffers of files and transfers.
#pragma once

#include <cstdint>
#include <memory>

#include "voxmill/core/buffer.hpp"

namespace voxmill::runtime {

/// The current job's budget at `place`: the user's, or else most of what is free there now.
std::int64_t budget_at(Place place);

constexpr std::int64_t work_share(std::int64_t budget) { return budget / 2; }
constexpr std::int64_t kept_share(std::int64_t budget) { return budget / 8 * 3; }

/// Leave to keep some memory, for as long as it lives.
using Claim = std::shared_ptr<void>;

/// Null if the budget has no room to keep this much more.
Claim claim(Place place, std::int64_t bytes);

/// The same samples, which hold `claim` for as long as they live.
Buffer holding(Buffer buffer, Claim claim);

/// How much a source or a sink may spend on buffers of its own, over all its threads.
std::int64_t file_buffer_bytes();

}  // namespace voxmill::runtime
